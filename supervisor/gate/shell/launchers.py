"""The many ways of starting one development tool, so that allowing it once covers them all.

It never approves leaving the sandbox, where a variable or a project's own copy of a program is a way out.
"""

import itertools
import re
from collections.abc import Sequence

from .arguments import any_unknown
from .families import family_of
from .interpreters import SOURCING, unversioned
from .options import listed
from .readers import READERS
from .wrappers import WRAPPERS

# A launcher is allowed only with these: other modules run any code given, and `npx pytest` is a stranger's.
_OF_PYTHON = listed("black flake8 isort mypy pip pylint pyright pytest ruff unittest venv")
_OF_NODE = listed("eslint jest mocha playwright prettier tsc vite vitest")
_LAUNCHERS = {
    **dict.fromkeys(
        ("python -m", "uv run", "uv run python -m", "poetry run", "poetry run python -m"), _OF_PYTHON
    ),
    **dict.fromkeys(("pdm run", "pipenv run"), _OF_PYTHON),
    # Not `npm exec`, which takes options of its own after the tool's name too.
    **dict.fromkeys(("npx", "bunx", "pnpm exec", "yarn exec"), _OF_NODE),
    "": _OF_PYTHON | _OF_NODE,
}
_SWITCH = (
    r"(CI|DEBUG|FORCE_COLOR|NO_COLOR|NODE_ENV|PYTHONDONTWRITEBYTECODE|PYTHONUNBUFFERED|RUST_BACKTRACE)=\w*"
    r"|PYTHONPATH=(\.|src|lib)"
)
_INSTALLED_IN = r"(\./)?(\.?venv/bin|node_modules/\.bin)/"


def tool_family(words: Sequence[str]) -> str | None:
    """`pytest` for `CI=1 timeout 60 .venv/bin/python -m pytest -q`."""
    words = list(itertools.dropwhile(lambda word: re.fullmatch(_SWITCH, word), words))
    match words:
        case ["timeout", seconds, *rest] if re.fullmatch(r"\d+[smh]?", seconds):
            words = rest
        case ["time", *rest]:
            words = rest
    if not words or any_unknown(words[:3]):
        return None
    match words:
        case [source, script] if source in SOURCING and re.fullmatch(f"{_INSTALLED_IN}activate", script):
            return f"source {script.removeprefix('./')}"
        case ["node", "--test", *rest] if not any(word.startswith("-") for word in rest):
            return "node --test"
    return _launched(words) or _plainly(words[0], words[1:])


def _launched(words: list[str]) -> str | None:
    name = re.sub(f"^{_INSTALLED_IN}", "", words[0])
    words = ["python" if unversioned(name) == "python" else name, *words[1:]]
    for launcher, tools in _LAUNCHERS.items():
        count = len(start := launcher.split())
        if words[:count] == start and not tools.isdisjoint(words[count : count + 1]):
            return family_of(words[count], words[count + 1 :])
    return None


def _plainly(name: str, args: list[str]) -> str | None:
    is_decided_elsewhere = name in READERS or name == "git" or not re.fullmatch(r"\w[\w.+-]*", name)
    runs_its_arguments = name in WRAPPERS and not set(args[:1]).isdisjoint(WRAPPERS[name].subcommands)
    return None if is_decided_elsewhere or runs_its_arguments else family_of(name, args)
