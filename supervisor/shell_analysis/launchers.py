"""Launchers, such as `uv run` and `npx`: allowing a development tool once covers every way to start it.

It never approves leaving the sandbox, where a variable or a project's own copy of a program is a way out.
"""

import itertools
import re
from collections.abc import Sequence

from .arguments import any_unknown
from .families import family_of
from .interpreters import SOURCING, unversioned
from .options import word_set
from .readers import READERS
from .wrappers import WRAPPERS

# A launcher is allowed only with these: other modules run any code given, and `npx pytest` is a stranger's.
_OF_PYTHON = word_set("black flake8 isort mypy pip pylint pyright pytest ruff unittest")
_OF_NODE = word_set("eslint jest mocha playwright prettier tsc vite vitest")
_RUNNERS = ("", "uv run", "poetry run", "pdm run", "pipenv run")
_LAUNCHERS = [
    *((f"{runner} {form}", _OF_PYTHON) for runner in _RUNNERS for form in ("", "python -m")),
    # Not `npm exec`, which takes options of its own after the tool's name too.
    *((runner, _OF_NODE) for runner in ("", "npx", "bunx", "pnpm exec", "yarn exec")),
]
_SWITCH = (
    r"(CI|DEBUG|FORCE_COLOR|NO_COLOR|NODE_ENV|PYTHONDONTWRITEBYTECODE|PYTHONUNBUFFERED|RUST_BACKTRACE)=\w*"
)
_OWN_MODULES = r"PYTHONPATH=(\.|src|lib)"
_VENV = r"(\./)?\.?venv/bin/"
_FOLDERS = {_OF_PYTHON: _VENV, _OF_NODE: r"(\./)?node_modules/\.bin/"}


def tool_family(words: Sequence[str]) -> str | None:
    """`pytest (any launcher)` for `CI=1 timeout 60 .venv/bin/python -m pytest -q`."""
    if family := _launched(_past(f"{_SWITCH}|{_OWN_MODULES}", words)):
        # A launcher may run the project's code, which an approval of the bare program does not allow.
        return f"{family} (any launcher)"
    match _past(_SWITCH, words):
        case [source, script] if source in SOURCING and re.fullmatch(f"{_VENV}activate", script):
            return f"source {script.removeprefix('./')}"
        case ["node", "--test", *rest] if not any(word.startswith("-") for word in rest):
            return "node --test"
        case [name, *args]:
            return _plainly(name, args)
        case _:
            return None


def _past(switch: str, words: Sequence[str]) -> list[str]:
    """From the program on. Empty if its start cannot be known."""
    words = list(itertools.dropwhile(lambda word: re.fullmatch(switch, word), words))
    match words:
        case ["timeout", seconds, *rest] if re.fullmatch(r"\d+[smh]?", seconds):
            words = rest
        case ["time", *rest]:
            words = rest
    return [] if any_unknown(words[:3]) else words


def _launched(words: list[str]) -> str | None:
    for launcher, tools in _LAUNCHERS:
        count = len(start := launcher.split())
        names = [*(re.sub(f"^{_FOLDERS[tools]}", "", first) for first in words[:1]), *words[1 : count + 1]]
        names = ["python" if unversioned(name) == "python" else name for name in names]
        if names[:count] == start and not tools.isdisjoint(names[count:]):
            return family_of(names[count], words[count + 1 :])
    return None


def _plainly(name: str, args: list[str]) -> str | None:
    is_decided_elsewhere = name in READERS or name == "git" or not re.fullmatch(r"\w[\w.+-]*", name)
    runs_its_arguments = name in WRAPPERS and not set(args[:1]).isdisjoint(WRAPPERS[name].subcommands)
    return None if is_decided_elsewhere or runs_its_arguments else family_of(name, args)
