"""Asking the user while a command waits, and keeping what was refused for its result."""

import contextlib
import math
from collections.abc import Iterator

import trio

from ....protocol.events import Diff, Notice
from ...permissions.types import Effects, Facts, Level, Policy, Verdict
from ..approval_prompt import request_approval
from ..authorize import Authorization
from ..base import ToolContext

_MAX_REFUSALS = 10


class Prompts:
    def __init__(self, call: ToolContext) -> None:
        self.call = call
        self.refusals: list[str] = []
        self.installed: set[str] = set()  # The files and directories in `.git` that the user has approved.
        self.is_in_background = False  # Then no result is to come, and the model gets a note.
        self.timers: list[trio.CancelScope] = []  # They stand still while a question is open.
        self._asking = trio.StrictFIFOLock()

    async def policy(self) -> Policy:
        return await self.call.permissions.policy(self.call.workspace)

    async def permits(
        self, verdict: Verdict, policy: Policy, what: str, subject: str, diffs: tuple[Diff, ...] = ()
    ) -> bool:
        """`what` completes "Allow ...?"."""

        async def preview() -> tuple[Diff, ...]:
            return diffs

        if verdict.level == Level.ALLOW:
            return True
        authorization = Authorization(Facts(what, Effects()), policy, verdict, policy.grants)
        async with self._asking:
            with self._timers_stopped():
                reason = await request_approval(authorization, self.call, subject, preview)
        if reason:
            await self.report(f"Refused {what}, {subject[:200]}. {reason}")
        return reason is None

    async def report(self, refusal: str) -> None:
        if refusal not in self.refusals and len(self.refusals) < _MAX_REFUSALS:
            self.refusals.append(refusal)
            if self.is_in_background:
                self.call.conversation.inbox.add_note(f"In a background job: {refusal}")
            await self.call.frontend.emit(Notice(refusal))

    @contextlib.contextmanager
    def _timers_stopped(self) -> Iterator[None]:
        left = {timer: timer.deadline - trio.current_time() for timer in self.timers}
        for timer in left:
            timer.deadline = math.inf
        try:
            yield
        finally:
            for timer, seconds in left.items():
                timer.deadline = trio.current_time() + seconds
