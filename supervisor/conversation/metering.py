"""Sending a request so that every attempt at it is counted, and none is made past a budget."""

from msgspec.structs import replace

from ...protocol.conversation import Assistant, Usage
from ...protocol.events import Retrying
from ..agent.state import Session
from ..agent.system_prompt import record_model
from ..errors import UsageError
from ..journal.entries import Spent
from ..providers.base import ModelRequest
from ..providers.model import Listener
from .window import size_of


class BudgetSpentError(UsageError):
    pass


def require_budget(session: Session) -> None:
    if reason := session.ledger.spent_budget():
        raise BudgetSpentError(reason)


def metered(session: Session, size: int, listener: Listener) -> Listener:
    """For a request of this many bytes."""

    def cut(reported: Usage, chars: int) -> None:
        session.journal.append(Spent(_completed(session, reported, size, chars)))

    async def retrying(event: Retrying) -> None:
        require_budget(session)
        await listener.retrying(event)

    return replace(listener, cut=cut, retrying=retrying)


def usage_for(session: Session, reply: Assistant, size: int) -> Usage:
    return _completed(session, reply.usage, size, size_of(reply.parts) if reply.parts else 0)


async def side_request(session: Session, request: ModelRequest, size: int, listener: Listener) -> Assistant:
    """One whose reply is no part of the conversation."""
    require_budget(session)
    record_model(session)
    reply = await session.model.ask(request, metered(session, size, listener))
    session.journal.append(Spent(usage_for(session, reply, size)))
    return reply


def _completed(session: Session, reported: Usage, request_size: int, reply_size: int) -> Usage:
    """What the server has not counted is estimated, or it would seem to be free."""
    gauge = session.window.gauge
    return replace(
        reported,
        input=reported.input or gauge.tokens(request_size),
        output=reported.output or round(reply_size / gauge.bytes_per_token),
    )
