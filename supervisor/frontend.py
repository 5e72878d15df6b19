"""The supervisor's side of a front end: emitting events, asking the user, and the status line."""

import itertools
import logging
import math
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager

import msgspec
import trio

from ..protocol.diffs import Changeset, DiffUpdated
from ..protocol.events import (
    CallOutput,
    Delta,
    Error,
    Event,
    Notice,
    Option,
    Past,
    Question,
    Relayable,
    Relayed,
    Settled,
)
from ..protocol.interaction import BufferWanted, Commands, Completions, Pictured, Previewed, Recalled, Status
from ..protocol.requests import Answer, Attendance, Buffer, Open
from .remedies import Audience
from .secrets.redaction import Redactor

Ask = Callable[[Question], Awaitable[Answer]]
Emit = Callable[[Event], Awaitable[None]]

_WITHDRAWAL_S = 1.0
_log = logging.getLogger(__name__)
# Bulk, and what may hold a secret that the redactor has yet to learn: a question's default can be a key.
_UNLOGGED = (
    Changeset
    | DiffUpdated
    | Delta
    | CallOutput
    | Past
    | Commands
    | Completions
    | Pictured
    | Previewed
    | Recalled
    | Question
)


class QuestionQueue:
    """Puts questions to the user one at a time, in the order that they came up."""

    def __init__(self, emit: Callable[[Event], Awaitable[None]]) -> None:
        self.emit = emit
        self._turn = trio.StrictFIFOLock()
        self._ids = itertools.count(1)
        self._open: dict[int, trio.MemorySendChannel[Answer]] = {}
        self._giving_way = trio.CancelScope()

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    async def ask(self, question: Question, by_now: Callable[[], Answer | None] = lambda: None) -> Answer:
        """`by_now` gives the answer if one of the questions ahead has settled this one too."""
        self._giving_way.cancel()
        return await self._ask_in_turn(question, by_now)

    async def ask_last(self, question: Question, by_now: Callable[[], Answer | None]) -> Answer:
        """It is withdrawn for any other question, and put again after that. One caller at a time."""
        while True:
            with trio.CancelScope() as self._giving_way:
                return await self._ask_in_turn(question, by_now)
            await trio.lowlevel.checkpoint()  # The other joins the queue first.

    def deliver(self, answer: Answer) -> None:
        """An answer that comes late or twice is dropped: it must never settle another question."""
        if waiting := self._open.pop(answer.id, None):
            waiting.send_nowait(answer)

    async def _ask_in_turn(self, question: Question, by_now: Callable[[], Answer | None]) -> Answer:
        async with self._turn:
            if answer := by_now():
                return answer
            number = next(self._ids)
            self._open[number], answers = trio.open_memory_channel[Answer](1)
            try:
                await self.emit(msgspec.structs.replace(question, id=number))
                return await answers.receive()
            finally:
                self._open.pop(number, None)
                with trio.move_on_after(_WITHDRAWAL_S, shield=True):
                    await self.emit(Settled(number))


class EditorBuffers:
    """The text that an editor holds for files. Only the front end that started the session is asked."""

    def __init__(self, send: Callable[[Event], None], *, can_save: bool) -> None:
        self.can_save, self._send = can_save, send
        self.saved_versions: set[tuple[str, str]] = set()  # Paths, and digests of what they have held.
        self._ids = itertools.count(1)
        self._open: dict[int, trio.MemorySendChannel[Buffer]] = {}

    async def text_of(self, path: str, *, saves: bool = False) -> str | None:
        number = next(self._ids)
        self._open[number], answers = trio.open_memory_channel[Buffer](1)
        try:
            self._send(BufferWanted(number, path, saves))
            return (await answers.receive()).text
        finally:
            self._open.pop(number, None)

    def deliver(self, buffer: Buffer) -> None:
        if waiting := self._open.pop(buffer.id, None):
            waiting.send_nowait(buffer)


class InterruptScopes:
    """Blocks that can all be left at once."""

    def __init__(self) -> None:
        self._scopes: set[trio.CancelScope] = set()

    @contextmanager
    def enter(self, seconds: float = math.inf) -> Iterator[trio.CancelScope]:
        with trio.move_on_after(seconds) as scope:
            self._scopes.add(scope)
            try:
                yield scope
            finally:
                self._scopes.remove(scope)

    def cancel(self) -> None:
        for scope in self._scopes:
            scope.cancel()


