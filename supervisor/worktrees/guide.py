"""A note in a session's worktree, for a user who opens it in their own shell or editor."""

import contextlib
import os

from ..git.client import Repository
from ..sandbox.dependencies import dependency_folders
from ..workspace.paths import Mirror

GUIDE = "WORKTREE-README.txt"

_INSTALLERS = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "Pipfile.lock": "pipenv sync",
    "requirements.txt": "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
    "pixi.lock": "pixi install",
    "pnpm-lock.yaml": "pnpm install",
    "package-lock.json": "npm ci",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "composer.lock": "composer install",
    "Gemfile.lock": "bundle install",
}
_TEXT = """\
This is a git worktree that bosun made from {original}.

To bosun's commands, these folders hold the main checkout's dependencies:

    {folders}

To your own shell and editor they may be empty. A virtual environment that you have activated
in the main checkout runs the code there, and not this. To work here yourself, deactivate it, and
install the dependencies here{how}

bosun then uses what you installed. Git ignores this file, and you can delete it.
"""


def write_guide(mirror: Mirror, repository: Repository, ignored: list[str]) -> None:
    if not (folders := dependency_folders(mirror.original, ignored)):
        return
    commands = "".join(f"\n    {one}" for name, one in _INSTALLERS.items() if (mirror.copy / name).exists())
    text = _TEXT.format(
        original=mirror.original, folders=", ".join(folders[:10]), how=f":\n{commands}" if commands else "."
    )
    with contextlib.suppress(OSError):
        (exclude := repository.common_dir / "info" / "exclude").parent.mkdir(exist_ok=True)
        with exclude.open("a+b") as file:
            file.seek(0)
            if (line := f"/{GUIDE}".encode()) not in file.read().splitlines():
                file.write(b"\n%s\n" % line)
        with (mirror.copy / GUIDE).open("xb") as file:
            file.write(os.fsencode(text))
