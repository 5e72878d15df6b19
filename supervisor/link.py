"""The ties to a front end. They exist before a session does, since opening one may ask a question."""

from collections.abc import Awaitable, Callable

import msgspec

from ..protocol.events import Event
from .asking import Asker
from .redaction import Redactor

Emit = Callable[[Event], Awaitable[None]]


class Link(msgspec.Struct, frozen=True):
    emit: Emit
    redactor: Redactor
    asker: Asker

    @classmethod
    def to(cls, send: Emit) -> "Link":
        redactor = Redactor()

        async def emit(event: Event) -> None:
            await send(redactor.value(event))

        return cls(emit, redactor, Asker(emit))
