"""Expanded arguments: strings, with a mark where the text does not show the value."""

from collections.abc import Iterable
from typing import Literal, Self

UNKNOWN = "\0"  # No real argument can hold this.
# "computed" has a variable or a substitution in it; "unset" begins with a variable that nothing has set.
Origin = Literal["text", "computed", "unset"]


class Argument(str):
    """A value that remembers its word. If a word yields several values, the first carries the word."""

    written: str
    origin: Origin

    def __new__(cls, value: str, written: str, origin: Origin) -> Self:
        argument = super().__new__(cls, value)
        argument.written, argument.origin = written, origin
        return argument


def is_computed(argument: str) -> bool:
    return UNKNOWN in argument or (isinstance(argument, Argument) and argument.origin != "text")


def any_unknown(arguments: Iterable[str]) -> bool:
    return any(UNKNOWN in argument for argument in arguments)


def shown(argument: str) -> str:
    return argument.replace(UNKNOWN, "$?")


def as_written(arguments: Iterable[str]) -> list[str]:
    words = (each.written if isinstance(each, Argument) else shown(each) for each in arguments)
    return [word for word in words if word]
