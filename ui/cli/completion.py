"""Shell completion. typer's own knows nothing of the options that every command shares."""

from collections.abc import Sequence
from typing import Any

import typer.main

from .app import build_app
from .options import OPTIONS


def candidates(words: Sequence[str]) -> list[str]:
    *earlier, last = words or [""]
    command: Any = typer.main.get_command(build_app())
    values = {option.flag: option.words.split() for option in OPTIONS if option.metavar}
    wanted: list[str] | None = None  # The values of the option that came last.
    for word in earlier:
        if wanted is not None:
            wanted = wanted if word == "=" else None  # bash makes that a word of its own.
        else:
            command = getattr(command, "commands", {}).get(word, command)
            values |= {
                flag: _choices(one) for one in command.params if _takes_a_value(one) for flag in one.opts
            }
            wanted = values.get(word)
    if wanted is None and last.startswith("-"):
        wanted = [
            "--help",
            *(one.flag for one in OPTIONS),
            *(flag for one in command.params for flag in one.opts),
        ]
    elif wanted is None:
        arguments = (one for one in command.params if one.param_type_name == "argument")
        wanted = [*getattr(command, "commands", ()), *(word for one in arguments for word in _choices(one))]
    return sorted(word for word in wanted if word.startswith(last.removeprefix("=")))


def _takes_a_value(parameter: Any) -> bool:
    return parameter.param_type_name == "option" and not parameter.is_flag


def _choices(parameter: Any) -> list[str]:
    return [one.value for one in parameter.shell_complete(None, "")]
