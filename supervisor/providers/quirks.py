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
_ROUTED = Quirks(efforts=("none", *_FIVE), nests_effort=True)
_GROQ = Quirks(limit_field="max_completion_tokens", default_output=32_768)
_CLAUDE = r"claude|(^|/)(sonnet|opus|haiku|fable)\b"
# What gateways and clouds put before a vendor's own name, as in "azure/" and "us.openai."
_HOSTING = r"^(.*/)?([a-z-]+\.)*(?=[a-z])"
_AT_A_CLOUD = {"anthropic": "anthropic", "responses": "openai", "chat": "custom"}

# Providers, a pattern for the model's name, and its quirks. The first match holds.
_TABLE: tuple[tuple[str, str, Quirks], ...] = (
    ("anthropic", r"claude-3-5", Quirks(max_output=8192)),
    ("anthropic", r"claude-3-[a-z]", Quirks(max_output=4096)),
    ("anthropic", r"opus-4-5", replace(_BUDGET, efforts=_THREE)),
    ("anthropic", r"claude-3-7|-4-5", _BUDGET),
    ("anthropic", r"claude-\w+-4(-[01]\b|[-@]\d{8}|$)", replace(_BUDGET, max_output=32_000)),
    (
        "anthropic",
        r"-4-6",
        replace(
            _ADAPTIVE, efforts=("none", *_THREE, "max"), temperature="unless_thinking", hides_thinking=False
        ),
    ),
    ("anthropic", r"(opus|sonnet)-4-[78]", replace(_ADAPTIVE, efforts=("none", *_FIVE))),
    (
        "anthropic",
        r"(opus|sonnet)-5([-@]\d{8}|-v\d|$)",
        replace(_ADAPTIVE, efforts=("none", *_FIVE), thinks_by_default=True),
    ),
    ("anthropic", r"claude-[a-z]+-[5-9]", replace(_ADAPTIVE, thinks_by_default=True, adds_tools=True)),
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
    ("openai custom", r"^gpt-\d", replace(_REASONER, efforts=("none", *_FIVE), adds_tools=True)),
    ("openai", r"", Quirks(efforts=_THREE, caching="keyed")),
    ("openrouter", r"claude", replace(_ROUTED, caching="marked")),
    ("openrouter", r"", _ROUTED),
    ("groq", r"gpt-oss", replace(_GROQ, efforts=_THREE)),
    ("groq", r"qwen3", replace(_GROQ, efforts=("none",))),
    ("groq", r"", _GROQ),
    ("huggingface ollama llamacpp lmstudio custom", r"gpt-oss", Quirks(efforts=_THREE)),
    ("ollama", r"", Quirks(thinking="switch", efforts=("none", "high"))),
    ("gemini custom", r"^gemini-([3-9]|[\w-]+-latest)", Quirks(efforts=_THREE, call_proof="signature")),
    ("gemini custom", r"^gemini-2\.5", Quirks(efforts=_THREE)),
    (
        "deepseek custom",
        r"^deepseek-(v[4-9]|reasoner|flash|pro)",
        Quirks(thinking="switch", efforts=("none", "low", "high", "max"), call_proof="reasoning"),
    ),
    ("custom", _CLAUDE, Quirks(efforts=_FIVE, caching="marked")),
)


class ResolvedParams(msgspec.Struct, frozen=True):
    """The parameters that a model accepts. None is not to be sent."""

    effort: str | None
    thinks: bool
    temperature: float | None
    max_tokens: int | None


def quirks_of(endpoint: Endpoint, wire: WireName) -> Quirks:
    preset, name = PRESETS[endpoint.provider], endpoint.model.lower()
    if "/" in name or "." in name.partition("-")[0] or preset.is_cloud:  # Spares most starts the pattern.
        name = re.sub(_HOSTING, "", name)
    # A cloud serves a vendor's models as that vendor does, and any others as a compatible server does.
    provider = _AT_A_CLOUD[wire] if preset.is_cloud else endpoint.provider
    rows = (row for names, pattern, row in _TABLE if provider in names.split() and re.search(pattern, name))
    quirks = next(rows, Quirks())
    return replace(
        quirks,
        adds_tools=quirks.adds_tools and wire != "chat",
        buffers_arguments=wire == "anthropic" and preset.is_own_address(endpoint.base_url),
    )


def resolve_params(tuning: ModelParams, quirks: Quirks) -> ResolvedParams:
    effort = _nearest("none" if tuning.effort == "off" else tuning.effort, quirks.efforts)
    if quirks.thinking == "budget":
        thinks = tuning.effort not in (None, "off")
        effort = effort if thinks else None
    else:
        thinks = effort != "none" if effort else quirks.thinks_by_default
    takes_temperature = quirks.temperature == "always" or (quirks.temperature != "never" and not thinks)
    limit = tuning.max_tokens or quirks.default_output
    limit = limit and min(limit, quirks.max_output or limit)
    return ResolvedParams(effort, thinks, tuning.temperature if takes_temperature else None, limit)


def _nearest(wanted: str | None, levels: tuple[str, ...]) -> str | None:
    """Of two that are as near, the cheaper. Thinking is never turned off for one who asked for some."""
    if wanted is None:
        return None
    usable = [level for level in LEVELS if level in levels and (level != "none" or wanted == "none")]
    return min(usable, key=lambda level: abs(LEVELS.index(level) - LEVELS.index(wanted)), default=None)
