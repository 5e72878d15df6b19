"""Saving the choice of a model in the user's own settings."""

from collections.abc import Iterable

from ..providers.base import Endpoint
from ..providers.presets import PRESETS
from ..settings.layers import Layer
from ..settings.loading import Configuration
from ..settings.saving import editing
from ..settings.schema import provider_at

_FOR_ONE_RUN = ("the command line", "the saved session", "set-up")


def as_settings(endpoint: Endpoint) -> dict[str, str]:
    return {"provider": endpoint.provider, "model": endpoint.model, "base_url": endpoint.base_url}


def remember(endpoint: Endpoint, configuration: Configuration) -> dict[str, str]:
    """Gives each provider's last address, as now saved."""
    with editing(configuration.home / "settings.json") as values:
        addresses = dict(known) if isinstance(known := values.get("endpoints"), dict) else {}
        if isinstance(earlier := values.pop("base_url", None), str) and earlier:
            addresses[values.get("provider") or provider_at(earlier)] = earlier
        values.update(as_settings(endpoint))
        addresses[endpoint.provider] = endpoint.base_url
        if endpoint.base_url == PRESETS[endpoint.provider].base_url:  # So that a later release can move it.
            del values["base_url"], addresses[endpoint.provider]
        if addresses or "endpoints" in values:
            values["endpoints"] = addresses
    return addresses


def who_overrules(saved: dict[str, str], configuration: Configuration) -> str | None:
    """A warning, if the next start will not use what was saved."""
    for layer in _lasting(configuration.layers[1:]):
        if name := next((key for key, value in saved.items() if layer.values.get(key, value) != value), None):
            return f"{layer.source} sets {name}, and wins over this at the next start."
    return None


def _lasting(layers: Iterable[Layer]) -> Iterable[Layer]:
    return (layer for layer in layers if layer.source not in _FOR_ONE_RUN)
