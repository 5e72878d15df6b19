"""Changing the model or the key of an open session."""

from msgspec.structs import replace

from ...protocol.events import Notice
from ...protocol.interaction import Info
from ..agent.prewarm import study_model
from ..agent.state import Agent
from ..conversation.state import Conversation
from ..errors import UsageError, did_you_mean
from ..providers.base import Endpoint
from ..providers.endpoints import (
    address_of,
    checked_url,
    endpoint_at,
    is_listed,
    models_at,
    require_key,
    with_model,
)
from ..providers.errors import NO_MODEL_LIST, ModelError
from ..settings.config import Config
from ..settings.layers import address_from_environment, merge, user_layers
from ..settings.presets import PRESETS, default_model
from ..settings.schema import Settings, provider_at
from ..setup.dialog import Dialog, DismissedError
from ..setup.save import remember
from ..setup.wizard import Chooser, log_in
from .team import end_team


async def switch_model(agent: Agent, place: str, name: str) -> None:
    """`place` is a provider or an address. What is left out is asked for, or else stays as it is."""
    frontend = agent.frontend
    conversation = agent.conversation
    is_attended = frontend.attendance == "present"
    if not (place or name or is_attended):
        await frontend.emit(Info(_in_use(conversation)))
        return
    chooser = _chooser(agent)
    try:
        if not (place or name):
            endpoint = await chooser.choose()
        elif is_attended:
            endpoint = await chooser.complete(_named(agent, place, name))
        else:
            endpoint = require_key(_named(agent, place, name))
            endpoint = replace(endpoint, model=name or default_model(endpoint.provider, endpoint.base_url))
            endpoint = await with_model(endpoint, agent.settings, frontend.emit)
    except DismissedError:
        await frontend.emit(Info(_in_use(conversation)))
        return
    caveat = await _doubt_about(endpoint, agent.settings) if endpoint.model == name else None
    await conversation.ledger.require_price(endpoint)
    earlier = conversation.model.endpoint
    endpoints = agent.settings.endpoints | {earlier.provider: earlier.base_url}
    if not caveat and endpoint.base_url == earlier.base_url and _is_for_one_run(endpoint, agent.config):
        caveat = f"The choice is not saved, since {endpoint.server} was named for this run only."
    caveat = caveat or remember(endpoint, agent.config.files, agent.session.keys)
    agent.config.change(endpoints=endpoints)
    await use_endpoint(agent, endpoint)
    await frontend.emit(Info(_in_use(conversation)))
    if caveat:
        await frontend.emit(Notice(caveat))


async def replace_key(agent: Agent) -> None:
    if agent.frontend.attendance != "present":
        raise UsageError("/login needs someone to type the key. `bosun login` also reads one from a pipe.")
    chooser = _chooser(agent)
    try:
        endpoint = await log_in(chooser.settings, agent.session.keys, chooser.dialog)
    except DismissedError:
        await agent.frontend.emit(Info("The key stays as it was."))
    else:
        await use_endpoint(agent, endpoint)


def _chooser(agent: Agent) -> Chooser:
    return Chooser(agent.settings, agent.session.keys, Dialog(agent.frontend.emit, agent.frontend.ask))


def _named(agent: Agent, place: str, name: str) -> Endpoint:
    if not place:
        return replace(agent.conversation.model.endpoint, model=name)
    if place in PRESETS:
        return endpoint_at(place, address_of(place, agent.settings), name, agent.session.keys)
    return endpoint_at(provider_at(place), checked_url(place), name, agent.session.keys)


async def _doubt_about(endpoint: Endpoint, settings: Settings) -> str | None:
    """A list need not be whole, so a name that it lacks is tried. But a slip must not outlive the session."""
    try:
        names = await models_at(endpoint, settings)
    except ModelError as error:
        if error.kind not in NO_MODEL_LIST:
            raise
        return None
    if is_listed(endpoint.model, names):
        return None
    hint = did_you_mean(endpoint.model, [*names, *PRESETS])
    return f"{endpoint.server} does not list {endpoint.model}, so it is used for this session only.{hint}"


def _is_for_one_run(endpoint: Endpoint, config: Config) -> bool:
    saved = address_of(endpoint.provider, merge(user_layers(config.home, [])))
    inherited = address_from_environment(endpoint.provider, config.files.layers)
    return endpoint.base_url not in (saved, inherited)


async def use_endpoint(agent: Agent, endpoint: Endpoint) -> None:
    conversation = agent.conversation
    if endpoint != conversation.model.endpoint:
        await end_team(agent, "the model was switched")
    is_another = endpoint.origin != conversation.model.endpoint.origin
    await conversation.switch_model(endpoint)
    if is_another:
        agent.executor.nursery.start_soon(study_model, conversation)


def _in_use(conversation: Conversation) -> str:
    endpoint = conversation.model.endpoint
    return f"The model is {endpoint.model} at {endpoint.server}."
