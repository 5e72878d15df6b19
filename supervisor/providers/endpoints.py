"""Choosing an endpoint from the settings, and connecting to it."""

import re
from contextlib import aclosing
from urllib.parse import urlsplit

import httpx
import msgspec

from ...protocol.system.network import is_loopback
from ..errors import UsageError, UserError, did_you_mean
from ..settings.presets import PRESETS, default_model
from ..settings.schema import Settings, provider_at
from .base import Endpoint
from .http import can_carry_key
from .keys import KeyStore
from .model import Model, OnRetry, open_model
from .retries import FEW_RETRIES

VENDORS = [name for name, preset in PRESETS.items() if not preset.is_local and name != "custom"]

_CLOSED = re.compile(r"claude|gemini|grok|gpt-\d|(^|/)o\d", re.IGNORECASE)
_NO_PROVIDER = """\
No model is set up. Run `bosun init` to choose one. Or, for a single run:
  a hosted model  set ANTHROPIC_API_KEY, OPENAI_API_KEY or another API key that `bosun providers` lists
  Ollama          bosun run --provider ollama "<task>"
  another server  bosun run --provider custom --base-url http://localhost:8080/v1 "<task>"
`bosun demo` needs no model."""
_NO_OWNER = "api_key_command and headers need a server to go to. Set provider or base_url beside them."


class NotSetUpError(UserError):
    """A user who is present can be asked for what is missing."""


def choose_endpoint(settings: Settings, keys: KeyStore) -> Endpoint:
    """The endpoint that a run starts on. Its key and its model may still be missing."""
    if not (provider := provider_for_run(settings, keys)):
        is_unused = settings.api_key_command or settings.headers
        raise NotSetUpError(_NO_OWNER if is_unused else _NO_PROVIDER)
    base_url = address_of(provider, settings)
    keys.start_on(provider, base_url, settings)
    return endpoint_at(provider, base_url, settings.model or default_model(provider, base_url), keys)


def provider_for_run(settings: Settings, keys: KeyStore) -> str | None:
    """The one that the settings name, or else the environment."""

    def is_set_up(name: str) -> bool:
        base_url = settings.endpoints.get(name) or PRESETS[name].base_url
        # AWS_REGION gives Bedrock an address on many machines that have never used it.
        has_gateway = name in settings.endpoints and name != "bedrock"
        if settings.api_key_command or settings.headers:  # A stray key must not decide where these go.
            return has_gateway
        return bool(base_url and (keys.find(name, base_url) or (name == "vertex" and has_gateway)))

    return configured_provider(settings) or keys.chosen_cloud or next(filter(is_set_up, VENDORS), None)


def endpoint_at(provider: str, base_url: str, model: str, keys: KeyStore) -> Endpoint:
    command = keys.command(provider, base_url)
    key = None if command else keys.find(provider, base_url)
    headers, has_secret = keys.headers(provider, base_url)
    if key and not (key.value.isascii() and key.value.isprintable()):
        raise UserError(f"{key.source} holds characters that no key has. Copy the key again.")
    source = key.source if key else command.name if command else "a header" if has_secret else None
    if source and not can_carry_key(base_url):
        raise UserError(f"{insecure_url_message(base_url)} Or remove the key: it is in {source}.")
    return Endpoint(
        provider,
        model,
        base_url,
        PRESETS[provider].key_variable,
        key and key.value,
        is_token=bool(key and key.is_token),
        key_command=command,
        headers=tuple(headers.items()),
    )


def configured_provider(settings: Settings) -> str | None:
    return settings.provider or (provider_at(settings.base_url) if settings.base_url else None)


def address_of(provider: str, settings: Settings) -> str:
    _check_provider(provider)
    if settings.base_url and provider == configured_provider(settings):
        return checked_url(settings.base_url)
    for name in settings.endpoints:
        _check_provider(name)
    preset = PRESETS[provider]
    if not (url := settings.endpoints.get(provider) or preset.base_url):
        variables = " or ".join(preset.address_variables)
        raise NotSetUpError(f"{preset.label} needs an address. Set {variables}, or base_url.")
    return checked_url(url, " or ".join((*preset.address_variables, f"endpoints.{provider}")))


