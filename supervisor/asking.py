"""Putting questions to the person, one at a time and in the order that they came up."""

import itertools
from collections.abc import Awaitable, Callable

import msgspec
import trio

from ..protocol.events import Event, Question, Settled
from ..protocol.requests import Answer

Ask = Callable[[Question], Awaitable[Answer]]

_WITHDRAWAL_S = 1.0


class Asker:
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
