"""Parsing servers' model lists. No two agree on a field, and any may be absent or odd."""

import json
import re
from typing import Any

from ...protocol.text import one_line, valid_text
from .base import ModelInfo
from .errors import ProviderError

# LM Studio's max_context_length and llama.cpp's n_ctx_train are left out: they are not what is served.
_WINDOW = (
    "loaded_context_length",  # LM Studio
    "meta.n_ctx",  # llama.cpp
    "max_model_len",  # vLLM
    "max_input_tokens",  # Anthropic
    "context_window",  # Groq
    "top_provider.context_length",  # OpenRouter
    "context_length",
)
# What servers that run models themselves give as `owned_by`. The last two are LM Studio's and Ollama's.
_SELF_HOSTED = ("llamacpp", "llama-swap", "koboldcpp", "vllm", "sglang", "organization_owner", "library")


def value_at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parse_model_list(page: Any) -> list[ModelInfo]:
    match page:
        case {"data": list(entries)} | {"models": list(entries)} | list(entries):
            return [info for info in map(parse_model, entries) if info]
        case {"data": None} | {"models": None}:  # Ollama, with nothing pulled.
            return []
        case _:
            raise ProviderError("malformed", f"This is no list of models: {json.dumps(page)}")


def parse_model(fields: Any) -> ModelInfo | None:
    name = value_at(fields, "id") or value_at(fields, "name")
    if not isinstance(name, str) or name != one_line(valid_text(name)):
        return None
    window = _count(fields, *_WINDOW)
    if isinstance(routes := value_at(fields, "providers"), list):  # Hugging Face may pick any of them.
        window = window or min(
            filter(None, (_count(route, "context_length") for route in routes)), default=None
        )
    is_self_hosted = value_at(fields, "owned_by") in _SELF_HOSTED
    return ModelInfo(name, window, _takes_images(fields), is_self_hosted=is_self_hosted)


def find_model(models: list[ModelInfo], name: str) -> ModelInfo | None:
    """Ollama adds a tag to a bare name, and routers take a suffix that they do not list."""
    by_name = {info.name: info for info in models}
    spellings = (name, f"{name}:latest", f"models/{name}", name.rpartition(":")[0])
    return next(filter(None, map(by_name.get, spellings)), None)


def llamacpp_props(props: Any) -> ModelInfo:
    window = _count(props, "default_generation_settings.n_ctx")
    return ModelInfo("", window, _takes_images(props), _count(props, "total_slots"))


def ollama_show(shown: Any) -> ModelInfo:
    match shown:
        case {"model_info": {"general.architecture": str(family), **facts}}:
            window = _count({"window": facts.get(f"{family}.context_length")}, "window")
        case _:
            window = None
    in_modelfile = re.search(r"(?m)^num_ctx\s+(\d{1,9})$", str(value_at(shown, "parameters")))
    return ModelInfo(
        "", window, _takes_images(shown), configured_window=int(in_modelfile[1]) if in_modelfile else 0
    )


def _count(fields: Any, *paths: str) -> int | None:
    values = (value_at(fields, path) for path in paths)
    return next((value for value in values if type(value) is int and 0 < value < 2**31), None)


def _takes_images(fields: Any) -> bool | None:
    match fields:
        case {"capabilities": {"image_input": {"supported": bool(takes)}}} | {
            "modalities": {"vision": bool(takes)}
        }:
            return takes
        case {"architecture": {"input_modalities": list(kinds)}}:
            return "image" in kinds
        case {"type": "vlm" | "llm" as kind}:
            return kind == "vlm"
        case {"capabilities": list(abilities)}:
            return "vision" in abilities
        case _:
            return None