def is_at_vendor(endpoint: Endpoint) -> bool:
    """At another address, a vendor's protocol may be spoken by any server."""
    return endpoint.provider in VENDORS and PRESETS[endpoint.provider].is_own_address(endpoint.base_url)


def lacks_key(endpoint: Endpoint) -> bool:
    in_header = any(name in ("authorization", "x-api-key", "api-key") for name, _ in endpoint.headers)
    return is_at_vendor(endpoint) and not (endpoint.has_key or in_header)


def require_key(endpoint: Endpoint) -> Endpoint:
    if lacks_key(endpoint):
        raise NotSetUpError(
            f"{PRESETS[endpoint.provider].label} needs an API key. Set {endpoint.key_variable}, or run "
            f"`bosun login --provider {endpoint.provider}`."
        )
    return endpoint


def is_local(endpoint: Endpoint) -> bool:
    """Whether the model may be running on the user's own machines.

    An address on localhost can be a gateway: then it has a closed model, or needs a key command or headers.
    """
    if endpoint.model.endswith((":cloud", "-cloud")) or endpoint.server == "ollama.com":
        return False  # Ollama passes these on to its cloud.
    is_gateway = endpoint.key_command or endpoint.headers or _CLOSED.search(endpoint.model)
    is_own = endpoint.provider == "custom" and is_loopback(endpoint.base_url) and not is_gateway
    return PRESETS[endpoint.provider].is_local or is_own


def insecure_url_message(base_url: str) -> str:
    return (
        f"A key is sent only over HTTPS or to this machine, and {base_url} is neither. Use an https "
        "address, or a tunnel (ssh -L) and an address on localhost."
    )


def connect(endpoint: Endpoint, settings: Settings) -> Model:
    has_another = settings.max_retries is None and settings.fallback_models
    return open_model(
        endpoint,
        first_byte_s=settings.first_byte_timeout_secs,
        idle_s=settings.idle_timeout_secs,
        max_retries=FEW_RETRIES if has_another else settings.max_retries,
    )


async def models_at(endpoint: Endpoint, settings: Settings, retrying: OnRetry | None = None) -> list[str]:
    from .lookup import list_models

    async with aclosing(connect(endpoint, settings)) as model:
        return [info.name for info in await list_models(model, retrying)]


async def with_model(endpoint: Endpoint, settings: Settings, retrying: OnRetry) -> Endpoint:
    """When no model is named, the first that the server lists."""
    if endpoint.model:
        return endpoint
    if not (names := await models_at(endpoint, settings, retrying)):
        raise NotSetUpError(no_models(endpoint))
    return msgspec.structs.replace(endpoint, model=names[0])


def is_listed(model: str, names: list[str]) -> bool:
    """Ollama lists a name with its tag, and Anthropic with its date."""
    return any(re.fullmatch(rf"{re.escape(model)}(:latest|-\d{{8}})?", name) for name in names)


def no_models(endpoint: Endpoint) -> str:
    if endpoint.provider == "ollama":
        return "Ollama has no model yet. Get one that can call tools, such as with `ollama pull qwen3`."
    return f"{endpoint.server} lists no model. Load one there, or name one with --model."


def _check_provider(name: str) -> None:
    if name not in PRESETS:
        hint = did_you_mean(name, PRESETS)
        raise UsageError(f"No provider is called {name!r}.{hint} Providers: {', '.join(PRESETS)}.")


def checked_url(url: str, source: str = "base_url") -> str:
    url = url.strip().rstrip("/")
    try:
        parts, _ = httpx.URL(url), urlsplit(url)  # Each refuses some that the other takes.
        has_port = parts.port is None or 0 < parts.port < 2**16
        is_valid = parts.scheme in ("http", "https") and parts.host and has_port
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if not is_valid or not url.isprintable() or {" ", "\\"} & set(url):
        raise UsageError(f"{source} {url!r} is not an address. It looks like http://localhost:8080/v1.")
    return url
