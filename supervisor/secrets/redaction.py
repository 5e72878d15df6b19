"""Redacting known secrets from text, also when one is split between two chunks of a stream."""

import functools
import re
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from ...protocol.conversation import ToolCall, ToolSchema

PLACEHOLDER = "[redacted]"

T = TypeVar("T")


class Redactor:
    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self._compiled: re.Pattern[str] | None = None

    def add(self, secret: str) -> None:
        # Tool arguments are kept as JSON text, where a secret's quotes and line breaks are escaped.
        self._secrets |= {secret, msgspec.json.encode(secret).decode()[1:-1]}
        self._compiled = None

    @property
    def _pattern(self) -> re.Pattern[str]:
        if self._compiled is None:
            longest_first = sorted(self._secrets, key=len, reverse=True)
            self._compiled = re.compile("|".join(map(re.escape, longest_first)))
        return self._compiled

    def text(self, text: str) -> str:
        # A plain search is many times quicker than the pattern, and nearly always finds nothing.
        if any(secret in text for secret in self._secrets):
            return self._pattern.sub(PLACEHOLDER, text)
        return text

    def value(self, value: T) -> T:
        """A message, or plain data, with all text in it redacted. The original is not changed."""
        return self._within(value) if self._secrets else value

    def stream(self) -> "RedactedStream":
        return RedactedStream(self)

    def settled_length(self, text: str) -> int:
        """How much of the text is sure not to be the beginning of a secret that the next chunk completes."""
        length = min((_start_of_partial(secret, text) for secret in self._secrets), default=len(text))
        if length < len(text):
            for match in self._pattern.finditer(text):
                if match.start() < length < match.end():
                    return match.start()
        return length

    def _within(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case list() | tuple():
                return type(value)(map(self._within, value))
            case dict():
                return {key: self._within(item) for key, item in value.items()}
            case msgspec.Struct():
                fields = msgspec.structs.asdict(value)
                if (clean := self._within(fields)) == fields:
                    return value
                return type(value)(**clean | {name: fields[name] for name in _structural_fields(type(value))})
            case _:
                return value


class RedactedStream:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._held = ""

    def feed(self, chunk: str, *, final: bool = False) -> str:
        text = self._held + chunk
        length = len(text) if final else self._redactor.settled_length(text)
        self._held = text[length:]
        return self._redactor.text(text[:length])


@functools.cache
def _structural_fields(record: type[msgspec.Struct]) -> list[str]:
    """The fields that a password such as `secret` must not garble: the record would no longer be valid."""
    return [
        field.name
        for field in msgspec.structs.fields(record)
        if any(get_origin(kind) is Literal for kind in (field.type, *get_args(field.type)))
        or (field.name == "name" and record in (ToolCall, ToolSchema))
    ]


def _start_of_partial(secret: str, text: str) -> int:
    start = max(len(text) - len(secret) + 1, 0)
    while (start := text.find(secret[0], start)) >= 0:
        if secret.startswith(text[start:]):
            return start
        start += 1
    return len(text)
