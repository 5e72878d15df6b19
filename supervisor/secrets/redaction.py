"""Redacting secrets from text, also when one is split between two chunks of a stream.

Stored secrets and API keys are redacted from everything. Those that bosun finds by itself, in variables, in
the project's files or by their form, are redacted from what commands, files and servers give. They stay in
what the user or the model wrote: the user meant to say it, and must see what they are asked to approve.
"""

import functools
import re
from collections.abc import Iterable
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from ...protocol.conversation import Note, ToolCall, ToolResult, ToolSchema
from ...protocol.diffs import ChangedFile
from ...protocol.events import CallFinished, CallOutput, Diff, Question
from .patterns import PLACEHOLDER, Filter, may_have_patterns, pattern_filters

_OUTPUT = (Note, ToolResult, CallFinished, CallOutput, Diff, ChangedFile)
_FEW_SECRETS = 4

T = TypeVar("T")


class Redactor:
    def __init__(self) -> None:
        self._stored, self._all = _Values(), _Values()

    def add(self, secret: str) -> None:
        """A stored secret or an API key."""
        self._stored.add(secret)
        self._all.add(secret)

    def add_found(self, secret: str, *, after: str = "") -> None:
        """With `after`, it is redacted only where it follows that text."""
        self._all.add(secret, after)

    def text(self, text: str) -> str:
        return self.stream().feed(text, final=True) if may_have_patterns(text) else self._all.replace(text)

    def authored(self, text: str) -> str:
        """For what the user or the model wrote."""
        return self._stored.replace(text)

    def value(self, value: T) -> T:
        """A message, or plain data, with all text in it redacted. The original is not changed."""
        return self._within(value, () if isinstance(value, Question) else _OUTPUT)

    def stream(self) -> "RedactedStream":
        return RedactedStream([_ValueFilter(self._all), *pattern_filters()])

    def authored_stream(self) -> "RedactedStream":
        return RedactedStream([_ValueFilter(self._stored)])

    def _within(self, value: Any, outputs: tuple[type, ...], *, is_output: bool = False) -> Any:
        match value:
            case str():
                return self.text(value) if is_output else self.authored(value)
            case list() | tuple():
                return type(value)(self._within(item, outputs, is_output=is_output) for item in value)
            case dict():
                return {key: self._within(item, outputs, is_output=is_output) for key, item in value.items()}
            case msgspec.Struct():
                fields = msgspec.structs.asdict(value)
                is_output = isinstance(value, outputs) and not fields.get("lasts")  # Then it quotes the user.
                if (clean := self._within(fields, outputs, is_output=is_output)) == fields:
                    return value
                return type(value)(**clean | {name: fields[name] for name in _structural_fields(type(value))})
            case _:
                return value


class RedactedStream:
    def __init__(self, filters: Iterable[Filter]) -> None:
        self._filters = list(filters)

    def feed(self, chunk: str, *, final: bool = False) -> str:
        for one in self._filters:
            chunk = one.feed(chunk, final=final)
        return chunk


class _Values:
    """Secrets whose text is known."""

    def __init__(self) -> None:
        self._replacements: dict[str, str] = {}
        self._alphabet: set[str] = set()

    def add(self, secret: str, after: str = "") -> None:
        # Tool arguments are kept as JSON text, where a secret's quotes and line breaks are escaped.
        for before, value in ((after, secret), (_escaped(after), _escaped(secret))):
            self._replacements.setdefault(before + value, before + PLACEHOLDER)
            self._alphabet.update(before + value)

    def replace(self, text: str) -> str:
        pattern = self._pattern_for(text)
        return pattern.sub(lambda found: self._replacements[found[0]], text) if pattern else text

    def settled_length(self, text: str) -> int:
        """How much of the text is sure not to be the beginning of a secret that the next chunk completes."""
        possible = (secret for secret in self._replacements if text[-1:] in secret)
        length = min((_start_of_partial(secret, text) for secret in possible), default=len(text))
        if length < len(text) and (pattern := self._pattern_for(text)):
            for match in pattern.finditer(text):
                if match.start() < length < match.end():
                    return match.start()
        return length

    def _pattern_for(self, text: str) -> re.Pattern[str] | None:
        """Plain searches are many times quicker than a pattern, and those for one character quicker still."""
        secrets: Iterable[str] = self._replacements
        if len(self._replacements) > _FEW_SECRETS:
            secrets = filter({one for one in self._alphabet if one not in text}.isdisjoint, secrets)
        present = sorted((secret for secret in secrets if secret in text), key=len, reverse=True)
        return re.compile("|".join(map(re.escape, present))) if present else None


class _ValueFilter:
    def __init__(self, values: _Values) -> None:
        self._values = values
        self._held = ""

    def feed(self, chunk: str, *, final: bool = False) -> str:
        text = self._held + chunk
        length = len(text) if final else self._values.settled_length(text)
        self._held = text[length:]
        return self._values.replace(text[:length])


def _escaped(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]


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
