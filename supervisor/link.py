"""The ties to a front end. They exist before a session does, since opening one may ask a question."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import msgspec
import trio

from ..protocol.events import CallOutput, Delta, Event, Past, Question
from ..protocol.interaction import Commands, Completions, Pictured, Previewed, Recalled
from .asking import Asker
from .redaction import Redactor

Emit = Callable[[Event], Awaitable[None]]

_log = logging.getLogger(__name__)
# Bulk, and what may hold a secret that the redactor has yet to learn: a question's default can be a key.
_UNLOGGED = Delta | CallOutput | Past | Commands | Completions | Pictured | Previewed | Recalled | Question


class Link(msgspec.Struct, frozen=True):
    emit: Emit
    redactor: Redactor
    asker: Asker
    _stoppable: set[trio.CancelScope] = msgspec.field(default_factory=set)

    @classmethod
    def to(cls, send: Emit) -> "Link":
        redactor = Redactor()

        async def emit(event: Event) -> None:
            event = redactor.value(event)
            if _log.isEnabledFor(logging.DEBUG) and not isinstance(event, _UNLOGGED):
                _log.debug("%s", msgspec.json.encode(event).decode())
            await send(event)

        return cls(emit, redactor, Asker(emit))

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
