"""The type of a slash command. Its function's docstring is its line in /help."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar, cast

import msgspec

from ...protocol.interaction import CommandInfo
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..errors import UsageError, did_you_mean

Word = TypeVar("Word", bound=str)


class Reopen(msgspec.Struct, frozen=True):
    """Close this session, and open a saved or a new one in its place."""

    session_id: str | None = None
    keeps_status: bool = False  # The permission, the sandbox and the added folders.
    remark: str = ""  # For when it has opened.
    leaves_worktree: bool = False  # The next one works in the main checkout.
    quits: bool = False  # There is no next one.


CommandResult = Reopen | TurnRequest | None


class SlashCommand(msgspec.Struct, frozen=True):
    name: str
    run: Callable[[Agent, str], Awaitable[CommandResult]]
    usage: str = ""  # Without one, it takes no argument.
    words: tuple[str, ...] = ()
    needs_rest: bool = False  # It is refused while a turn is running.
    closes_session: bool = False
    changes_files: bool = False  # It is refused while a workflow is running, too.
    at_rest: Callable[[Agent, str], Awaitable[CommandResult]] | None = None  # Runs instead between turns.
    summary: str = ""  # For one that has no docstring.

    @property
    def info(self) -> CommandInfo:
        docstring = self.run.__doc__ if inspect.isfunction(self.run) else None
        summary = self.summary or docstring or ""
        return CommandInfo(self.name, self.usage, summary.removesuffix("."), self.words)


def one_of(word: str, choices: Iterable[Word]) -> Word:
    if word not in (choices := list(choices)):
        raise UsageError(f"{word!r} is not one of {', '.join(choices)}.{did_you_mean(word, choices)}")
    return cast(Word, word)
