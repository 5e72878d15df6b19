"""Choosing an endpoint from the settings."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from ..errors import UsageError, UserError, did_you_mean
from ..settings.schema import Settings
from .base import Endpoint
from .client import is_loopback
from .presets import PRESETS

_NO_PROVIDER = """\
No model is set up. The three shortest ways to one:
  Ollama            bosun run --base-url http://localhost:11434/v1 --model qwen3 "<task>"
  llama.cpp         bosun run --base-url http://localhost:8080/v1 --model local "<task>"
  a hosted service  CUSTOM_API_KEY=... bosun run --base-url https://openrouter.ai/api/v1 --model <id> "<task>"
To keep a choice, put "base_url" and "model" in ~/.bosun/settings.json. `bosun demo` needs no model."""


def choose_endpoint(settings: Settings, env: Mapping[str, str]) -> Endpoint:
    provider = settings.provider or ("custom" if settings.base_url else None)
    if provider is None:
        raise UserError(_NO_PROVIDER)
    if provider not in PRESETS:
        hint = did_you_mean(provider, PRESETS)
        raise UsageError(f"No provider is called {provider!r}.{hint} Providers: {', '.join(PRESETS)}.")
    if not settings.model:
        raise UsageError('No model is named. Pass --model, or set "model" in ~/.bosun/settings.json.')
    preset = PRESETS[provider]
    base_url = _checked_url(settings.base_url or preset.base_url)
    key = env.get(preset.key_variable, "").strip() or None
    if key and not (key.isascii() and key.isprintable()):
        raise UserError(f"{preset.key_variable} holds characters that no key has. Copy the key again.")
    if key and urlsplit(base_url).scheme == "http" and not is_loopback(base_url):
        raise UserError(
            f"A key is sent only over HTTPS or to this machine, and {base_url} is neither. Use an https "
            f"address or a tunnel (ssh -L), or unset {preset.key_variable}."
        )
    return Endpoint(provider, settings.model, base_url, preset.key_variable, key)


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable() or " " in url:
        raise UsageError(f"base_url {url!r} is not an address. It looks like http://localhost:8080/v1.")
    return url
