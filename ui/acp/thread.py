"""One ACP session, which relays between its supervisor and the editor."""

import asyncio
import contextlib
from collections import deque
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from typing import cast

import acp
from acp import schema
from msgspec.structs import replace

from ...protocol import events, wire
from ...protocol.answers import typed_answer
from ...protocol.interaction import (
    BufferWanted,
    CommandEnded,
    CommandStarted,
    Incidental,
    Mode,
    OptionSet,
    Status,
)
from ...protocol.requests import (
    Answer,
    Interrupt,
    ListModels,
    NextMode,
    Open,
    Prompt,
    Request,
    SetOption,
    SetPermission,
)
from ..transport.connection import Connection
from ..transport.process import SupervisorProcess
from . import questions
from .buffers import fetch_buffer
from .prompts import Attachments, Block
from .updates import NOT_FOR_EDITORS, Update, Updates, literal

# Editors drop what they are told of a session before they have read the answer that names it.
_INTRODUCTION_S = 0.1
_STOPPED = "bosun has stopped. The next message resumes the session."
_STOP_REASONS: dict[str, schema.StopReason] = {
    "interrupted": "cancelled",
    "step_limit": "max_turn_requests",
    "budget_stop": "max_tokens",
}


Ending = schema.StopReason | acp.RequestError


def failure(message: str, code: int = acp.RequestError.internal_error().code) -> acp.RequestError:
    return acp.RequestError(code, message)


