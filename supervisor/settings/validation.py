"""Reading and validating settings files. An error names the place, the key and the fix."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import msgspec.inspect as inspect

from ..errors import UsageError, did_you_mean

MAX_FILE_BYTES = 2**20

_JSON_TOKEN = re.compile(r'("(?>(?:[^"\\]++|\\.)*)")(\s*:)?|[{}]')
_COMMENT_KEYS = ("//", "$comment", "_comment")


class Unused(msgspec.Struct, frozen=True):
    """A part of a file that is valid where it comes from, and has no effect here. The user is told once."""

    path: str
    key: str  # Empty for the whole file.
    reason: str  # Whole sentences, which serve for several keys too.


def read_small_file(path: Path) -> bytes | None:
    """None if it is not there. A repository may have made it a link to a device, or huge."""
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} must be a regular file of at most 1 MiB.")
    return path.read_bytes()


def read_settings_file(path: Path) -> bytes | None:
    """A link that leads nowhere is an error: the file that it stood for may have had rules."""
    if path.is_symlink() and not path.exists():
        raise UsageError(f"{path} links to {path.readlink()}, which is missing. Mend or remove the link.")
    return read_small_file(path)


def parse_object(content: bytes | None, path: Path, *, is_rewritten: bool = False) -> dict[str, Any]:
    """No key may be repeated, except one that is a comment, in a file that is only read."""
    if not content or not content.strip():
        return {}
    try:
        values = json.loads(content)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{path}:{error.lineno}:{error.colno}: {error.msg}. "
            "It must be plain JSON, with no comments and no comma after the last item."
        ) from None
    except (ValueError, RecursionError):
        raise UsageError(f"{path} is not JSON in UTF-8. Save it again as that.") from None
    if re.search(rb"(?<!\\)(?:\\\\)*\\u0000", content):
        raise UsageError(
            f"{path} has a NUL character (\\u0000), which no path or command can hold. Remove it."
        )
    if not isinstance(values, dict):
        raise UsageError(f'{path} must hold one JSON object, as in {{"model": "..."}}.')
    for key, first, again in _repeated_keys(_decoded(content)):
        if is_rewritten or not key.startswith(_COMMENT_KEYS):
            raise UsageError(
                f"{path}:{again}: the key {key!r} is also on line {first}, and one would hide the other. "
                "Merge the two."
            )
    return values


def location_of(string: str, content: bytes, path: Path) -> str:
    """The file, and the first line of its JSON that has this key or value."""
    tokens = (one for one in _JSON_TOKEN.finditer(_decoded(content)) if one[1])
    return next((f"{path}:{_line_of(one)}" for one in tokens if json.loads(one[1]) == string), str(path))


def _repeated_keys(text: str) -> Iterator[tuple[str, int, int]]:
    """Each with its two lines, which the json module does not report."""
    open_objects: list[dict[str, re.Match[str]]] = []
    for token in _JSON_TOKEN.finditer(text):
        if token[0] == "{":
            open_objects.append({})
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1])
            if (first := open_objects[-1].setdefault(key, token)) is not token:
                yield key, _line_of(first), _line_of(token)


def _decoded(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "surrogatepass")  # As json.loads does.


def _line_of(token: re.Match[str]) -> int:
    return token.string.count("\n", 0, token.start()) + 1


@functools.cache
def field_types(schema: type) -> dict[str, Any]:
    """By their keys in a file. Working them out takes milliseconds, and a start needs them several times."""
    return {field.encode_name: field.type for field in msgspec.structs.fields(schema)}


def validate(
    values: Mapping[str, Any], schema: type, place: str, warnings: list[str], at: str = ""
) -> dict[str, Any]:
    """The known keys. One that looks like a slip is an error, since a guard may depend on it."""
    fields = field_types(schema)
    known: dict[str, Any] = {}
    for key, value in values.items():
        if key not in fields:
            if hint := did_you_mean(key.lower(), fields, cutoff=0.5 if at else 0.8):
                raise UsageError(f"{place}: there is no setting {at}{key}.{hint}")
            if not key.startswith(("$", "//")):
                warnings.append(f"{place}: this version of bosun has no setting {at}{key}.")
        elif isinstance(value, dict) and hasattr(fields[key], "__struct_fields__"):
            known[key] = validate(value, fields[key], place, warnings, f"{at}{key}.")
        elif value is not None and value != "":
            _check_value(value, fields[key], f"{place}: {at}{key}")
            known[key] = value
    return known


def _check_value(value: Any, expected: Any, name: str) -> None:
    try:
        msgspec.convert(value, expected)
    except (msgspec.ValidationError, UnicodeError) as error:
        info = inspect.type_info(expected)
        options = info.types if isinstance(info, inspect.UnionType) else (info,)
        if choices := [str(v) for one in options if isinstance(one, inspect.LiteralType) for v in one.values]:
            hint = did_you_mean(str(value), choices)
            raise UsageError(f"{name} is {value!r}, and must be one of {', '.join(choices)}.{hint}") from None
        raise UsageError(f"{name}: {error}.") from None
