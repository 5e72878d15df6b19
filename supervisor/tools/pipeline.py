"""Running a call that the gate has passed: within a checkpoint, if it may write."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

import trio
from msgspec.structs import replace

from ...protocol.checkpoints import Origin
from ...protocol.events import Diff, Notice
from ...protocol.text import headline
from ..checkpoints.recorder import Recording
from ..errors import InvalidCallError, RefusedError, ToolError, UserError
from ..hooks.output import HookDecision
from ..permissions.types import Effects, Level
from ..skills.path_rules import follow
from .approval_prompt import REFUSED_BECAUSE
from .authorize import Passage, approach
from .base import Result, Tool, ToolContext


@asynccontextmanager
async def checkpointed(tool: Tool, call: ToolContext, effects: Effects) -> AsyncIterator[None]:
    if not call.session.workspace.root.is_dir():  # A write would make an empty one in its place.
        raise UserError(
            f"The folder {call.session.workspace.root} is gone. Put it back, or take the session to its new "
            f"place with: bosun resume {call.session.main.journal.header.id}"
        )
    async with _recording(tool, call, effects) as recording:
        call.began, call.has_begun = trio.current_time(), True
        yield
        recording.left_running = call.job is not None


@asynccontextmanager
async def _recording(tool: Tool, call: ToolContext, effects: Effects) -> AsyncIterator[Recording]:
    if call.only_reads or effects.configures:
        yield Recording()
        return
    session, tally, site = call.session, call.tally, call.session.outside
    paths = [path for path in effects.changed_paths if site.workspace.holds(path)]
    if site is not session and not (paths if effects.changed_paths else session.workspace.added):
        tally.unchecked.append(Recording())  # All of it is in a worktree, whose branch is its record.
        yield Recording()
        return
    subject = session.redactor.text(effects.command or f"{tool.own_name()} {tool.subject()}")
    origin = Origin(
        "edit" if effects.changed_paths else "command",
        headline(subject, 60),
        session.main.journal.header.id,
        time.time(),
        tally.turn,
        tally.task,
    )
    async with session.checkpoints.recording(site, origin, paths) as recording:
        if not call.is_unasked:
            tally.unchecked.append(recording if site is session else Recording())
        yield recording


# MERGED One call, from its effects to its result: hooks, gate, approval, checkpoint, run, and hooks again.


class Attempt:
    def __init__(self, tool: Tool, call: ToolContext) -> None:
        self.tool = tool  # A hook may change its input.
        self._call, self._session = call, call.session
        self._remarks: list[str] = []  # For the model, below the result.

    async def judge(self) -> Passage:
        """Worked out at its turn: an earlier call may have made or moved a link."""
        call = self._call
        self.tool = await self.tool.prepared(call)
        passage = await self._approach(ruling := await self._hear("PreToolUse"))
        if passage.verdict.level == Level.ASK and "PermissionRequest" in self._session.extensions.hooks:
            tool, answer = self.tool, await self._hear("PermissionRequest")
            if answer.decision == "allow" or self.tool is not tool:
                passage = await self._approach(answer if answer.decision else ruling)
        call.side, call.only_reads = passage.side, passage.facts.only_reads
        call.verdict = passage.verdict.reason
        if call.before_a_change and not call.only_reads and passage.verdict.level <= Level.ASK:
            await call.before_a_change()
        return passage

    async def carry_out(self, passage: Passage) -> Result:
        call, session, effects = self._call, self._session, passage.facts.effects

        async def preview() -> tuple[Diff, ...]:
            call.profile = await passage.profile()
            return await self.tool.preview(call)

        if reason := await passage.refusal(call.id, self.tool.in_full(), preview):
            if effects.is_check and passage.verdict.level == Level.ASK and session.attendance == "nobody":
                await session.emit(Notice(f"The checks were not run. {reason}"))
                return Result(reason, failed=True)  # No change was blocked.
            call.quotes_user = reason.startswith(REFUSED_BECAUSE)
            raise RefusedError(reason)
        session.secrets.teach(session.redactor)
        call.profile = await passage.profile()
        async with checkpointed(self.tool, call, effects):  # With what a formatter then makes of the file.
            result = await self._run(effects)
        if masked := ", ".join(map(session.workspace.show, passage.facts.swept[:5])):
            self._remarks.append(f"Hidden from this command: {masked}.")
        if not call.is_unasked:
            await follow(session, effects, passage.facts.script)
        return replace(result, text="\n".join([result.text, *(f"[{one}]" for one in self._remarks)]))

    async def _approach(self, ruling: HookDecision) -> Passage:
        paths = self._call.paths
        return (await approach(self._session, self.tool.own_name(), self.tool.effects(paths), paths)).under(
            ruling
        )

    async def _hear(self, event: Literal["PreToolUse", "PermissionRequest"]) -> HookDecision:
        if event not in self._session.extensions.hooks:
            return HookDecision()
        from .hook_payloads import before

        tool, ruling = await before(event, self.tool, self._call)
        self._take_note(ruling)
        if ruling.denies or ruling.halt:
            raise RefusedError(ruling.halt or ruling.sentence("Blocked"))
        if tool != self.tool:
            self.tool = tool
            self._remarks.append(f"A hook changed this call to: {tool.subject()}")
        return ruling

    async def _run(self, effects: Effects) -> Result:
        if "PostToolUse" not in self._session.extensions.hooks:
            return await self.tool.run(self._call)
        from .hook_payloads import after

        try:
            result = await self.tool.run(self._call)
        except (InvalidCallError, RefusedError):
            raise
        except ToolError as error:
            result = Result(str(error), failed=True)
        self._take_note(ruling := await after(self.tool, effects, result, self._call))
        if ruling.denies:
            self._remarks.append(ruling.sentence("The call has run, and is objected to"))
        return result

    def _take_note(self, ruling: HookDecision) -> None:
        tally = self._call.tally
        tally.halt = tally.halt or ruling.halt
        if ruling.context:
            self._remarks.append(f"From a hook: {ruling.context}")
