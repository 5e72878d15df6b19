"""Falling back to another model when the one in use is not available."""

from contextlib import aclosing

import trio
from msgspec.structs import replace

from ...protocol.events import Notice
from ..errors import UserError
from ..providers.base import Endpoint
from ..providers.endpoints import address_of, endpoint_at, require_key
from ..providers.errors import ErrorKind, ModelError
from ..providers.model import Model
from ..settings.presets import PRESETS
from .state import Agent

# Any other fault is the request's or the set-up's, and another model would only hide it.
_UNAVAILABLE: tuple[ErrorKind, ...] = (
    "busy",
    "loading",
    "cut",
    "silent",
    "unreachable",
    "not_found",
    "quota",
)


async def fall_back(agent: Agent, error: ModelError) -> bool:
    """Whether the conversation has another model now."""
    if error.kind not in _UNAVAILABLE:
        return False
    conversation = agent.conversation
    failed = conversation.model.endpoint
    if error.kind == "busy":
        was_hurried = conversation.model.max_retries != agent.settings.max_retries
        conversation.left_early = (conversation.left_early or failed) if was_hurried else None
    if endpoint := await _next_usable(agent, failed):
        news = f"{failed.model} is not available, so this turn goes on with {endpoint.model}."
    elif endpoint := conversation.left_early:  # A useless list must not make a run give up sooner.
        conversation.left_early = None
        news = f"No fallback model is available, so this turn waits for {endpoint.model}."
    else:
        return False
    agent.executor.nursery.start_soon(_close_in_the_end, conversation.fall_back_to(endpoint))
    await agent.frontend.emit(Notice(f"{news} {error.words.strip()[:160] or error}"))
    return True


async def _next_usable(agent: Agent, failed: Endpoint) -> Endpoint | None:
    while entry := agent.conversation.take_fallback():
        try:
            endpoint = _endpoint_of(entry, agent)
            await agent.conversation.ledger.require_price(endpoint)
        except UserError as fault:
            await agent.frontend.emit(Notice(f"Skipped {entry} in fallback_models. {fault}"))
            continue
        if endpoint.origin != failed.origin:
            return endpoint
    return None


def _endpoint_of(entry: str, agent: Agent) -> Endpoint:
    """An entry is a model, or a provider and a model."""
    own = agent.conversation.own_model.endpoint
    provider, _, name = entry.strip().rpartition(" ")
    if provider.strip() not in PRESETS:
        return replace(own, model=entry.strip())
    provider = provider.strip()
    return require_key(endpoint_at(provider, address_of(provider, agent.settings), name, agent.session.keys))


async def _close_in_the_end(model: Model) -> None:
    async with aclosing(model):
        await trio.sleep_forever()
