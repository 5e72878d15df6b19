"""The configure tool, which changes the user's settings once they have approved the diff."""

from typing import TYPE_CHECKING, Any

from ...protocol.events import Diff
from ..errors import ToolError
from ..permissions.types import Effects
from ..tools.base import InteractiveTool, Result, Tool, ToolContext
from ..workspace.paths import Paths
from .state import caller_of

if TYPE_CHECKING:
    from .config_proposal import Proposal


class Configure(InteractiveTool, frozen=True):
    """Change the user's bosun settings with a JSON merge patch, or write a command, rule or skill file."""

    content: str
    file: str = "settings.json"

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return call.permissions.mode == "config"

    def subject(self) -> str:
        return self.file

    def effects(self, paths: Paths) -> Effects:
        return Effects(configures=True)

    async def prepared(self, call: ToolContext) -> Tool:
        from .config_proposal import propose

        if call.permissions.mode != "config":
            raise ToolError("Only the user changes settings (in a session: /config). Say what to change.")
        return _Proposed(self.content, self.file, propose(call.config.home, self.file, self.content))


class _Proposed(Configure, frozen=True):
    """What is saved is exactly what was shown."""

    proposal: "Proposal | None" = None

    def own_name(self) -> str:
        return Configure.tool_name()

    def as_input(self) -> dict[str, Any]:
        return {"content": self.content, "file": self.file}

    async def preview(self, call: ToolContext) -> tuple[Diff, ...]:
        assert self.proposal
        return (self.proposal.diff(call.id),)

    async def run(self, call: ToolContext) -> Result:
        from .reload import reload_extensions

        assert self.proposal
        try:
            backup = self.proposal.carry_out()
        except OSError as error:
            raise ToolError(f"Nothing was saved: {error.strerror}.") from None
        caveat = await reload_extensions(caller_of(call), None)
        return Result(f"Saved.{f' The earlier text is in {backup}.' * bool(backup)} {caveat}".strip())
