"""The options that every subcommand shares. They may stand anywhere, which typer does not allow."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .failure import CommandLineError


class Option(NamedTuple):
    flag: str
    metavar: str | None  # None for a switch.
    help: str
    setting: str | None = None  # The setting that it overrides.
    convert: Callable[[str], Any] = str


OPTIONS = (
    Option("--provider", "ID", "The provider for this run.", "provider"),
    Option("--model", "NAME", "The model for this run.", "model"),
    Option("--base-url", "URL", "Where the model is served.", "base_url"),
    Option("--context-tokens", "N", "The size of the model's window.", "context_tokens", int),
    Option("--permission-mode", "MODE", "ask, auto or readonly.", "permission"),
    Option("--max-steps", "N", "The most model requests in one turn.", "max_steps", int),
    Option("--json", None, "Print events as JSON, one per line."),
    Option("--version", None, "Print the version (also: -V)."),
)
_BY_FLAG = {option.flag: option for option in OPTIONS}
_SHORT = {"-V": "--version"}


class Options:
    def __init__(self, given: Sequence[tuple[Option, Any]] = ()) -> None:
        self._given = given

    def values(self, flag: str) -> list[Any]:
        return [value for option, value in self._given if option is _BY_FLAG[flag]]

    def has(self, flag: str) -> bool:
        return bool(self.values(flag))

    def opening(self, **fields: Any) -> dict[str, Any]:
        """The fields of the request that opens a session."""
        overrides = {option.setting: value for option, value in self._given if option.setting}
        try:
            return {"folder": os.getcwdb(), "overrides": overrides, **fields}
        except FileNotFoundError:
            raise CommandLineError("the current folder has been deleted. Change to another.") from None


def take_options(arguments: Sequence[str]) -> tuple[Options, list[str]]:
    """The shared options, and the other words. Whatever follows `--` is left alone."""
    given: list[tuple[Option, Any]] = []
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        flag, equals, attached = _SHORT.get(word, word).partition("=")
        if word == "--":
            rest += [word, *words]
        elif (option := _BY_FLAG.get(flag)) is None:
            rest.append(word)
        elif option.metavar is None:
            if equals:
                raise CommandLineError(f"{flag} takes no value.")
            given.append((option, True))
        else:
            given.append((option, _converted(option, attached if equals else next(words, ""))))
    return Options(given), rest


def _converted(option: Option, value: str) -> Any:
    if not value or value.startswith("--"):
        raise CommandLineError(f"{option.flag} needs a value: {option.flag} {option.metavar}")
    try:
        return option.convert(value)
    except ValueError:
        raise CommandLineError(f"{option.flag} needs a number, and {value!r} is not one that fits.") from None
