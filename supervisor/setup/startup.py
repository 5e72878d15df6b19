"""Choose the model that a session starts on."""

import contextlib
from collections.abc import Mapping

import msgspec

from ...protocol.requests import Open
from ..errors import UserError
from ..frontend import Frontend
from ..journal.entries import ModelChosen
from ..processes.table import ProcessTable
from ..providers.base import Endpoint
from ..providers.endpoints import (
    NotSetUpError,
    address_of,
    choose_endpoint,
    provider_for_run,
    require_key,
    with_model,
)
from ..providers.keys import KeyStore
from ..settings.layers import COMMAND_LINE, Layer, address_from_environment, merge
from ..settings.loader import Configuration
from .dialog import Dialog

_SAVED = "the saved session"
_PLACE = {"provider", "base_url"}


def with_model_of(last: ModelChosen | None, configuration: Configuration, request: Open) -> Configuration:
    """A session goes on with its model if it was started with flags alone, or was switched and crashed."""
    settings, status = configuration.settings, request.last_status
    if last and status and status.model == last.model != settings.model:
        return configuration.under(Layer(_SAVED, msgspec.structs.asdict(last)))
    if last is None or settings.provider or settings.base_url:
        return configuration
    values = msgspec.structs.asdict(last) | {"model": settings.model or last.model}
    if address_from_environment(last.provider, configuration.layers):
        del values["base_url"]  # The key in today's environment belongs with today's address.
    return configuration.under(Layer(_SAVED, values))


def prepare_keys(configuration: Configuration, keys: KeyStore) -> None:
    """A flag may name a server that the key command and the headers are not for."""
    settings, layers = configuration.settings, configuration.layers
    keys.use_layers(layers)
    keys.distrust([configuration.folder, *settings.sandbox_write])
    flags = [one for one in layers if one.source == COMMAND_LINE and one.values.keys() & _PLACE]
    if flags and (settings.api_key_command or settings.headers):
        own = merge(layer for layer in layers if layer not in flags)
        with contextlib.suppress(UserError):  # This run has no use for that server.
            if provider := provider_for_run(own, keys):
                keys.assign(own, provider, address_of(provider, own))


def _start_on_own_server(configuration: Configuration, keys: KeyStore) -> None:
    """A resumed session may have been switched to a server that the key command and headers are not for."""
    if configuration.layers[-1].source == _SAVED:
        own = merge(configuration.layers[:-1])
        if own.api_key_command or own.headers:
            choose_endpoint(own, keys)


async def settle_model(
    configuration: Configuration,
    keys: KeyStore,
    link: Frontend,
    env: Mapping[str, str],
    processes: ProcessTable,
    *,
    may_ask: bool,
) -> tuple[Configuration, Endpoint]:
    """A user who is there is asked for what is missing, and is never given a provider by a stray key."""
    settings, starts_over = configuration.settings, False
    _start_on_own_server(configuration, keys)
    is_chosen = settings.provider or settings.base_url or settings.model
    if not may_ask or is_chosen or settings.api_key_command or settings.headers:
        with link.waits.enter(), contextlib.suppress(*([NotSetUpError] if may_ask else [])):
            endpoint = require_key(choose_endpoint(settings, keys))
            return configuration, await with_model(endpoint, settings, link.emit)
        if not may_ask:
            raise UserError("Stopped while waiting for the server.")
    from .first_run import set_up

    dialog = Dialog(link.emit, link.asker.ask)
    while True:
        with link.waits.enter():
            return await set_up(configuration, keys, dialog, env, processes, starts_over=starts_over)
        starts_over = True
