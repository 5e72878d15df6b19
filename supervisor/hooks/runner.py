"""Running one agent's hooks. Where no hook listens to an event, nothing more is even imported."""

import contextlib
from typing import Any

import msgspec
import trio

from ...protocol.interaction import Queued, Returned
from ..errors import UserError, plain_nursery
from ..permissions.hook_decision import HookDecision
from ..settings.schema import HookEvent
from .registry import HookContext, Opening

_QUITTING_S = 4  # The screen waits little longer for the supervisor.


class HookRunner(HookContext, frozen=True):
    def has(self, event: HookEvent) -> bool:
        return bool(self.hooks_for(event))

    async def fire(self, event: HookEvent, subject: str | None = None, /, **fields: Any) -> HookDecision:
        """Matchers are matched against the subject. Without one, they are ignored."""
        if not self.has(event):
            return HookDecision()
        from .dispatch import fire

        return await fire(self, event, subject, **fields)

    async def start_session(self, source: str, earlier: Opening | None) -> Opening:
        """The hooks run once in a process. `earlier` is what they gave its last session."""
        if not earlier and self.has("SessionStart"):
            from .session_start import start_session

            earlier = await start_session(self, source)
        self.registry.opening = given = earlier or Opening()
        self.export(given)
        return given

    async def restart_session(self, source: str) -> str:
        """After a /clear or a compaction. Gives what the model should be told."""
        if self.frontend.agent_name or not self.has("SessionStart"):
            return ""
        from .session_start import restart_session

        return await restart_session(self, source)

    async def notify(self, kind: str, message: str) -> None:
        if self.has("Notification"):
            from .dispatch import notify

            await notify(self, kind, message)

    async def screen_prompts(self) -> str:
        """Takes those that a hook blocks out of the inbox. Gives the reason for the last."""
        inbox, seen, refusal = self.conversation.inbox, set[str](), ""
        if self.frontend.agent_name or not self.has("UserPromptSubmit"):
            return ""
        while (prompt := next((one for one in inbox.prompts if one not in seen), None)) is not None:
            decision = await self.fire("UserPromptSubmit", prompt=prompt)
            if decision.denies or decision.halt:
                refusal = decision.halt or decision.sentence("Your message was blocked")
                if inbox.discard(prompt):
                    await self.frontend.emit(Queued(inbox.prompts))
                    await self.frontend.emit(Returned(prompt))
                continue
            seen.add(prompt)
            if decision.context:
                inbox.add_note(decision.context)
        return refusal

    async def require_accepted(self, prompt: str) -> None:
        """For the words of a command, which reach a model without a turn."""
        decision = await self.fire("UserPromptSubmit", prompt=prompt)
        if decision.denies or decision.halt:
            raise UserError(decision.halt or decision.sentence("Your message was blocked"))

    async def end_session(self) -> None:
        """The session's own workers are being ended by now, so its last hooks get others."""
        if not self.has("SessionEnd"):
            return
        is_present = self.frontend.attendance == "present"
        with trio.CancelScope(shield=True) as scope, contextlib.suppress(trio.BrokenResourceError):
            if is_present:
                scope.relative_deadline = _QUITTING_S
            async with plain_nursery() as nursery:
                executor = self.executor.moved_to(nursery)
                nursery.start_soon(executor.ports.serve, executor.workers, self.frontend.emit)
                runner = msgspec.structs.replace(self, executor=executor)
                reason = "prompt_input_exit" if is_present else "other"
                await runner.fire("SessionEnd", reason, reason=reason)
                nursery.cancel_scope.cancel()
