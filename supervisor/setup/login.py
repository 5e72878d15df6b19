"""Replacing a key. The old one stays until the model has answered to the new."""

from msgspec.structs import replace

from ..errors import UsageError
from ..providers.base import Endpoint
from ..providers.endpoints import address_of, configured_provider, with_model
from ..providers.keys import KeyStore
from ..providers.presets import PRESETS
from ..settings.schema import Settings
from .choosing import Chooser
from .dialog import Dialog
from .key_question import ask_for_key, why_not_a_key


async def log_in(settings: Settings, keys: KeyStore, dialog: Dialog) -> Endpoint:
    chooser = Chooser(settings, keys, dialog, must_answer=True, must_save=True)
    endpoint = _configured(settings, keys) or await chooser.pick_place()
    return await chooser.prove(await ask_for_key(endpoint, dialog))


async def log_in_with(key: str, settings: Settings, keys: KeyStore, dialog: Dialog) -> None:
    """Asks nothing."""
    if not (endpoint := _configured(settings, keys)):
        raise UsageError("Say whose key it is, as in: bosun login --provider anthropic")
    if fault := why_not_a_key(key):
        raise UsageError(fault)
    endpoint = await with_model(replace(endpoint, key=key), settings, dialog.emit)
    await Chooser(settings, keys, dialog, must_save=True).vouch(endpoint)


def _configured(settings: Settings, keys: KeyStore) -> Endpoint | None:
    """Without its present key, which may be unfit to send."""
    if not (provider := configured_provider(settings)):
        return None
    base_url = address_of(provider, settings)
    keys.start_on(provider, base_url)
    preset = PRESETS[provider]
    return Endpoint(provider, settings.model or preset.default_model, base_url, preset.key_variable)
