"""One step's request: made to fit, sent, and sent again smaller if the server finds it too large."""

import msgspec

from ...protocol.conversation import Assistant, Usage
from ...protocol.events import ModelAsked, Reply
from ..context.fitting import Fitted, fitted_request
from ..context.gauge import size_of
from ..providers.failures import ModelError
from ..providers.model import Listener
from ..session import Session
from ..status import publish_status
from .prompt import current_prefix
from .replies import LiveReply, tidied
from .warming import use_the_wait


async def ask_model(session: Session) -> Assistant:
    prefix, refusal = await current_prefix(session), ""
    while True:  # It ends: each overflow lowers the limit below its request, until nothing fits.
        fitted = await fitted_request(session, prefix, refusal)
        try:
            return await _send(session, fitted)
        except ModelError as error:
            if error.kind == "key":
                session.keys.record_check(session.model.endpoint.key, accepted=False)
            if error.kind != "overflow":
                raise
            session.window.overflowed(fitted.size, error.size, error.window)
            refusal = str(error).partition("\n")[2]


async def _send(session: Session, fitted: Fitted) -> Assistant:
    await session.emit(ModelAsked())
    live, window = LiveReply(session), session.window
    listener = Listener(sent=lambda: use_the_wait(session), delta=live.show, retrying=live.start_over)
    try:
        reply = await session.model.ask(fitted.request, listener)
    except BaseException:
        if partial := live.so_far():
            session.journal.append(partial)
        raise
    window.accepted(fitted.size, reply.usage.input)
    usage = reply.usage if reply.usage.input else _estimate(session, fitted, reply)
    window.used = usage.input + usage.output
    if session.ledger.has_budget:  # Or a server that counts nothing would never reach it.
        reply = msgspec.structs.replace(reply, usage=usage)
    reply = tidied(reply, session.journal.history.call_ids)
    session.journal.append(reply)
    await live.flush()
    await session.emit(Reply(reply.text))
    await publish_status(session)
    return reply


def _estimate(session: Session, fitted: Fitted, reply: Assistant) -> Usage:
    gauge = session.window.gauge
    output = reply.usage.output or round(size_of(reply.parts) / gauge.bytes_per_token)
    return Usage(gauge.tokens(fitted.size), output)
