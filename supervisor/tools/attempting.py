"""One call, from its effects to its result: hooks, gate, approval, checkpoint, run, and hooks again."""

from typing import Literal

from msgspec.structs import replace

from ...protocol.events import Diff, Notice
from ..errors import InvalidCallError, RefusedError, ToolError
from ..extensions.following import follow
from ..extensions.hooks.rulings import Ruling
from ..gate.approval import REFUSED_BECAUSE
from ..gate.effects import Effects
from ..gate.passage import Passage, approach
from ..gate.verdicts import Level
from .base import Call, Result, Tool
from .running import checkpointed


class Attempt:
    def __init__(self, tool: Tool, call: Call) -> None:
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

    async def _approach(self, ruling: Ruling) -> Passage:
        paths = self._call.paths
        return (await approach(self._session, self.tool.own_name(), self.tool.effects(paths), paths)).under(
            ruling
        )

    async def _hear(self, event: Literal["PreToolUse", "PermissionRequest"]) -> Ruling:
        if event not in self._session.extensions.hooks:
            return Ruling()
        from ..extensions.hooks.calls import before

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
        from ..extensions.hooks.calls import after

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

    def _take_note(self, ruling: Ruling) -> None:
        tally = self._call.tally
        tally.halt = tally.halt or ruling.halt
        if ruling.context:
            self._remarks.append(f"From a hook: {ruling.context}")
