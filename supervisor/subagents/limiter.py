"""How many helpers work at once."""

import trio

from ..agent.state import Session
from ..providers.endpoints import is_local
from ..providers.lookup import describe_model

_ON_A_HOSTED_MODEL = 3


async def seats_for(parent: Session, wanted: int = _ON_A_HOSTED_MODEL) -> trio.CapacityLimiter:
    """`wanted` counts where neither the user nor a local server sets a limit."""
    if parent.helper:
        return parent.helper.seat
    parent.crew.seats.total_tokens = await seats_wanted(parent, wanted)
    return parent.crew.seats


async def seats_wanted(session: Session, otherwise: int) -> int:
    return session.settings.max_parallel_helpers or await _slots(session) or otherwise


async def _slots(session: Session) -> int | None:
    """A local server queues what it has no slot for, until that times out."""
    endpoint, crew = session.model.endpoint, session.crew
    if not is_local(endpoint.provider, endpoint.base_url, endpoint.model):
        return None
    async with crew.looking:
        if endpoint.origin not in crew.slots:
            crew.slots[endpoint.origin] = (await describe_model(session.model)).slots or 1
    return crew.slots[endpoint.origin]
