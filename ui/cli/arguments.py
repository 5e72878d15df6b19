"""Letting options stand anywhere on the command line, which typer does not."""

from collections.abc import Mapping, Sequence

_SHORT_COMMANDS = {"-c": "continue", "--continue": "continue"}


def hoist(arguments: Sequence[str], takes_value: Mapping[str, bool]) -> list[str]:
    """Move the root's options ahead of the subcommand. Whatever follows `--` is left alone."""
    options: list[str] = []
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        name, equals, _ = word.partition("=")
        if word == "--":
            rest += [word, *words]
        elif name not in takes_value:
            rest.append(word if rest else _SHORT_COMMANDS.get(word, word))
        elif not takes_value[name] or equals:
            options.append(word)
        elif (value := next(words, None)) is None or value.startswith("--"):
            return [word]  # On its own, it gets typer's message about a missing value.
        else:
            options += [word, value]
    return options + rest
