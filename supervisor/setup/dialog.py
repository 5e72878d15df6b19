"""The set-up dialog: messages, pickers, and prompts for a line or a secret."""

from collections.abc import Iterable

import msgspec

from ...protocol.events import Activity, Notice, Option, Question
from ...protocol.interaction import Info
from ...protocol.text import valid_text
from ..errors import UserError
from ..frontend import Ask, Emit


class DismissedError(UserError):
    def __init__(self) -> None:
        super().__init__("Stopped. Nothing was saved.")


class Dialog(msgspec.Struct, frozen=True):
    """A question that gets no answer raises `DismissedError`."""

    emit: Emit
    ask: Ask

    async def say(self, text: str) -> None:
        await self.emit(Info(valid_text(text)))

    async def warn(self, text: str) -> None:
        await self.emit(Notice(valid_text(text)))

    async def doing(self, text: str) -> None:
        await self.emit(Activity(text))

    async def pick(self, title: str, options: Iterable[Option], default: str | None, body: str = "") -> str:
        question = Question("pick", title, tuple(options), body, default)
        key = (await self.ask(question)).key
        if key is None or all(option.key != key for option in question.options):
            raise DismissedError
        return key

    async def line(self, title: str, default: str | None = None, body: str = "") -> str:
        return await self._typed(Question("line", title, (), body, default))

    async def secret(self, title: str, body: str = "") -> str:
        return await self._typed(Question("secret", title, (), body))

    async def _typed(self, question: Question) -> str:
        answer = await self.ask(question)
        if answer.key is None and not answer.text:
            raise DismissedError
        return valid_text(answer.text).strip()
