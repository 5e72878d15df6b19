"""Option parsing, and tables keyed by forms of command. Options are listed in one string: "-o --output"."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Generic, NamedTuple, TypeVar


class Options(NamedTuple):
    given: list[tuple[str, str | None]]  # Each option with its value.
    operands: list[str]

    def has(self, names: str) -> bool:
        return any(is_one_of(name, names) for name, _ in self.given)

    def has_exactly(self, names: str) -> bool:
        """For options that make a command safer, where a wrong guess at an abbreviation would not be safe."""
        return any(name in word_set(names) for name, _ in self.given)

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.given if value is not None and is_one_of(name, names)]


@functools.cache
def word_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


def is_option(argument: str) -> bool:
    return argument.startswith("-") and argument != "-"


def is_one_of(name: str, names: str) -> bool:
    """Most programs accept any abbreviation of a long option."""
    if name.startswith("--") and name != "--":
        return any(each.startswith(name) for each in word_set(names))
    return name in word_set(names)


def parse_options(
    args: Sequence[str], valued: str = "", *, leading: bool = False, pairs: str = ""
) -> Options:
    """`valued` options take a value and `pairs` take two. `leading` ends the options at the first operand."""
    options = Options([], [])
    rest = iter(args)
    for argument in rest:
        if argument == "--":
            options.operands.extend(rest)
        elif not is_option(argument):
            options.operands.extend([argument, *rest] if leading else [argument])
        elif argument in word_set(pairs):
            options.given.extend((argument, next(rest, None)) for _ in range(2))
        else:
            options.given.extend(_options_in(argument, word_set(valued), rest))
    return options


def _options_in(
    argument: str, valued: frozenset[str], rest: Iterator[str]
) -> Iterator[tuple[str, str | None]]:
    if argument.startswith("--") or argument in valued:
        name, equals, value = argument.partition("=")
        yield name, value if equals else next(rest, None) if name in valued else None
        return
    for end, letter in enumerate(argument[1:], start=2):
        if "-" + letter in valued:
            yield "-" + letter, argument[end:] or next(rest, None)
            return
        yield "-" + letter, None


def find_option(args: Sequence[str], names: str, valued: str = "") -> str | None:
    """One of these options, even where it seems to be a value or to follow `--`.

    A table that is wrong about which options take values must not hide an option that does harm.
    """
    for argument in filter(is_option, args if names else ()):
        for name, _ in _options_in(argument, word_set(valued), iter(())):
            if is_one_of(name, names):
                return name
    return None


def other_options(args: Sequence[str], names: str) -> list[str]:
    """The options that are not among these, as written and so with any value that is attached."""
    return [
        each for each in filter(is_option, args) if word_set(names).isdisjoint((each[:2], each.split("=")[0]))
    ]


def has_subcommand(args: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether the first operands match. A word that follows an option may be its value, and so may not."""
    wanted = list(patterns)
    may_be_a_value = False
    for argument in args:
        if not wanted:
            break
        if is_option(argument) or argument.startswith("+"):
            may_be_a_value = "=" not in argument
            continue
        if any(fnmatchcase(argument, choice) for choice in wanted[0].split("|")):
            del wanted[0]
        elif not may_be_a_value:
            return False
        may_be_a_value = False
    return not wanted


Value = TypeVar("Value")


class Forms(Generic[Value]):
    """A table keyed by forms of command, such as `git stash drop|clear` or `crontab -r`.

    A form is a program, its subcommands, and options of which one must be given. Programs and subcommands
    may have alternatives, and subcommands wildcards.
    """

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
