"""Putting questions to the person, one at a time and in the order that they came up."""

import itertools
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import msgspec
import trio

from ..protocol.events import CallOutput, Delta, Event, Past, Question, Settled
from ..protocol.interaction import Commands, Completions, Pictured, Previewed, Recalled
from ..protocol.requests import Answer
from .secrets.redaction import Redactor

Ask = Callable[[Question], Awaitable[Answer]]

_WITHDRAWAL_S = 1.0


class QuestionQueue:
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


# MERGED The ties to a front end. They exist before a session does, since opening one may ask a question.

Emit = Callable[[Event], Awaitable[None]]

_log = logging.getLogger(__name__)
# Bulk, and what may hold a secret that the redactor has yet to learn: a question's default can be a key.
_UNLOGGED = Delta | CallOutput | Past | Commands | Completions | Pictured | Previewed | Recalled | Question


class Frontend(msgspec.Struct, frozen=True):
    emit: Emit
    redactor: Redactor
    asker: QuestionQueue
    _stoppable: set[trio.CancelScope] = msgspec.field(default_factory=set)

    @classmethod
    def to(cls, send: Emit) -> "Frontend":
        redactor = Redactor()

        async def emit(event: Event) -> None:
            event = redactor.value(event)
            if _log.isEnabledFor(logging.DEBUG) and not isinstance(event, _UNLOGGED):
                _log.debug("%s", msgspec.json.encode(event).decode())
            await send(event)

        return cls(emit, redactor, QuestionQueue(emit))

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """For a wait that is no part of a turn or a command. An interrupt leaves the block."""
        with trio.CancelScope() as scope:
            self._stoppable.add(scope)
            try:
                yield
            finally:
                self._stoppable.remove(scope)

    def interrupt(self) -> None:
        for scope in self._stoppable:
            scope.cancel()
