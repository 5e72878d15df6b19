"""A session's MCP servers, imported on first use: most sessions have none."""

from typing import TYPE_CHECKING

from .deps import McpDeps

if TYPE_CHECKING:
    from .registry import McpServers


class LazyMcpServers:
    def __init__(self, deps: McpDeps) -> None:
        self._deps = deps
        self.loaded: McpServers | None = None

    def load(self) -> "McpServers":
        if self.loaded is None:
            from .registry import McpServers

            self.loaded = McpServers(self._deps)
        return self.loaded
