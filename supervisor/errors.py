"""Exceptions whose message is for the user or the model. Each names the thing, the fault and the way out."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import trio


class UserError(Exception):
    """Ends the turn or the start, and is shown to the user."""


class UsageError(UserError):
    """The user asked for something that cannot be meant. Nothing was sent."""


class ChecksFailError(UserError):
    """A command was held up by the project's checks."""


class ToolError(Exception):
    """A call went wrong. The model is told, and the turn goes on."""


class InvalidCallError(ToolError):
    """A call could not run at all."""


class BreakdownError(ToolError):
    """A call was cut short by a fault that is none of its own, such as a lost worker or a full disk."""


class RefusedError(ToolError):
    """The gate has refused something that a call met on its way, such as a redirect."""


def breakdown_in(error: ToolError) -> str:
    return str(error) if isinstance(error, BreakdownError) else ""


def reworded(error: ToolError, message: str) -> ToolError:
    """A breakdown stays one, since a turn that ends right after it has failed."""
    return BreakdownError(message) if isinstance(error, BreakdownError) else ToolError(message)


def did_you_mean(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence with a leading space, or nothing when no choice is close."""
    import difflib  # Only mistakes pay for it.

    close = difflib.get_close_matches(word, list(choices), n=1, cutoff=cutoff)
    return f" Did you mean {close[0]}?" if close else ""


def first_cause(error: BaseException) -> BaseException:
    """Nurseries wrap what is raised in them, once per level."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def describe(error: BaseException) -> str:
    """For the catch-alls at process and turn boundaries."""
    cause = first_cause(error)
    if isinstance(cause, UserError):
        return str(cause)
    if isinstance(cause, OSError) and cause.strerror:
        return f"{cause.filename}: {cause.strerror}." if cause.filename else f"{cause.strerror}."
    import logging

    logging.getLogger(__name__).debug("Internal error", exc_info=cause)
    where, frame = "", cause.__traceback__
    while frame:
        where, frame = f" at {frame.tb_frame.f_globals['__name__']}:{frame.tb_lineno}", frame.tb_next
    return f"Internal error{where}: {cause!r}. This is a bug in bosun; please report it."


@asynccontextmanager
async def plain_nursery() -> "AsyncIterator[trio.Nursery]":
    """For callers that catch an error, or a cancellation, by its type."""
    import trio  # Subcommands that only report an error do without it.

    try:
        async with trio.open_nursery() as nursery:
            yield nursery
    except BaseExceptionGroup as group:
        raise first_cause(group) from None
