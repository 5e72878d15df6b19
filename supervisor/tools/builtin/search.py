"""The search tools: grep_files and find_files."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from ....protocol.jobs import MAX_RESULTS, Content, Search
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext

Count = Annotated[int, Meta(ge=0, le=2**31)]


class _SearchTool(Tool, frozen=True):
    pattern: str
    path: str | None = None
    limit: Count = MAX_RESULTS  # With 0, as many as fit.
    offset: Count = 0

    def subject(self) -> str:
        return f"{self.pattern} in {self.path}" if self.path else self.pattern

    def effects(self, paths: Paths) -> Effects:
        return Effects(reads=self._roots(paths))

    def _job(self, call: ToolContext, glob: str | None) -> Search:
        roots = self._roots(call.paths)
        withheld = call.permissions.gate.withheld_from(self.tool_name(), roots)
        return Search(
            tuple(map(os.fsencode, roots)),
            call.max_bytes,
            glob,
            withheld=withheld,
            offset=self.offset,
            limit=self.limit or None,
            is_named=roots[0] not in call.paths.workspace.folders,
            workspace=call.workspace_root,
        )

    def _roots(self, paths: Paths) -> tuple[Path, ...]:
        return (paths.source(self.path),) if self.path else paths.workspace.folders


class GrepFiles(_SearchTool, frozen=True):
    """Find lines that match a regular expression; begin it with (?i) to ignore case. glob limits the files,
    as in *.{ts,tsx}. Skips ignored and binary files."""

    unlisted = ("offset", "before", "after", "type", "multiline")

    glob: str | None = None
    context: Count = 0
    output: Literal["lines", "files", "count"] = "lines"
    before: Count | None = None
    after: Count | None = None
    type: str | None = None
    multiline: bool = False

    async def run(self, call: ToolContext) -> Result:
        before, after = (self.context if lines is None else lines for lines in (self.before, self.after))
        job = replace(
            self._job(call, self.glob or None),
            pattern=self.pattern,
            file_type=self.type,
            is_multiline=self.multiline,
            output=self.output,
            context=(before, after),
        )
        return Result((await call.ask_file_worker(job, Content)).text)


class FindFiles(_SearchTool, frozen=True):
    """Find files by glob, such as *.py (at any depth) or src/**/test_*. Skips ignored files."""

    unlisted = ("limit", "offset")

    async def run(self, call: ToolContext) -> Result:
        return Result((await call.ask_file_worker(self._job(call, self.pattern), Content)).text)
