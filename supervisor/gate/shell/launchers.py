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

# An interpreter or a launcher is allowed only with one of these, since other modules run any code given.
_TOOLS = listed(
    "biome black eslint flake8 isort jest mocha mypy pip playwright prettier pylint pyright pytest ruff tsc "
    "unittest venv vite vitest"
)
_LAUNCHERS = (
    ("bunx",), ("npx",), ("npm", "exec"), ("pdm", "run"), ("pipenv", "run"), ("pnpm", "exec"),
    ("poetry", "run"), ("python", "-m"), ("uv", "run"), ("yarn", "exec"),
)  # fmt: skip
_MAX_LAUNCHERS = 2  # As in `uv run python -m pytest`.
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
    name, *args = launched = _launched(words)
    if name in _TOOLS:
        return family_of(name, args)
    is_decided_elsewhere = name in READERS or name == "git" or not re.fullmatch(r"\w[\w.+-]*", name)
    runs_its_arguments = name in WRAPPERS and not set(args[:1]).isdisjoint(WRAPPERS[name].subcommands)
    return None if launched != words or is_decided_elsewhere or runs_its_arguments else family_of(name, args)


def _launched(words: list[str], depth: int = 1) -> list[str]:
    name = re.sub(f"^{_INSTALLED_IN}", "", words[0])
    for launcher in _LAUNCHERS:
        if (unversioned(name), *words[1 : len(launcher)]) == launcher and (rest := words[len(launcher) :]):
            return rest if depth == _MAX_LAUNCHERS else _launched(rest, depth + 1)
    return [name, *words[1:]]