class StatusLine:
    """The footer's content. It is sent only when it has changed."""

    def __init__(self) -> None:
        self.shown: Status | None = None
        self._current: Callable[[], Status | None] = lambda: None

    def follow(self, current: Callable[[], Status]) -> None:
        self._current = current

    @property
    def is_stale(self) -> bool:
        return self._current() != self.shown

    def take_change(self) -> Status | None:
        earlier, self.shown = self.shown, self._current()
        return None if self.shown == earlier else self.shown


class Frontend(msgspec.Struct, frozen=True):
    """One agent's way to the user."""

    emit: Emit
    redactor: Redactor
    asker: QuestionQueue
    attendance: Attendance = "nobody"
    approves_plans: bool = False
    agent_name: str = ""  # Empty for the main agent.
    is_interactive: bool = True  # Whether the user can write to this agent.
    has_live_user: bool = False  # Whether the session, whichever agent this is, is a conversation.
    shows_own_turns: bool = False  # Whether a user would see, and could stop, a turn that they did not start.
    status: StatusLine = msgspec.field(default_factory=StatusLine)
    waits: InterruptScopes = msgspec.field(default_factory=InterruptScopes)  # Those of no turn or command.
    buffers: EditorBuffers | None = None

    @classmethod
    def to(cls, send: Emit) -> "Frontend":
        """It exists before a session does, since opening one may ask a question."""
        redactor = Redactor()

        async def emit(event: Event) -> None:
            event = redactor.value(event)
            if _log.isEnabledFor(logging.DEBUG) and not isinstance(event, _UNLOGGED):
                _log.debug("%s", msgspec.json.encode(event).decode())
            await send(event)

        return cls(emit, redactor, QuestionQueue(emit))

    def for_session(self, request: Open) -> "Frontend":
        async def emit(event: Event) -> None:
            if isinstance(event, Error | Notice):
                event = type(event)(session.audience.worded(event.message))
            await self.emit(event)

        session = msgspec.structs.replace(
            self,
            emit=emit,
            attendance=request.attendance,
            approves_plans=request.approves_plans,
            has_live_user=request.attendance == "present",
            shows_own_turns=request.attendance == "present" and request.shows_own_turns,
            status=StatusLine(),
        )
        return session

    def for_subagent(
        self, name: str, emit: Emit, *, is_alone: bool, asker: QuestionQueue | None
    ) -> "Frontend":
        """One with a queue of questions of its own is interactive."""

        async def relay(event: Event) -> None:
            if isinstance(event, Relayable) and not isinstance(event, Delta):
                await emit(Relayed(name, event))

        return Frontend(
            relay,
            self.redactor,
            asker or self.asker,
            attendance="nobody" if is_alone or self.attendance == "nobody" else "approvals",
            approves_plans=self.approves_plans,
            agent_name=name,
            is_interactive=asker is not None,
            has_live_user=self.has_live_user,
            buffers=self.buffers,
        )

    @property
    def can_ask(self) -> bool:
        """Whether the model may put questions of its own to the user."""
        return self.has_live_user and self.is_interactive

    @property
    def audience(self) -> Audience:
        return Audience(can_type=self.has_live_user, can_approve=self.attendance != "nobody")

    async def ask(self, question: Question) -> Answer:
        return await self.asker.ask(question)

    async def pick(self, title: str, options: Iterable[Option], current: str | None = None) -> str | None:
        """From a list. None if the user picks nothing, or is not there to."""
        if self.attendance != "present":
            return None
        question = Question("pick", title, tuple(options), default=current)
        key = (await self.ask(question)).key
        return key if any(option.key == key for option in question.options) else None

    async def choose(
        self, title: str, *options: Option, default: str | None = None, body: str = ""
    ) -> str | None:
        """By a letter. None if the user chooses nothing, or is not there to."""
        if self.attendance == "nobody":
            return None
        return (await self.ask(Question("confirm", title, options, body, default))).key

    async def publish_status(self) -> None:
        if self.attendance == "present" and (status := self.status.take_change()):
            await self.emit(status)
