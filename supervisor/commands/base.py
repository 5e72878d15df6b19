"""What a slash command is. Its function's docstring is its line in /help."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

import msgspec

from ...protocol.events import Option, Question
from ...protocol.interaction import CommandInfo
from ..errors import UsageError, did_you_mean
from ..session import Session


class Reopen(msgspec.Struct, frozen=True):
    """Close this session, and open a saved or a new one in its place."""

    session_id: str | None = None


class Command(msgspec.Struct, frozen=True):
    name: str
    run: Callable[[Session, str], Awaitable[Reopen | None]]
    usage: str = ""  # Without one, it takes no argument.
    words: tuple[str, ...] = ()
    needs_rest: bool = False  # It is refused while a turn is running.

    @property
    def info(self) -> CommandInfo:
        return CommandInfo(self.name, self.usage, (self.run.__doc__ or "").removesuffix("."), self.words)


async def pick(
    session: Session, title: str, options: Iterable[Option], current: str | None = None
) -> str | None:
    """None if the person picks nothing, or is not there to."""
    if session.attendance != "present":
        return None
    question = Question("pick", title, tuple(options), default=current)
    key = (await session.asker.ask(question)).key
    return key if any(option.key == key for option in question.options) else None


def one_of(word: str, choices: Iterable[str]) -> str:
    if word not in (choices := list(choices)):
        raise UsageError(f"{word!r} is not one of {', '.join(choices)}.{did_you_mean(word, choices)}")
    return word


def change(session: Session, **settings: Any) -> None:
    """For this session only."""
    session.settings = msgspec.structs.replace(session.settings, **settings)
    session.workers.is_short = True
