"""Changing the model or the key of an open session."""

from msgspec.structs import replace

from ...protocol.events import Notice
from ...protocol.interaction import Info
from ..agent.prewarm import study_model
from ..agent.state import Session
from ..conversation.window import ContextWindow
from ..errors import UsageError, did_you_mean
from ..journal.entries import ModelChosen
from ..providers.base import Endpoint
from ..providers.endpoints import (
    address_of,
    checked_url,
    connect,
    endpoint_at,
    is_listed,
    models_at,
    require_key,
    with_model,
)
from ..providers.errors import LACKS_A_LIST, ModelError
from ..settings.layers import address_from_environment, merge, user_layers
from ..settings.presets import PRESETS
from ..settings.schema import provider_at
from ..setup.dialog import Dialog, DismissedError
from ..setup.save import remember
from ..setup.wizard import Chooser, log_in
from .agents import end_team


async def switch_model(session: Session, place: str, name: str) -> None:
    """`place` is a provider or an address. What is left out is asked for, or else stays as it is."""
    is_attended = session.attendance == "present"
    if not (place or name or is_attended):
        await session.emit(Info(_in_use(session)))
        return
    chooser = _chooser(session)
    try:
        if not (place or name):
            endpoint = await chooser.choose()
        elif is_attended:
            endpoint = await chooser.complete(_named(session, place, name))
        else:
            endpoint = require_key(_named(session, place, name))
            endpoint = replace(endpoint, model=name or PRESETS[endpoint.provider].default_model)
            endpoint = await with_model(endpoint, session.settings, session.emit)
    except DismissedError:
        await session.emit(Info(_in_use(session)))
        return
    caveat = await _doubt_about(endpoint, session) if endpoint.model == name else None
    await session.ledger.require_price(ModelChosen.of(endpoint))
    earlier = session.model.endpoint
    endpoints = session.settings.endpoints | {earlier.provider: earlier.base_url}
    if not caveat and endpoint.base_url == earlier.base_url and _is_for_one_run(endpoint, session):
        caveat = f"The choice is not saved, since {endpoint.server} was named for this run only."
    caveat = caveat or remember(endpoint, session.configuration, session.keys)
    session.settings = replace(session.settings, endpoints=endpoints)
    await _use(session, endpoint)
    await session.emit(Info(_in_use(session)))
    if caveat:
        await session.emit(Notice(caveat))


async def replace_key(session: Session) -> None:
    if session.attendance != "present":
        raise UsageError("/login needs someone to type the key. `bosun login` also reads one from a pipe.")
    chooser = _chooser(session)
    try:
        endpoint = await log_in(chooser.settings, session.keys, chooser.dialog)
    except DismissedError:
        await session.emit(Info("The key stays as it was."))
    else:
        await _use(session, endpoint)


def _chooser(session: Session) -> Chooser:
    return Chooser(session.settings, session.keys, Dialog(session.emit, session.asker.ask))


def _named(session: Session, place: str, name: str) -> Endpoint:
    if not place:
        return replace(session.model.endpoint, model=name)
    if place in PRESETS:
        return endpoint_at(place, address_of(place, session.settings), name, session.keys)
    return endpoint_at(provider_at(place), checked_url(place), name, session.keys)


async def _doubt_about(endpoint: Endpoint, session: Session) -> str | None:
    """A list need not be whole, so a name that it lacks is tried. But a slip must not outlive the session."""
    try:
        names = await models_at(endpoint, session.settings)
    except ModelError as error:
        if error.kind not in LACKS_A_LIST:
            raise
        return None
    if is_listed(endpoint.model, names):
        return None
    hint = did_you_mean(endpoint.model, [*names, *PRESETS])
    return f"{endpoint.server} does not list {endpoint.model}, so it is used for this session only.{hint}"


def _is_for_one_run(endpoint: Endpoint, session: Session) -> bool:
    saved = address_of(endpoint.provider, merge(user_layers(session.home, [])))
    inherited = address_from_environment(endpoint.provider, session.configuration.layers)
    return endpoint.base_url not in (saved, inherited)


async def _use(session: Session, endpoint: Endpoint) -> None:
    if endpoint != session.model.endpoint:
        await end_team(session, "the model was switched")
    earlier, session.model = session.model, connect(endpoint, session.settings)
    session.settings = replace(session.settings, **endpoint.as_settings())
    if endpoint.origin != earlier.endpoint.origin:
        used, session.window = session.window.used, ContextWindow(endpoint, session.settings)
        session.window.used = used
        session.nursery.start_soon(study_model, session)
    session.window.forget_overflow()
    await earlier.aclose()


def _in_use(session: Session) -> str:
    return f"The model is {session.model.endpoint.model} at {session.model.endpoint.server}."
