"""Model quirks: which parameters each model accepts.

A row need only be a good first guess, since a rejected request corrects it.
"""

import re

import msgspec
from msgspec.structs import replace

from ..settings.presets import PRESETS, WireName
from .base import Endpoint, ModelParams, Quirks

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_THREE = ("low", "medium", "high")
_FIVE = (*_THREE, "xhigh", "max")

_BUDGET = Quirks(thinking="budget", temperature="unless_thinking", max_output=64_000)
_ADAPTIVE = Quirks(
    thinking="adaptive", efforts=_FIVE, temperature="never", hides_thinking=True, max_output=128_000
)
_GPT = Quirks(limit_field="max_completion_tokens", caching="keyed")
_REASONER = replace(_GPT, temperature="unless_thinking", thinks_by_default=True)
_ROUTED = Quirks(efforts=("none", *_THREE, "xhigh"), nests_effort=True)
_AT_A_CLOUD = {"anthropic": "anthropic", "responses": "openai", "chat": "custom"}

# Providers, a pattern for the model's name, and its quirks. The first match holds.
_TABLE: tuple[tuple[str, str, Quirks], ...] = (
    ("anthropic", r"claude-3-5", Quirks(max_output=8192)),
    ("anthropic", r"claude-3-[a-z]", Quirks(max_output=4096)),
    ("anthropic", r"opus-4-5", replace(_BUDGET, efforts=_THREE)),
    ("anthropic", r"claude-3-7|-4-5", _BUDGET),
    ("anthropic", r"claude-\w+-4(-[01]\b|-\d{8}|$)", replace(_BUDGET, max_output=32_000)),
    (
        "anthropic",
        r"-4-6",
        replace(
            _ADAPTIVE, efforts=("none", *_THREE, "max"), temperature="unless_thinking", hides_thinking=False
        ),
    ),
    ("anthropic", r"(opus|sonnet)-(4-[78]|5(-\d{8})?$)", replace(_ADAPTIVE, efforts=("none", *_FIVE))),
    ("anthropic", r"claude", _ADAPTIVE),
    ("anthropic", r"", replace(_BUDGET, max_output=32_000)),
    ("openai custom", r"^(gpt-[34]|chatgpt)|^gpt-.*-chat", _GPT),
    ("openai custom", r"^o\d\b", replace(_REASONER, efforts=_THREE)),
    ("openai custom", r"^gpt-5(-|$)", replace(_REASONER, efforts=("minimal", *_THREE))),
    ("openai custom", r"^gpt-5\.1\b", replace(_REASONER, efforts=("none", *_THREE), thinks_by_default=False)),
    (
        "openai custom",
        r"^gpt-5\.[234]\b",
        replace(_REASONER, efforts=("none", *_THREE, "xhigh"), thinks_by_default=False),
    ),
    ("openai custom", r"^gpt-5\.5\b", replace(_REASONER, efforts=("none", *_THREE, "xhigh"))),
    ("openai custom", r"^gpt-\d", replace(_REASONER, efforts=("none", *_FIVE))),
    ("openai", r"", Quirks(efforts=_THREE, caching="keyed")),
    ("openrouter", r"anthropic/", replace(_ROUTED, caching="marked")),
    ("openrouter", r"", _ROUTED),
    ("groq", r"gpt-oss", Quirks(efforts=_THREE, limit_field="max_completion_tokens")),
    ("groq", r"qwen3", Quirks(efforts=("none",), limit_field="max_completion_tokens")),
    ("groq", r"", Quirks(limit_field="max_completion_tokens")),
    ("huggingface ollama", r"gpt-oss", Quirks(efforts=_THREE)),
    ("ollama", r"", Quirks(thinking="switch", efforts=("none", "high"))),
    ("custom", r"^(models/)?gemini-[3-9]", Quirks(efforts=_THREE, call_proof="signature")),
    ("custom", r"^deepseek-(v[4-9]|reasoner)", Quirks(call_proof="reasoning")),
)


class ResolvedParams(msgspec.Struct, frozen=True):
    """The parameters that a model accepts. None is not to be sent."""

    effort: str | None
    thinks: bool
    temperature: float | None
    max_tokens: int | None


def quirks_of(endpoint: Endpoint, wire: WireName) -> Quirks:
    name = endpoint.model.lower()
    # A cloud serves a vendor's models as that vendor does, and any others as a compatible server does.
    provider = _AT_A_CLOUD[wire] if PRESETS[endpoint.provider].is_cloud else endpoint.provider
    for providers, pattern, quirks in _TABLE:
        if provider in providers.split() and re.search(pattern, name):
            return quirks
    return Quirks()


def resolve_params(tuning: ModelParams, quirks: Quirks) -> ResolvedParams:
    effort = _nearest("none" if tuning.effort == "off" else tuning.effort, quirks.efforts)
    if quirks.thinking == "budget":
        thinks = tuning.effort not in (None, "off")
        effort = effort if thinks else None
    else:
        thinks = effort != "none" if effort else quirks.thinks_by_default
    takes_temperature = quirks.temperature == "always" or (quirks.temperature != "never" and not thinks)
    limit = tuning.max_tokens and min(tuning.max_tokens, quirks.max_output or tuning.max_tokens)
    return ResolvedParams(effort, thinks, tuning.temperature if takes_temperature else None, limit)


def _nearest(wanted: str | None, levels: tuple[str, ...]) -> str | None:
    """Of two that are as near, the cheaper. Thinking is never turned off for one who asked for some."""
    if wanted is None:
        return None
    usable = [level for level in LEVELS if level in levels and (level != "none" or wanted == "none")]
    return min(usable, key=lambda level: abs(LEVELS.index(level) - LEVELS.index(wanted)), default=None)
