"""The limit on how many subagents run at once."""

import trio

from ..agent.state import Agent
from ..providers.endpoints import is_local
from ..providers.lookup import describe_model
from .registry import subagents_of

_ON_A_HOSTED_MODEL = 3


async def limiter_for(parent: Agent, wanted: int = _ON_A_HOSTED_MODEL) -> trio.CapacityLimiter:
    """`wanted` counts where neither the user nor a local server sets a limit."""
    registry = subagents_of(parent)
    if parent.parent:
        return registry.running[parent.name].limiter
    registry.limiter.total_tokens = await parallel_limit(parent, wanted)
    return registry.limiter


async def parallel_limit(agent: Agent, otherwise: int) -> int:
    return agent.settings.max_parallel_helpers or await _slots(agent) or otherwise


async def _slots(agent: Agent) -> int | None:
    """A local server queues what it has no slot for, until that times out."""
    endpoint, registry = agent.conversation.model.endpoint, subagents_of(agent)
    if not is_local(endpoint):
        return None
    async with registry.looking:
        if endpoint.origin not in registry.slots:
            registry.slots[endpoint.origin] = (await describe_model(agent.conversation.model)).slots or 1
    return registry.slots[endpoint.origin]
