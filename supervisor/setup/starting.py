"""The model that a session starts on."""

from collections.abc import Mapping

import msgspec

from ..link import Link
from ..processes.table import ProcessTable
from ..providers.base import Endpoint
from ..providers.endpoints import NotSetUpError, choose_endpoint, require_key, with_model
from ..providers.keys import KeyStore
from ..sessions.entries import ModelChosen
from ..settings.layers import Layer
from ..settings.loading import Configuration
from .dialog import Dialog


def with_model_of(last: ModelChosen | None, configuration: Configuration) -> Configuration:
    """A session that was started with flags alone goes on with the same model."""
    settings = configuration.settings
    if last is None or settings.provider or settings.base_url:
        return configuration
    values = msgspec.structs.asdict(last) | {"model": settings.model or last.model}
    return configuration.under(Layer("the saved session", values))


async def settle_model(
    configuration: Configuration,
    keys: KeyStore,
    person: Link | None,
    env: Mapping[str, str],
    processes: ProcessTable,
) -> tuple[Configuration, Endpoint]:
    """A person who is there is asked for what is missing, and is never given a provider by a stray key."""
    settings = configuration.settings
    if not person or settings.provider or settings.base_url or settings.model:
        try:
            return configuration, await with_model(require_key(choose_endpoint(settings, keys)), settings)
        except NotSetUpError:
            if not person:
                raise
    from .first_time import set_up

    dialog, starts_over = Dialog(person.emit, person.asker.ask), False
    while True:
        with person.stoppable():
            return await set_up(configuration, keys, dialog, env, processes, starts_over=starts_over)
        starts_over = True
