"""A note in a session's worktree, for a user who opens it in their own shell or editor."""

import contextlib
import os

from ..git.client import Repository
from ..sandbox.dependencies import dependency_folders
from ..workspace.paths import Mirror
from .installers import INSTALLERS

GUIDE = "WORKTREE-README.txt"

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
    commands = "".join(
        f"\n    {one.fresh}" for name, one in INSTALLERS.items() if (mirror.copy / name).exists()
    )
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
