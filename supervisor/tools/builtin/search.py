"""The search tools: grep_files and find_files."""

import os
from pathlib import Path

from ....protocol.jobs import Content, Search
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


class _SearchTool(Tool, frozen=True):
    pattern: str
    path: str | None = None

    def subject(self) -> str:
        return f"{self.pattern} in {self.path}" if self.path else self.pattern

    def effects(self, paths: Paths) -> Effects:
        return Effects(reads=self._roots(paths))

    async def _search(self, call: ToolContext, *, glob: str | None, pattern: str | None) -> Result:
        roots = self._roots(call.paths)
        withheld = call.permissions.gate.withheld_from(self.tool_name(), roots)
        job = Search(
            tuple(map(os.fsencode, roots)),
            call.max_bytes,
            glob,
            pattern,
            withheld,
            is_named=roots[0] not in call.paths.workspace.folders,
            workspace=call.workspace_root,
        )
        return Result((await call.ask_file_worker(job, Content)).text)

    def _roots(self, paths: Paths) -> tuple[Path, ...]:
        return (paths.target(self.path),) if self.path else paths.workspace.folders


class GrepFiles(_SearchTool, frozen=True):
    """Find lines that match a regular expression; begin it with (?i) to ignore case. glob limits the files,
    as in *.{ts,tsx}. Skips ignored and binary files."""

    glob: str | None = None

    async def run(self, call: ToolContext) -> Result:
        return await self._search(call, glob=self.glob or None, pattern=self.pattern)


class FindFiles(_SearchTool, frozen=True):
    """Find files by glob, such as *.py (at any depth) or src/**/test_*. Skips ignored files."""

    async def run(self, call: ToolContext) -> Result:
        return await self._search(call, glob=self.pattern, pattern=None)
