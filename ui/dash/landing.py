"""Landing from the dashboard. The session runs `/land` itself, since it holds its worktree."""

import contextlib
from collections.abc import AsyncIterator
from types import UnionType
from typing import NamedTuple

from ...protocol.events import Error, Event, Notice
from ...protocol.interaction import CommandEnded, CommandStarted, Disconnected, Info, Recalled, Received
from ...protocol.requests import Prompt, Stop
from ..transport.connection import Connection


class Outcome(NamedTuple):
    has_landed: bool
    words: str


async def land(connection: Connection, worktree: str, *, then_ends: bool) -> Outcome:
    """A session that has landed goes on in the main checkout, where it has nothing left to do."""
    async with contextlib.aclosing(connection.events()) as stream:
        try:
            await _through(Recalled, stream)  # The replay.
            connection.send(Prompt(f"/land {worktree}", wants_receipt=True))
            if isinstance(refusal := (await _through(Received | Notice, stream))[-1], Notice):
                return Outcome(False, refusal.message)
            await _through(CommandStarted, stream)
            *events, end = await _through(CommandEnded, stream)
            assert isinstance(end, CommandEnded)
            if end.reopens:
                events = await _through(Info, stream)  # It comes once the worktree has been removed.
        except EOFError:
            return Outcome(False, f"The session has ended first. `bosun land {worktree}` finishes the job.")
        if end.reopens and then_ends:
            with contextlib.suppress(EOFError):
                await _through(Recalled, stream)
                connection.send(Stop())
                await _through(Disconnected, stream)
    said = [
        one.text if isinstance(one, Info) else one.message for one in events if isinstance(one, Info | Error)
    ]
    return Outcome(end.outcome == "success", said[-1] if said else f"{worktree} did not land.")


async def _through(kind: type | UnionType, stream: AsyncIterator[Event]) -> list[Event]:
    """The events up to the next of this kind, which is the last."""
    events: list[Event] = []
    async for event in stream:
        events.append(event)
        if isinstance(event, kind):
            return events
    raise EOFError
