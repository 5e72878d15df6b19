"""Tables keyed by a form of command.

A form is a program, its subcommands, and options of which one must be given: `git stash drop|clear`,
`crontab -r`. Programs and subcommands may have alternatives, and subcommands wildcards.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Generic, TypeVar

from .options import find_option, has_subcommand, is_option

Value = TypeVar("Value")


class Forms(Generic[Value]):
    def __init__(self, table: Mapping[Value, Iterable[str]]) -> None:
        self._rows: dict[str, list[tuple[list[str], str, Value]]] = {}
        for value, forms in table.items():
            for programs, *words in map(str.split, forms):
                row = (
                    [word for word in words if not is_option(word)],
                    " ".join(filter(is_option, words)),
                    value,
                )
                for program in programs.split("|"):
                    self._rows.setdefault(program, []).append(row)

    def lookup(self, program: str, args: Sequence[str]) -> Value | None:
        for subcommands, options, value in self._rows.get(program, ()):
            if has_subcommand(args, subcommands) and (not options or find_option(args, options)):
                return value
        return None


def only_asks_for_help(args: Sequence[str]) -> bool:
    """Only after subcommands alone: in `sudo make --help` or `-m --help` the word is not the program's."""
    if len(args) == 1:
        return args[0] in ("--help", "--version", "-V", "help", "version")
    return len(args) > 1 and args[-1] == "--help" and not any(map(is_option, args[:-1]))
