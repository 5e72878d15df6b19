"""Providers' addresses from the environment, read as each vendor's own SDK reads them."""

import re
from collections.abc import Iterator, Mapping

from .presets import PRESETS

_OLLAMA_HOST = r"(\w+://)?(\[[^]]*\]|[^:/]*)(:\d+)?(/.*)?"
# The same variable tells the server where to listen, so it often means every interface.
_LOOPBACK_FOR = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
_VERTEX_HOSTS = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}


def vendor_addresses(env: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """A provider, the variable that gives its address, and that address."""
    for provider, preset in PRESETS.items():
        for variable in preset.address_variables:
            if value := env.get(variable, "").strip().rstrip("/"):
                yield provider, variable, _address(variable, value, env)
                break


def _address(variable: str, value: str, env: Mapping[str, str]) -> str:
    match variable:
        case "OLLAMA_HOST":
            return _ollama_url(value)
        case "GOOGLE_GEMINI_BASE_URL":
            return f"{value}/v1beta/openai"
        case "AWS_REGION" | "AWS_DEFAULT_REGION":
            return f"https://bedrock-mantle.{value}.api.aws/anthropic"
        case "ANTHROPIC_VERTEX_PROJECT_ID":
            region = env.get("CLOUD_ML_REGION") or "global"
            host = _VERTEX_HOSTS.get(region, f"{region}-aiplatform")
            root = env.get("ANTHROPIC_VERTEX_BASE_URL", "").rstrip("/") or f"https://{host}.googleapis.com/v1"
            return f"{root}/projects/{value}/locations/{region}"
        case "ANTHROPIC_FOUNDRY_RESOURCE":
            return f"https://{value}.services.ai.azure.com/anthropic"
        case "AZURE_OPENAI_ENDPOINT":
            return f"{value.removesuffix('/openai/v1')}/openai/v1"
        case _:
            return value


def _ollama_url(host: str) -> str:
    """The port is 11434 only if there is no scheme."""
    if not (match := re.fullmatch(_OLLAMA_HOST, host)):
        return host
    scheme, name, port, path = match.groups("")
    default_port = "" if scheme else ":11434"
    return f"{scheme or 'http://'}{_LOOPBACK_FOR.get(name, name)}{port or default_port}{path}"
