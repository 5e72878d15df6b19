"""Fallbacks for a request that the server rejects. Only optional fields that were sent are dropped."""

import math
import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from ..settings.presets import PRESETS
from .base import Endpoint, Quirks
from .errors import ProviderError, sizes_in
from .quirks import LEVELS

_EFFORT = ("output_config.effort", "reasoning.effort", "reasoning_effort")
_LIMIT = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# What a server may say, and the fields that it then means. The narrower comes first.
_OPTIONAL: tuple[tuple[str, tuple[str, ...]], ...] = (
    (r"temperature", ("temperature",)),
    (r"stream_options|include_usage", ("stream_options",)),
    (r"prompt_cache_key", ("prompt_cache_key",)),
    (r"summar(y|ies)", ("reasoning.summary",)),
    (r"display", ("thinking.display",)),
    (r"encrypted content is not supported|\binclude\b", ("include",)),
    (r"effort|output_config", _EFFORT),
    (r"reasoning", ("reasoning", "reasoning_effort")),
    (r"think", ("think", "thinking", "reasoning", "reasoning_effort")),
)
# Not compiled here, which every start would pay for.
_STALE_THINKING = (
    r"bound to a different conversation|invalid.{0,3}signature|signature.{0,20}(invalid|not valid)"
    r"|blocks.{0,60}cannot be modified|encrypted.content.{0,300}(verified|decrypted)|without its required"
    r"|(reasoning_content|reasoning_details|thinking_blocks).{0,20}(unsupported|not permitted)"
)
_MAX_OUTPUT = r"(?:> |at most |less than or equal to `?|range of max_tokens is \[1, |<= )(\d{3,9})"
_SUM_ONLY = r"(?i)limit \d+, requested"  # Groq counts the output limit as requested.
_MIN_USEFUL_OUTPUT = 1024


def without_fields(body: dict[str, Any], paths: Iterable[str]) -> dict[str, Any]:
    for path in paths:
        outer, _, inner = path.partition(".")
        rest = without_fields(body.get(outer, {}), [inner]) if inner else None
        body = body | {outer: rest} if rest else {key: value for key, value in body.items() if key != outer}
    return body


def adapt_quirks(quirks: Quirks, body: dict[str, Any], error: ProviderError) -> Quirks | None:
    """The quirks under which this refusal would not have come, if there are any."""
    if error.kind != "refused":
        return None
    words = f"{error.fields.get('param') or ''} {error.detail}".lower()
    better = (
        _without_extension(quirks, words)
        or _other_limit(quirks, body, words)
        or _other_thinking(quirks, body, words)
    )
    if better and better != quirks:
        return better
    for pattern, paths in _OPTIONAL:
        if re.search(pattern, words) and (sent := {path for path in paths if _at(body, path) is not None}):
            return replace(quirks, refused=quirks.refused | sent)
    return None


def asks_for_responses(error: ProviderError) -> bool:
    """OpenAI's newer models cannot both think and call tools over chat completions."""
    return error.kind == "refused" and "use /v1/responses" in error.detail


def may_refuse_added_tools(endpoint: Endpoint, error: ProviderError, other_cure: Quirks | None) -> bool:
    """A server that does not know them refuses them in any words, and a gateway may crash on them."""
    if error.status == 500:
        return not PRESETS[endpoint.provider].is_own_address(endpoint.base_url)
    is_named = re.search(r"tool_addition|additional_tools|inline-tools|\brole\b", error.detail)
    return error.kind == "refused" and bool(is_named or not other_cure)


def refuses_old_thinking(error: ProviderError) -> bool:
    return error.kind == "refused" and bool(re.search(_STALE_THINKING, error.detail.lower()))


def room_for_output(body: dict[str, Any], error: ProviderError) -> int | None:
    """A smaller output limit, where the prompt fits and only the two together do not."""
    if afforded := re.search(r"can only afford (\d{1,9})", error.detail):  # OpenRouter holds credit for it.
        room = int(afforded[1])
        return room if _MIN_USEFUL_OUTPUT <= room < (_limit_in(body) or math.inf) else None
    window, size = sizes_in(error.detail)
    if size and size > _limit_in(body) and re.search(_SUM_ONLY, error.detail):
        size -= _limit_in(body)
    room = window - size if window and size and error.kind in ("overflow", "refused") else 0
    return room if _MIN_USEFUL_OUTPUT <= room < _limit_in(body) else None


def _without_extension(quirks: Quirks, words: str) -> Quirks | None:
    """Or with one, for a model whose name did not show that it needs it."""
    if quirks.buffers_arguments and "eager_input_streaming" in words:
        return replace(quirks, buffers_arguments=False)
    if quirks.caching == "marked" and re.search(r"cache_control|content.{0,40}(be a|valid) string", words):
        return replace(quirks, caching="automatic")
    if quirks.call_proof == "none" and re.search(r"reasoning_content.{0,60}(passed back|missing)", words):
        return replace(quirks, call_proof="reasoning")
    if quirks.call_proof == "none" and re.search(r"missing a .?thought_signature", words):
        return replace(quirks, call_proof="signature")
    return None


def _other_limit(quirks: Quirks, body: dict[str, Any], words: str) -> Quirks | None:
    if not any(name in words and name in body for name in _LIMIT):
        return None
    if (most := re.search(_MAX_OUTPUT, words)) and int(most[1]) < _limit_in(body):
        return replace(quirks, max_output=int(most[1]))
    if "max_completion_tokens" in words:
        other = "max_tokens" if "max_completion_tokens" in body else "max_completion_tokens"
        return replace(quirks, limit_field=other)
    return None


def _other_thinking(quirks: Quirks, body: dict[str, Any], words: str) -> Quirks | None:
    form = _at(body, "thinking.type")
    if form == "enabled" and "adaptive" in words:
        return replace(quirks, thinking="adaptive", efforts=quirks.efforts or ("low", "medium", "high"))
    if form == "adaptive" and "adaptive" in words and "display" not in words:
        return replace(quirks, thinking="budget", efforts=())
    sent = "none" if form == "disabled" else next(filter(None, (_at(body, path) for path in _EFFORT)), None)
    # A server that has no use for the field at all does not speak of its value.
    if not sent or not re.search(rf"\b{sent}\b|\bdisabled\b|must be one of", words):
        return None
    listed = re.search(r"(?:supported (?:levels|values)|one of)(.*)", words)
    named = [level for level in LEVELS if listed and re.search(rf"\b{level}\b", listed[1])]
    return replace(quirks, efforts=tuple(level for level in named or quirks.efforts if level != sent))


def _limit_in(body: dict[str, Any]) -> int:
    return next(filter(None, map(body.get, _LIMIT)), 0)


def _at(body: dict[str, Any], path: str) -> Any:
    outer, _, inner = path.partition(".")
    return body.get(outer, {}).get(inner) if inner else body.get(outer)
