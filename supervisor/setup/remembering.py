"""Saving the choice of a model in the user's own settings."""

from ..providers.base import Endpoint
from ..providers.keys import KeyStore
from ..providers.presets import PRESETS
from ..settings.loading import Configuration
from ..settings.saving import editing
from ..settings.schema import provider_at

_FOR_ONE_RUN = ("the command line", "the saved session", "set-up")


def remember(endpoint: Endpoint, configuration: Configuration, keys: KeyStore) -> str | None:
    """Gives a warning if the next start will not be as the person expects."""
    for layer in configuration.layers:
        # Trusting one project must not send the work of all others to its server.
        if layer.project and layer.values.get("base_url", "").strip().rstrip("/") == endpoint.base_url:
            return f"The choice is not saved, since its address comes from {layer.source}."
    with editing(configuration.home / "settings.json") as values:
        addresses = dict(known) if isinstance(known := values.get("endpoints"), dict) else {}
        if isinstance(earlier := values.pop("base_url", None), str) and earlier:
            addresses[values.get("provider") or provider_at(earlier)] = earlier
        values.update(endpoint.as_settings())
        addresses[endpoint.provider] = endpoint.base_url
        if endpoint.base_url == PRESETS[endpoint.provider].base_url:  # So that a later release can move it.
            del values["base_url"], addresses[endpoint.provider]
        if addresses or "endpoints" in values:
            values["endpoints"] = addresses
    if keys.would_misdirect(endpoint.provider, endpoint.base_url):
        return f"Unset CUSTOM_API_KEY before the next start, or it will be sent to {endpoint.server}."
    return _who_overrules(endpoint, configuration)


def _who_overrules(endpoint: Endpoint, configuration: Configuration) -> str | None:
    for layer in configuration.layers[1:]:
        for name, value in endpoint.as_settings().items():
            if layer.source not in _FOR_ONE_RUN and layer.values.get(name, value) != value:
                return f"The choice is saved, but {layer.source} sets {name} and wins at the next start."
    return None
