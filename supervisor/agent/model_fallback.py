"""Falling back to another model when the one in use is not available."""

from contextlib import aclosing

import trio
from msgspec.structs import replace

from ...protocol.events import Notice
from ..errors import UserError
from ..journal.entries import ModelChosen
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
    conversation = agent.conversation
    failed = conversation.model.endpoint
    while error.kind in _UNAVAILABLE and (entry := conversation.take_fallback()):
        try:
            endpoint = _endpoint_of(entry, agent)
            await conversation.ledger.require_price(ModelChosen.of(endpoint))
        except UserError as fault:
            await agent.frontend.emit(Notice(f"Skipped {entry} in fallback_models. {fault}"))
            continue
        if endpoint.origin != failed.origin:
            agent.executor.nursery.start_soon(_close_in_the_end, conversation.fall_back_to(endpoint))
            reason = error.words.strip()[:160] or str(error)
            await agent.frontend.emit(
                Notice(
                    f"{failed.model} is not available, so this turn goes on with {endpoint.model}. {reason}"
                )
            )
            return True
    return False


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
