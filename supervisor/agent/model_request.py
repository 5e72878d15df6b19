"""One step's model request: made to fit, sent, and sent again smaller if the server finds it too large."""

import msgspec

from ...protocol.conversation import Assistant
from ...protocol.events import ModelAsked, Notice, Reply, Retrying
from ...protocol.text import counted
from ..context.budget import SizedRequest, fitted_request
from ..conversation.metering import BudgetSpentError, metered, require_budget, usage_for
from ..errors import UserError
from ..journal.entries import Restored
from ..providers.endpoints import is_at_vendor
from ..providers.errors import ModelError
from ..providers.model import StreamListener
from .prewarm import study_model, using_the_wait
from .reply_stream import LiveReply, tidied
from .state import Agent
from .system_prompt import current_prefix


async def ask_model(agent: Agent) -> Assistant | None:
    """None if making room, or an attempt that was cut, has spent the budget."""
    try:
        return await _ask_until_it_fits(agent)
    except BudgetSpentError:
        return None
    except UserError:
        if agent.journal.history.restorable:
            agent.journal.append(Restored())
            agent.conversation.window.set_used(None)
        raise


async def _ask_until_it_fits(agent: Agent) -> Assistant:
    conversation = agent.conversation
    prefix, refusal = await current_prefix(agent), ""
    while True:  # It ends: each overflow lowers the limit below its request, until nothing fits.
        fitted = await fitted_request(conversation, agent.executor.background, agent.hooks, prefix, refusal)
        require_budget(conversation)
        try:
            if reply := await _send(agent, fitted):
                return reply
            prefix, refusal = await current_prefix(agent), ""
        except ModelError as error:
            if error.kind == "key":
                agent.session.keys.record_check(conversation.model.endpoint.key, accepted=False)
            if error.kind != "overflow":
                raise
            conversation.window.overflowed(fitted.size, error.size, error.window)
            refusal = error.words


async def _send(agent: Agent, fitted: SizedRequest) -> Assistant | None:
    """None if the model has failed, and a fallback model has taken its place."""
    frontend = agent.frontend
    conversation = agent.conversation
    await frontend.emit(ModelAsked())
    live = LiveReply(frontend, agent.executor.nursery, agent.executor.checkpoints.settle)
    window = conversation.window
    refused = len(conversation.model.refused_images)
    try:
        with using_the_wait(agent) as on_sent:
            listener = StreamListener(sent=on_sent, delta=live.show, retrying=live.start_over)
            reply = await conversation.model.ask(fitted.request, metered(conversation, fitted.size, listener))
    except BaseException as error:
        await live.break_off()
        if isinstance(error, ModelError) and agent.settings.fallback_models:
            from .model_fallback import fall_back

            if await fall_back(agent, error):
                if live.so_far():
                    await live.start_over(Retrying("the reply broke off", 0))
                return None
        if partial := live.so_far():
            agent.journal.append(partial)
        raise
    endpoint, is_first = conversation.model.endpoint, not window.has_answered
    window.accepted(fitted.size, reply.usage.input)
    if is_first:
        agent.executor.nursery.start_soon(study_model, conversation)
    agent.session.keys.record_check(endpoint.key, accepted=True)
    usage = usage_for(conversation, reply, fitted.size)
    window.set_used(usage.input + usage.output)
    reply = msgspec.structs.replace(reply, usage=usage)
    # Anthropic and OpenAI parse their models' calls, at a cloud too, so what is left is only text.
    is_parsed = is_at_vendor(endpoint) and conversation.model.wire_name != "chat"
    reply = tidied(reply, agent.journal.history.call_ids, may_be_written=not is_parsed)
    try:
        agent.journal.append(reply)
        await live.flush()
    finally:
        await live.break_off()
    await frontend.emit(Reply(reply.text))
    if count := len(conversation.model.refused_images) - refused:
        await frontend.emit(
            Notice(f"The server refused {counted(count, 'picture')}, which the model did not see.")
        )
    if doubt := window.take_doubt(fitted.size, usage.input):
        await frontend.emit(Notice(doubt))
    await frontend.publish_status()
    return reply
