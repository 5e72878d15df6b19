"""Choose a provider, save its API key, and list the providers: `bosun init`, `login` and `providers`."""

from typing import BinaryIO

import msgspec
import trio

from ..providers.endpoints import configured_provider
from ..settings.hosts import without_password
from ..settings.presets import PRESETS
from ..settings.schema import provider_at
from ..setup.discovery import discover_providers
from ..setup.first_run import set_up
from ..setup.key_prompt import MAX_KEY_CHARS
from ..setup.wizard import log_in, log_in_with
from .context import AdminContext


class ProviderStatus(msgspec.Struct, frozen=True):
    name: str
    label: str
    base_url: str
    state: str
    models: tuple[str, ...]
    is_ready: bool
    is_in_use: bool


async def choose_provider(context: AdminContext) -> None:
    _infer_provider(context)
    configuration, is_named = await context.configuration(), "provider" in context.request.overrides
    env = context.environment(configuration)
    await set_up(
        configuration, context.keys, context.dialog, env, context.processes, starts_over=not is_named
    )


async def save_api_key(context: AdminContext, pipe: BinaryIO | None) -> None:
    """Without a pipe to read it from, the user is asked."""
    _infer_provider(context)
    settings = (await context.configuration()).settings
    if pipe is None:
        await log_in(settings, context.keys, context.dialog)
    else:
        piped = await trio.to_thread.run_sync(pipe.read, 2 * MAX_KEY_CHARS, abandon_on_cancel=True)
        await log_in_with(
            piped.decode("utf-8-sig", "replace").strip(), settings, context.keys, context.dialog
        )


async def list_providers(context: AdminContext) -> list[ProviderStatus]:
    settings = (await context.configuration()).settings
    found, in_use = await discover_providers(settings, context.keys), configured_provider(settings)
    return [
        ProviderStatus(
            one.provider,
            PRESETS[one.provider].label,
            without_password(one.base_url),
            one.state,
            one.models,
            one.is_ready,
            one.provider == in_use,
        )
        for one in found
    ]


def provider_for(name: str, base_url: str | None) -> str | None:
    """For a name from another program. A gateway in front of a cloud is taken to be OpenAI-compatible."""
    preset = PRESETS.get(name)
    if preset and not (preset.is_cloud and base_url and not preset.is_own_address(base_url)):
        return name
    return "custom" if base_url else None


def provider_variables(provider: str) -> tuple[str, tuple[str, ...]]:
    """The environment variable for its API key, and all those that say how to reach it."""
    preset = PRESETS[provider]
    with_project = ("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_BASE_URL") if provider == "vertex" else ()
    addresses = (*preset.address_variables, *with_project) if preset.is_cloud else ()
    names = (preset.key_variable, *preset.key_variables, preset.headers_variable, *addresses)
    return preset.key_variable, tuple(filter(None, names))


def _infer_provider(context: AdminContext) -> None:
    """A new address without --provider is a new server, and must not inherit the saved provider's key."""
    given = context.request.overrides
    if "base_url" in given and "provider" not in given:
        given["provider"] = provider_at(given["base_url"])
