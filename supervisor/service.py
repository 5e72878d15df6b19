"""The supervisor as a front end sees it: requests in, events out."""

from collections.abc import Mapping
from typing import assert_never

import trio

from ..protocol.events import Error, Event, StartFailed
from ..protocol.requests import Answer, Interrupt, Open, Prompt, Request
from ..protocol.text import valid_text
from .agent.turns import Turns
from .errors import UsageError, describe, first_cause
from .opening import Link, open_session
from .processes.table import ProcessTable


async def serve(
    requests: trio.abc.ReceiveChannel[Request], events: trio.abc.SendChannel[Event], env: Mapping[str, str]
) -> None:
    """Run one session until the requests end. It takes over the process: unknown children are killed."""
    link, started = Link.to(events.send), False
    turns = Turns(link.inbox)
    async with events:
        try:
            first = await requests.receive()
            if not isinstance(first, Open):
                raise UsageError("The first request must open a session.")
            async with trio.open_nursery() as nursery:
                nursery.start_soon(_answer_requests, requests, link, turns, nursery.cancel_scope)
                async with open_session(first, env, ProcessTable(), link) as session:
                    started = True
                    await turns.run(session)
        except Exception as error:  # The process boundary: no traceback reaches a person.
            cause = first_cause(error)
            if not isinstance(cause, trio.EndOfChannel | trio.BrokenResourceError):
                message = valid_text(describe(cause))
                await link.emit(
                    Error(message) if started else StartFailed(message, isinstance(cause, UsageError))
                )


async def _answer_requests(
    requests: trio.abc.ReceiveChannel[Request], link: Link, turns: Turns, session: trio.CancelScope
) -> None:
    async for request in requests:
        match request:
            case Prompt(text=text):
                link.inbox.add_prompt(valid_text(text))
            case Interrupt():
                turns.interrupt()
            case Answer():
                link.asker.deliver(request)
            case Open():
                await link.emit(Error("A session is already open."))
            case _:
                assert_never(request)
    session.cancel()
