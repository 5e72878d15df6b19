"""Repairing tool arguments that are not quite JSON. What may be incomplete stays broken."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from typing import Any

_MAX_LITERAL_CHARS = 200_000
_STRING_OR_LAST_COMMA = re.compile(r'("(?>(?:[^"\\]++|\\.)*)(?:"|\\?\Z))|,(?=\s*+[]}])', re.DOTALL)
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)


def loose_value(text: str) -> Any:
    """None if there is no reading."""
    text = unfenced(text.strip())
    for read in _READINGS:
        try:
            # The round trip refuses what JSON cannot hold, such as a set or half a character.
            return json.loads(json.dumps(read(text), ensure_ascii=False, allow_nan=False).encode())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def loose_object(text: str) -> dict[str, Any] | None:
    value = loose_value(text)
    if isinstance(value, str):  # Encoded twice.
        value = loose_value(value)
    return value if isinstance(value, dict) else None


def unfenced(text: str) -> str:
    return match[1].strip() if (match := _FENCED.fullmatch(text)) else text


def _with_raw_line_breaks(text: str) -> Any:
    return json.loads(text, strict=False)


def _with_last_commas(text: str) -> Any:
    return _with_raw_line_breaks(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or "", text))


def _as_python(text: str) -> Any:
    if len(text) > _MAX_LITERAL_CHARS or not re.match(r"[\[{\s]*'", text):
        raise ValueError("not written as Python prints it")
    with warnings.catch_warnings(action="error"):  # An unknown escape has two readings.
        return ast.literal_eval(text)


_READINGS: tuple[Callable[[str], Any], ...] = (_with_raw_line_breaks, _with_last_commas, _as_python)
