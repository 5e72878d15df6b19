"""What a slash command is. Its function's docstring is its line in /help."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar, cast

import msgspec

from ...protocol.events import Option, Question
from ...protocol.interaction import CommandInfo
from ..agent.state import Session
from ..errors import UsageError, did_you_mean
from ..permissions.modes import TurnMode

Word = TypeVar("Word", bound=str)


class Reopen(msgspec.Struct, frozen=True):
    """Close this session, and open a saved or a new one in its place."""

    session_id: str | None = None
    keeps_status: bool = False  # The permission, the sandbox and the added folders.
    remark: str = ""  # For when it has opened.


class Task(msgspec.Struct, frozen=True):
    """Start a turn."""

    prompt: str
    material: str = ""  # For the model alone.
    errand: TurnMode | None = None
    attempts: int = 0
    more_material: tuple[str, ...] = ()  # Each part is sent when the model has dealt with the one before.


CommandResult = Reopen | Task | None


class Command(msgspec.Struct, frozen=True):
    name: str
    run: Callable[[Session, str], Awaitable[CommandResult]]
    usage: str = ""  # Without one, it takes no argument.
    words: tuple[str, ...] = ()
    needs_rest: bool = False  # It is refused while a turn is running.
    closes_session: bool = False
    changes_files: bool = False  # It is refused while a workflow is running, too.
    summary: str = ""  # For one that has no docstring.

    @property
    def info(self) -> CommandInfo:
        docstring = self.run.__doc__ if inspect.isfunction(self.run) else None
        summary = self.summary or docstring or ""
        return CommandInfo(self.name, self.usage, summary.removesuffix("."), self.words)


async def pick(
    session: Session, title: str, options: Iterable[Option], current: str | None = None
) -> str | None:
    """None if the person picks nothing, or is not there to."""
    if session.attendance != "present":
        return None
    question = Question("pick", title, tuple(options), default=current)
    key = (await session.asker.ask(question)).key
    return key if any(option.key == key for option in question.options) else None


async def choose(
    session: Session, title: str, *options: Option, default: str | None = None, body: str = ""
) -> str | None:
    """By a letter. None if the person chooses nothing, or is not there to."""
    if session.attendance == "nobody":
        return None
    return (await session.asker.ask(Question("confirm", title, options, body, default))).key


def one_of(word: str, choices: Iterable[Word]) -> Word:
    if word not in (choices := list(choices)):
        raise UsageError(f"{word!r} is not one of {', '.join(choices)}.{did_you_mean(word, choices)}")
    return cast(Word, word)


def change(session: Session, **settings: Any) -> None:
    """For this session only, with the helpers that are at work in it."""
    for one in (session, *session.crew.sessions):
        one.settings = msgspec.structs.replace(one.settings, **settings)
        one.workers.is_short = True
