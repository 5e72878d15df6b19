"""Metering model requests: every attempt is counted, and none is made past a budget."""

from msgspec.structs import replace

from ...protocol.conversation import Assistant, Text, Usage, User
from ...protocol.events import Retrying
from ..errors import UsageError
from ..journal.entries import Spent
from ..providers.base import ModelParams, ModelRequest
from ..providers.model import StreamListener
from .state import Conversation
from .window import size_of


class BudgetSpentError(UsageError):
    pass


def require_budget(conversation: Conversation) -> None:
    if reason := conversation.ledger.spent_budget():
        raise BudgetSpentError(reason)


def metered(conversation: Conversation, size: int, listener: StreamListener) -> StreamListener:
    """For a request of this many bytes."""

    def cut(reported: Usage, chars: int) -> None:
        conversation.journal.append(Spent(_completed(conversation, reported, size, chars)))

    async def retrying(event: Retrying) -> None:
        require_budget(conversation)
        await listener.retrying(event)

    return replace(listener, cut=cut, retrying=retrying)


def usage_for(conversation: Conversation, reply: Assistant, size: int) -> Usage:
    return _completed(conversation, reply.usage, size, size_of(reply.parts) if reply.parts else 0)


async def side_request(
    conversation: Conversation, request: ModelRequest, size: int, listener: StreamListener
) -> Assistant:
    """One whose reply is no part of the conversation."""
    require_budget(conversation)
    conversation.record_model()
    reply = await conversation.model.ask(request, metered(conversation, size, listener))
    conversation.journal.append(Spent(usage_for(conversation, reply, size)))
    return reply


def _completed(conversation: Conversation, reported: Usage, request_size: int, reply_size: int) -> Usage:
    """What the server has not counted is estimated, or it would seem to be free."""
    estimator = conversation.window.estimator
    return replace(
        reported,
        input=reported.input or estimator.tokens(request_size),
        output=reported.output or round(reply_size / estimator.bytes_per_token),
    )


async def one_off_request(
    conversation: Conversation, system: str, prompt: str, tuning: ModelParams
) -> Assistant:
    """A single prompt with a system prompt of its own, and no tools."""
    tuning = replace(tuning, window=conversation.window.ordered)
    request = ModelRequest(system, (), [User((Text(prompt),))], tuning)
    return await side_request(
        conversation, request, size_of(request), StreamListener(retrying=conversation.frontend.emit)
    )
