"""The loop's host for the main conversation: the supervisor itself."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import trio

from ...protocol.conversation import Assistant, Note, Text, ToolCall, ToolResult, User
from ...protocol.events import Notice, Said
from ...protocol.images import Encoded
from ...protocol.interaction import Queued
from ...protocol.subagent import Stop
from ..context.budget import check_message, know_window
from ..conversation.turn import Turn
from ..hooks.runner import fire, screen_prompts
from .extensions import get_ready
from .loop_detection import LoopDetector
from .mentions import attachments
from .model_request import ask_model
from .state import Session
from .status import show_pictures
from .stop_checks import StopChecks, objection_to_stopping
from .system_prompt import news_for_the_model

if TYPE_CHECKING:
    from ..teams.mail import Delivery

_ECHO_S = 1.0


class SessionHost:
    """Lives for one turn."""

    def __init__(self, session: Session, tally: Turn) -> None:
        self._session, self._tally = session, tally
        self._repeats, self._finishing = LoopDetector(), StopChecks(session, tally)

    async def limit_reached(self) -> Stop | None:
        if self._tally.halt:
            return "halted"
        if reason := self._session.ledger.spent_budget():
            await self._session.emit(Notice(reason))
            return "budget"
        if self._session.inbox.has_prompt:
            self._repeats.forget()
        return "repeating" if self._repeats.is_hopeless else None

    async def admit(self, nudge: Note | None) -> None:
        session = self._session
        session.secrets.teach(session.redactor)
        await get_ready(session)
        if not await self.has_something_to_say():
            return
        material, waiting = session.inbox.material, session.inbox.take_all()
        prompts = [part.text for part in waiting if isinstance(part, Text)]
        shown: list[Encoded] = []
        try:
            await check_message(session, [*prompts, material] if prompts else [])
            nudges = filter(None, [nudge, self._repeats.warning()])
            attached = await attachments(session, prompts, self._tally, shown)
            mail = _delivery_for(session)
            news = [*news_for_the_model(session), *(mail.notes if mail else ())]
            if parts := (*news, *nudges, *attached, *waiting):
                session.journal.append(message := User(parts, at=time.time()))
                for text in prompts:
                    self._tally.count_prompt(session.redactor.text(text), message.at)
        except BaseException:
            session.inbox.put_back(waiting)  # The turn's end gives them back to the person.
            raise
        if mail:
            mail.confirm(has_user_spoken=bool(prompts))
        with trio.move_on_after(_ECHO_S, shield=True):
            if mail:
                await mail.show()
            for text in prompts:
                await session.emit(Said(text))
            await show_pictures(session, shown)
            if prompts:
                await session.emit(Queued(session.inbox.prompts))

    async def has_something_to_say(self) -> bool:
        """Not if hooks have blocked every message that the next request was for."""
        session, tally = self._session, self._tally
        if refusal := await screen_prompts(session):
            is_amid_work = tally.requests and isinstance(session.journal.history.messages[-1], ToolResult)
            if is_amid_work or session.inbox.has_prompt:
                await session.emit(Notice(refusal))
                return await self.has_something_to_say()
            tally.halt = refusal
        return not tally.halt

    async def ask_model(self) -> Assistant | None:
        session, tally = self._session, self._tally
        if session.mode == "build" and not tally.halt:
            tally.halt = (await fire(session, "PrePrompt", step=tally.requests + 1)).halt
        if tally.halt or not (reply := await ask_model(session)):
            return None
        tally.count_reply(reply)
        calls = [call.name for call in reply.calls]
        tally.halt = (await fire(session, "PostResponse", response=reply.text, tool_calls=calls)).halt
        return reply

    async def run_calls(self, calls: Sequence[ToolCall]) -> bool:
        from ..tools.scheduler import Dispatcher  # Loaded while the model thinks.

        await know_window(self._session)  # It bounds their results.
        ends_turn = await Dispatcher(self._session, self._tally, self._finishing.before_a_change).run(calls)
        latest = self._session.journal.history.messages[-len(calls) :]
        self._repeats.add(calls, (one for one in latest if isinstance(one, ToolResult)))
        return ends_turn

    async def has_more_work(self) -> bool:
        session, inbox = self._session, self._session.inbox
        if inbox.has_prompt or self._tally.halt:
            return True
        if team := session.crew.team:
            from ..teams.mail import has_more_to_hear

            if await has_more_to_hear(team, session, self._tally):
                return True
        if objection := await self._finishing.objection() or await objection_to_stopping(
            session, self._tally
        ):
            inbox.add_note(objection)
        return bool(objection) or inbox.has_prompt


def _delivery_for(session: Session) -> "Delivery | None":
    if not session.crew.team:
        return None
    from ..teams.mail import Delivery

    return Delivery(session.crew.team, session)
