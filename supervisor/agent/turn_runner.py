"""A session's turns, one after another. Each runs in a scope that an interrupt cancels."""

import contextlib
import math
import time

import msgspec
import trio

from ...protocol.events import Error, TurnEnded, TurnStarted
from ...protocol.interaction import Queued, Returned
from ...protocol.text import valid_text
from ..conversation.inbox import Inbox
from ..conversation.turn import Ending, Turn
from ..cost.ledger import usage_of
from ..errors import UserError, describe
from ..hooks.runner import notify
from ..journal.entries import ModelChosen
from .host import SessionHost
from .loop import run_turn
from .state import Session
from .status import publish_status
from .stop_checks import announce_ending

_LAST_SCAN_S = 2


class TurnRunner:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._scope: trio.CancelScope | None = None

    async def run(self, session: Session) -> None:
        while True:
            with trio.move_on_after(session.settings.idle_notify_secs or math.inf) as patience:
                await self._wait_for_work(session)
            if patience.cancelled_caught:
                if session.attendance == "present":
                    await notify(session, "idle_prompt", "bosun is waiting for your input.")
                await self._wait_for_work(session)
            await self._take_turn(session)

    async def _wait_for_work(self, session: Session) -> None:
        """The mail that a call was for may have been read since."""
        while True:
            await self._inbox.wait_for_prompt()
            if self._inbox.has_prompt or (
                (team := session.crew.team) and team.has_news and not team.is_paused
            ):
                return

    @property
    def is_running(self) -> bool:
        return self._scope is not None or self._inbox.has_prompt

    def interrupt(self) -> None:
        if self._scope is None and self._inbox.has_prompt:
            self._scope = trio.CancelScope()  # The turn is about to begin.
        if self._scope:
            self._scope.cancel()

    async def _take_turn(self, session: Session) -> None:
        tally = Turn() if self._inbox.has_prompt else Turn(turn=time.time(), task="team update")
        tally.unsent_parts, session.more_material = list(session.more_material), ()
        began, charged = trio.current_time(), len(session.ledger.charges)
        ending: Ending = "interrupted"
        self._scope = self._scope or trio.CancelScope()
        session.checkpoints.wants_filling = True
        session.extensions.begin_turn()
        try:
            await session.emit(TurnStarted())
            with self._scope:
                ending = await _work(session, tally)
                if session.crew.team:
                    from ..teams.mail import end_turn

                    await end_turn(session.crew.team, tally)
                await session.ledger.price(ModelChosen.of(session.model.endpoint))
                await session.checkpoints.settle()
            complaint = tally.complaint(ending)
        except Exception as error:  # Whatever went wrong, the session can take another turn.
            ending, complaint = "error", valid_text(describe(error))
        finally:
            self._scope, session.errand, session.attempts, session.output_schema = None, None, 0, ""
        with session.extensions.until_interrupted(), contextlib.suppress(UserError):
            await announce_ending(session, tally, ending, complaint)
            if ending != "interrupted":
                await notify(session, "done", tally.answer or complaint or "The turn has ended.")
        with trio.move_on_after(_LAST_SCAN_S):  # A headless run is about to exit.
            await session.checkpoints.settle()
        await publish_status(session)
        if ending != "done":
            await return_prompts(session)  # Starting the next turn at once would not be stopping.
        if complaint:
            await session.emit(Error(complaint))
        charges = session.ledger.charges[charged:]
        end = TurnEnded(
            outcome=tally.outcome(ending),
            answer=tally.answer,
            requests=tally.requests,
            usage=usage_of(charges),
            denials=tuple(tally.denials),
            seconds=trio.current_time() - began,
            cost_usd=session.ledger.cost(charges),
            broke_down=tally.is_breakdown(ending),
            was_declined=ending == "refused",
            output=tally.output if ending == "done" else None,
        )
        _record_ending(session, end, complaint)
        session.extensions.end_turn()
        await session.emit(end)
        await trio.to_thread.run_sync(session.journal.sync)


def _record_ending(session: Session, end: TurnEnded, complaint: str | None) -> None:
    if session.journal.saved.is_used:
        with contextlib.suppress(UserError):  # A full disk has been reported already.
            if complaint:
                session.journal.append(Error(complaint))
            session.journal.append(msgspec.structs.replace(end, answer="", output=None))


async def _work(session: Session, tally: Turn) -> Ending:
    if session.attempts:
        from ..subagents.best_of_n import run_attempts

        return await run_attempts(session, tally, session.attempts)
    return await run_turn(SessionHost(session, tally), session.settings.max_steps)


async def return_prompts(session: Session) -> None:
    if prompts := session.inbox.withdraw_prompts():
        await session.emit(Queued(()))
        await session.emit(Returned("\n".join(prompts)))
