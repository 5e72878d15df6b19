"""Save the chosen model in the user's settings."""

from ..providers.base import Endpoint
from ..providers.keys import KeyStore
from ..settings.files import edit_json
from ..settings.layers import address_from_environment, merge, user_layers
from ..settings.loader import Configuration
from ..settings.presets import PRESETS
from ..settings.schema import provider_at

_DERIVED = ("the saved session", "set-up")  # These layers repeat an address from elsewhere.
_FOR_ONE_RUN = ("the command line", *_DERIVED)


def remember(endpoint: Endpoint, configuration: Configuration, keys: KeyStore) -> str | None:
    """Gives a warning if the next start will not be as the user expects."""
    naming = [
        layer
        for layer in configuration.layers
        if layer.values.get("base_url", "").strip().rstrip("/") == endpoint.base_url
        and layer.source not in _DERIVED
    ]
    # Trusting one project must not send the work of all others to its server.
    if source := next((layer.source for layer in naming if layer.project), None):
        return f"The choice is not saved, since its address comes from {source}."
    if keys.belong_elsewhere(
        merge(user_layers(configuration.home, [])), endpoint.provider, endpoint.base_url
    ):
        return (
            f"The choice is not saved, since your api_key_command or headers would go to {endpoint.server} "
            "at the next start. Remove them from settings.json, or set provider and base_url there."
        )
    inherited = address_from_environment(endpoint.provider, configuration.layers)
    with edit_json(configuration.home / "settings.json") as values:
        addresses = dict(known) if isinstance(known := values.get("endpoints"), dict) else {}
        if isinstance(earlier := values.pop("base_url", None), str) and earlier:
            addresses[values.get("provider") or provider_at(earlier)] = earlier
        values.update(endpoint.as_settings())
        if endpoint.base_url == inherited and not naming:  # The variable may change, or go.
            del values["base_url"]
        elif endpoint.base_url == PRESETS[endpoint.provider].base_url and not inherited:
            del values["base_url"]  # So that a later release can move it.
            addresses.pop(endpoint.provider, None)
        else:
            addresses[endpoint.provider] = endpoint.base_url
        if addresses or "endpoints" in values:
            values["endpoints"] = addresses
    if keys.would_misdirect(endpoint.provider, endpoint.base_url):
        return f"Unset CUSTOM_API_KEY before the next start, or it will be sent to {endpoint.server}."
    return _override_warning(endpoint, configuration)


def _override_warning(endpoint: Endpoint, configuration: Configuration) -> str | None:
    for layer in configuration.layers[1:]:
        for name, value in endpoint.as_settings().items():
            if layer.source not in _FOR_ONE_RUN and layer.values.get(name, value) != value:
                return f"The choice is saved, but {layer.source} sets {name} and wins at the next start."
    return None
