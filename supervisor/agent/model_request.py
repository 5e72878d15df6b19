"""One step's request: made to fit, sent, and sent again smaller if the server finds it too large."""

import msgspec

from ...protocol.conversation import Assistant
from ...protocol.events import ModelAsked, Notice, Reply
from ...protocol.text import counted
from ..context.budget import SizedRequest, fitted_request
from ..conversation.metering import BudgetSpentError, metered, require_budget, usage_for
from ..errors import UserError
from ..journal.entries import Restored
from ..providers.endpoints import is_at_vendor
from ..providers.errors import ModelError
from ..providers.model import Listener
from .prewarm import study_model, using_the_wait
from .reply_stream import LiveReply, tidied
from .state import Session
from .status import publish_status
from .system_prompt import current_prefix


async def ask_model(session: Session) -> Assistant | None:
    """None if making room, or an attempt that was cut, has spent the budget."""
    try:
        return await _ask_until_it_fits(session)
    except BudgetSpentError:
        return None
    except UserError:
        if session.journal.history.restorable:
            session.journal.append(Restored())
            session.window.used = None
        raise


async def _ask_until_it_fits(session: Session) -> Assistant:
    prefix, refusal = await current_prefix(session), ""
    while True:  # It ends: each overflow lowers the limit below its request, until nothing fits.
        fitted = await fitted_request(session, prefix, refusal)
        require_budget(session)
        try:
            return await _send(session, fitted)
        except ModelError as error:
            if error.kind == "key":
                session.keys.record_check(session.model.endpoint.key, accepted=False)
            if error.kind != "overflow":
                raise
            session.window.overflowed(fitted.size, error.size, error.window)
            refusal = error.words


async def _send(session: Session, fitted: SizedRequest) -> Assistant:
    await session.emit(ModelAsked())
    live, window, refused = LiveReply(session), session.window, len(session.model.refused_pictures)
    try:
        with using_the_wait(session) as on_sent:
            listener = Listener(sent=on_sent, delta=live.show, retrying=live.start_over)
            reply = await session.model.ask(fitted.request, metered(session, fitted.size, listener))
    except BaseException:
        await live.break_off()
        if partial := live.so_far():
            session.journal.append(partial)
        raise
    endpoint, is_first = session.model.endpoint, not window.has_answered
    window.accepted(fitted.size, reply.usage.input)
    if is_first:
        session.nursery.start_soon(study_model, session)
    session.keys.record_check(endpoint.key, accepted=True)
    usage = usage_for(session, reply, fitted.size)
    window.used = usage.input + usage.output
    reply = msgspec.structs.replace(reply, usage=usage)
    # Anthropic and OpenAI parse their own models' calls, so what is left in the text is only text.
    is_parsed = is_at_vendor(endpoint) and endpoint.provider in ("anthropic", "openai")
    reply = tidied(reply, session.journal.history.call_ids, may_be_written=not is_parsed)
    try:
        session.journal.append(reply)
        await live.flush()
    finally:
        await live.break_off()
    await session.emit(Reply(reply.text))
    if count := len(session.model.refused_pictures) - refused:
        await session.emit(
            Notice(f"The server refused {counted(count, 'picture')}, which the model did not see.")
        )
    if doubt := window.take_doubt(fitted.size, usage.input):
        await session.emit(Notice(doubt))
    await publish_status(session)
    return reply