class Thread:
    def __init__(self, editor: acp.Client, opening: Open, env: Mapping[str, str]) -> None:
        self.id, self._saved_as, self.updates = "", "", Updates("/")
        self._editor, self._opening, self._env = editor, opening, env
        self._connection: Connection | None = None
        self._listening: asyncio.Task[None] | None = None
        self._attachments, self._one_prompt = Attachments(), asyncio.Lock()
        self._ending: asyncio.Future[Ending] | None = None  # Of the work that the latest prompt began.
        self._has_been_prompted, self._cancels = asyncio.Event(), 0
        self._asking: asyncio.Task[None] | None = None
        self._unanswered: events.Question | None = None  # The next prompt answers it.
        self._is_in_a_command = self._is_in_a_turn = False
        self._error = ""
        self._status: Status | None = None
        self._wanted_mode: Mode | None = None  # Until the supervisor has it.
        self._settings: deque[asyncio.Future[str]] = deque()  # Each waits for the fault of a `SetOption`.
        self._fetches: set[asyncio.Task[None]] = set()

    async def open(self, *, replays: bool) -> None:
        """Until the supervisor is ready, or needs an answer to be."""
        self._connection = Connection(SupervisorProcess(self._env))
        self._connection.send(self._opening)
        stream, early = self._connection.events(), list[events.Event]()
        async for event in stream:
            match event:
                case events.StartFailed(needs_set_up=True):
                    raise failure(event.message, acp.RequestError.auth_required().code)
                case events.StartFailed():
                    raise failure(event.message)
                case events.SessionStarted():
                    self.id, self.updates = self.id or event.session_id, Updates(event.cwd)
                    self._saved_as = event.session_id
                case events.Past():
                    await self._tell(
                        u for one in event.events * replays for u in self.updates.of_the_past(one)
                    )
                case _:
                    early.append(event)
            if isinstance(event, Status | events.Question):
                if isinstance(event, Status):
                    self.updates.status = event
                self.send(ListModels())
                self._listening = asyncio.create_task(self._listen(early, stream))
                return
        raise failure(
            "".join(one.message for one in early if isinstance(one, events.Error)) or "bosun could not start."
        )

    async def close(self) -> None:
        for task in filter(None, (self._listening, self._asking, *self._fetches)):
            task.cancel()
        self._end("cancelled")
        if self._connection:
            await asyncio.to_thread(self._connection.link.close)
        self._attachments.close()

    @property
    def is_unused(self) -> bool:
        """Such a session is not kept when it closes."""
        return not (self._has_been_prompted.is_set() or self._opening.resume_id)

    def set_mode(self, mode: Mode) -> None:
        self._wanted_mode = mode
        self.send(NextMode(mode))

    def set_permission(self, permission: str) -> None:
        # A supervisor that has died gets it with the rest of its last status.
        self._status = self._status and replace(self._status, permission=permission)
        self.send(SetPermission(permission))

    async def set_option(self, request: SetOption) -> None:
        if not self._listening or self._listening.done():
            raise failure(_STOPPED)
        self._settings.append(outcome := asyncio.get_running_loop().create_future())
        self.send(request)
        if fault := await asyncio.shield(outcome):
            raise failure(fault, acp.RequestError.invalid_params().code)

    def send(self, request: Request) -> None:
        assert self._connection, "it is open"
        self._connection.send(request)

    def cancel(self) -> None:
        self._cancels += 1
        self.send(Interrupt())
        if self._unanswered and (self._is_in_a_turn or self._is_in_a_command):
            self._ending = asyncio.get_running_loop().create_future()
        self._unanswered = None

    async def prompt(self, blocks: Sequence[Block]) -> schema.StopReason:
        cancels = self._cancels
        async with self._one_prompt:
            if self._ending:  # Work that was cancelled must end first, or its end would pass for this one's.
                await asyncio.wait([self._ending])
            if self._listening and self._listening.done():
                await self._reopen()
            if cancels != self._cancels:
                return "cancelled"
            try:
                self.send(self._request_for(self._attachments.prompt_of(blocks)))
            except (ValueError, wire.FrameError) as error:
                raise failure(str(error), acp.RequestError.invalid_params().code) from None
            self._ending = asyncio.get_running_loop().create_future()
            self._has_been_prompted.set()
            try:
                ending = await asyncio.shield(self._ending)
            except asyncio.CancelledError:  # The editor has withdrawn its request.
                self.cancel()
                raise
            if cancels != self._cancels:
                return "cancelled"
            if isinstance(ending, Exception):
                raise ending
            return ending

    def _request_for(self, prompt: Prompt) -> Request:
        if question := self._unanswered:
            self._unanswered = None
            return typed_answer(question, f"{prompt.text}\n\n{prompt.context}") or Answer(question.id)
        if (word := prompt.text.split()[0]).startswith("/") and word[1:] in NOT_FOR_EDITORS:
            raise ValueError(
                f"{word} is for the terminal. Here, each of the editor's threads is one session."
            )
        return prompt

    async def _reopen(self) -> None:
        """After its supervisor has died."""
        await self.close()
        self._attachments, self._unanswered = Attachments(), None
        self._is_in_a_command = self._is_in_a_turn = False
        was_unused, mode = self.is_unused, self._wanted_mode or cast(Mode, self.updates.status.mode)
        self._opening = replace(self._opening.resuming(self._saved_as, self._status), mode=mode)
        try:
            await self.open(replays=False)
        except acp.RequestError:
            if not was_unused:
                raise
            await self.close()
            self._opening = replace(self._opening, resume_id=None)
            await self.open(replays=False)

    async def _listen(self, early: list[events.Event], stream: AsyncIterator[events.Event]) -> None:
        try:
            await asyncio.sleep(_INTRODUCTION_S)
            for event in early:
                await self._handle(event)
            async for event in stream:
                await self._handle(event)
        except ConnectionError:
            return  # The editor has gone, and the end of stdin follows.
        finally:
            self._end(failure(self._error or _STOPPED))
            while self._settings:
                self._settings.popleft().set_result(_STOPPED)

    async def _handle(self, event: events.Event) -> None:
        is_breakdown = isinstance(event, events.TurnEnded) and event.broke_down and not event.was_declined
        if self._error and not is_breakdown and not isinstance(event, Incidental):
            error_text, self._error = self._error, ""
            await self._tell([self.updates.remark(literal(error_text))])
        if isinstance(event, events.Error) and self._is_answering:
            self._error = event.message  # If the turn ends with it, it is the prompt's error.
            return
        await self._tell(self.updates.of(event))
        self._follow(event)
        if isinstance(event, OptionSet) and self._settings:
            self._settings.popleft().set_result(event.fault)
        elif isinstance(event, BufferWanted):
            self._fetches.add(task := asyncio.create_task(self._fetch(event)))
            task.add_done_callback(self._fetches.discard)

    def _follow(self, event: events.Event) -> None:
        match event:
            case Status():
                if self._status and self._status.model != event.model:
                    self.send(ListModels())  # /model may have changed the server too.
                self._status = event
                self._wanted_mode = None if event.mode == self._wanted_mode else self._wanted_mode
            case events.Question():
                self._asking = asyncio.create_task(self._ask(event))
            case events.Settled() if self._asking:
                self._unanswered = None
                self._asking.cancel()
            case CommandStarted():
                self._is_in_a_command = True
            case CommandEnded():
                self._is_in_a_command = False
                if not event.starts_turn:
                    self._end(_STOP_REASONS.get(event.outcome, "end_turn"))
            case events.TurnStarted():
                self._is_in_a_turn = True
            case events.TurnEnded():
                self._is_in_a_turn = False
                if not self._is_in_a_command:
                    error_text, self._error = self._error, ""
                    reason = "refusal" if event.was_declined else _STOP_REASONS.get(event.outcome, "end_turn")
                    self._end(failure(error_text) if error_text else reason)

    @property
    def _is_answering(self) -> bool:
        return bool(self._ending and not self._ending.done())

    def _end(self, how: Ending) -> None:
        if self._ending and not self._ending.done():
            self._ending.set_result(how)

    async def _fetch(self, wanted: BufferWanted) -> None:
        self.send(await fetch_buffer(self._editor, self.id, wanted))

    async def _ask(self, question: events.Question) -> None:
        await self._has_been_prompted.wait()  # Until then, an editor has nowhere to show it.
        with contextlib.suppress(ConnectionError):
            key = await self._choice_for(question) if question.options else questions.TYPED
            if key != questions.TYPED or question.kind == "secret":
                self.send(Answer(question.id, None if key == questions.TYPED else key))
                return
            self._unanswered = question
            await self._tell([self.updates.remark(questions.invitation_to_type(question))])
            self._end("end_turn")

    async def _choice_for(self, question: events.Question) -> str | None:
        subject, options = questions.subject_of(question, self.updates.calls), questions.options_of(question)
        if not question.call_id:
            start = schema.ToolCallStart(
                tool_call_id=subject.tool_call_id, title=question.title, status="pending"
            )
            await self._tell([start])
        key = None
        # An answer that makes no sense allows nothing.
        with contextlib.suppress(acp.RequestError, ValueError):
            answer = await self._editor.request_permission(
                session_id=self.id, tool_call=subject, options=options
            )
            key = next(
                (
                    one.option_id
                    for one in options
                    if one.option_id == getattr(answer.outcome, "option_id", None)
                ),
                None,
            )
        status = "failed" if key in (None, "d") else "in_progress" if question.call_id else "completed"
        await self._tell([schema.ToolCallProgress(tool_call_id=subject.tool_call_id, status=status)])
        return key

    async def _tell(self, updates: Iterable[Update]) -> None:
        for update in updates:
            await self._editor.session_update(session_id=self.id, update=update)
