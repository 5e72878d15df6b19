"""The fields of an elicitation's form, and checking what is typed into them. Nothing here does I/O."""

import contextlib
import math
import re
from datetime import date, datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

_MAX_FIELDS = 50
_FORMATS = {
    "email": ("an email address", r"[^@\s]+@[^@\s]+"),
    "uri": ("a URL", r"[A-Za-z][\w+.-]*:\S+"),
    "date": ("a date, as in 2030-01-31", date),
    "date-time": ("a time, as in 2030-01-31T09:00:00Z", Annotated[datetime, Meta(tz=True)]),
}


class Choice(msgspec.Struct, frozen=True):
    const: str | bool
    title: str = ""


class _Choices(msgspec.Struct, frozen=True, rename="camel"):
    enum: tuple[str, ...] = ()
    enum_names: tuple[str, ...] = ()
    one_of: tuple[Choice, ...] = ()
    any_of: tuple[Choice, ...] = ()

    def listed(self) -> tuple[Choice, ...]:
        titles = dict(zip(self.enum, self.enum_names, strict=False))
        return self.one_of or self.any_of or tuple(Choice(one, titles.get(one, "")) for one in self.enum)


class Field(_Choices, frozen=True, rename="camel"):
    name: str = ""
    is_required: bool = False
    type: Literal["string", "number", "integer", "boolean", "array"] = "string"
    title: str = ""
    description: str = ""
    default: Any = None
    format: str = ""
    minimum: float = -math.inf
    maximum: float = math.inf
    min_length: float = 0
    max_length: float = math.inf
    min_items: float = 0
    max_items: float = math.inf
    items: _Choices = _Choices()

    @property
    def choices(self) -> tuple[Choice, ...]:
        if self.type == "boolean":
            return Choice(True, "yes"), Choice(False, "no")
        return (self.items if self.type == "array" else self).listed()

    @property
    def default_text(self) -> str:
        given = self.default if isinstance(self.default, list) else [self.default]
        return ", ".join(str(one) for one in given if one is not None)

    @property
    def hint(self) -> str:
        if self.type == "array":
            names = ", ".join(one.title or str(one.const) for one in self.choices)
            return f"Any of these, with commas between: {names}." if names else "Put commas between them."
        return f"Give {_FORMATS[self.format][0]}." if self.format in _FORMATS else ""

    def parse(self, text: str) -> Any:
        """Raises `ValueError` with what is needed instead."""
        if self.type == "array":
            chosen = list(dict.fromkeys(self._choice(one.strip()) for one in text.split(",") if one.strip()))
            _require_within(len(chosen), self.min_items, self.max_items, "the number of choices")
            return chosen
        if self.type in ("integer", "number"):
            _require_within(number := self._number(text), self.minimum, self.maximum, "it")
            return number
        _require_within(len(text), self.min_length, self.max_length, "its length")
        if self.format in _FORMATS:
            what, form = _FORMATS[self.format]
            if not _has_form(text, form):
                raise ValueError(f"it must be {what}")
        return text

    def _number(self, text: str) -> float:
        with contextlib.suppress(ValueError):
            return int(text)
        with contextlib.suppress(ValueError):
            if self.type == "number" and math.isfinite(number := float(text)):
                return number
        raise ValueError("it must be a number" if self.type == "number" else "it must be a whole number")

    def _choice(self, word: str) -> str | bool:
        for one in self.choices:
            if word.lower() in (str(one.const).lower(), one.title.lower()):
                return one.const
        if self.choices:
            raise ValueError(f"{word!r} is not among the choices")
        return word


class _Form(msgspec.Struct):
    properties: Annotated[dict[str, Field], Meta(max_length=_MAX_FIELDS)] = {}
    required: list[str] | None = None


def fields_of(schema: str) -> list[Field]:
    """Raises `ValueError` for more than the flat forms that the protocol allows."""
    form = msgspec.json.decode(schema, type=_Form)
    return [
        msgspec.structs.replace(field, name=name, is_required=name in (form.required or ()))
        for name, field in form.properties.items()
    ]


def _has_form(text: str, form: Any) -> bool:
    if isinstance(form, str):
        return bool(re.fullmatch(form, text))
    with contextlib.suppress(msgspec.ValidationError):
        return bool(msgspec.convert(text, form))
    return False


def _require_within(value: float, least: float, most: float, what: str) -> None:
    if value < least:
        raise ValueError(f"{what} must be at least {least:.15g}")
    if value > most:
        raise ValueError(f"{what} must be at most {most:.15g}")
