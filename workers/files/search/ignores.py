"""Finding the ignore files, such as .gitignore, that apply in a directory."""

import contextlib
import os
import subprocess
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..disk import read_if_possible
from ..text import BOM
from .rules import Rules

_IGNORE_FILES = (".gitignore", ".ignore")
_MAX_FILE_BYTES = 2**20
_GIT_TIMEOUT_S = 5


@dataclass(frozen=True)
class Ignores:
    layers: tuple[Rules, ...] = ()  # An earlier one overrides a later one.

    def exclude(self, path: str, is_folder: bool) -> bool:
        for rules in self.layers:
            if (verdict := rules.verdict(path, is_folder)) is not None:
                return verdict
        return False

    def may_match(self, folder: str, files: list[str]) -> bool:
        return any(rules.may_match(folder, files) for rules in self.layers)

    def entering(self, folder: str, names: Container[str]) -> "Ignores":
        """The rules inside `folder`, which holds `names`. A repository starts afresh, as it does for git."""
        own = [Path(folder, name) for name in _IGNORE_FILES if name in names]
        if ".git" in names:
            return Ignores()._adding(folder, [*_repository_excludes(Path(folder)), *own])
        return self._adding(folder, own)

    def _adding(self, folder: str, files: Iterable[Path]) -> "Ignores":
        lines = [line for file in files for line in _read(file).split("\n") if line]
        return Ignores((Rules(folder, lines), *self.layers)) if lines else self


def inherited_by(root: Path, workspace: Path) -> Ignores:
    """The rules from above `root`. There are none if they ignore it, since it was asked for by name."""
    lineage = [root, *root.parents]
    repository = repository_of(root)
    top = repository or (workspace if workspace in lineage else root)
    ignores = Ignores()
    for child in reversed(lineage[: lineage.index(top)]):
        names = (*_IGNORE_FILES, ".git") if child.parent == repository else _IGNORE_FILES
        ignores = ignores.entering(str(child.parent), names)
        if ignores.exclude(str(child), is_folder=True):
            return Ignores()
    return ignores


def repository_of(folder: Path) -> Path | None:
    return next((one for one in (folder, *folder.parents) if os.path.lexists(one / ".git")), None)


def _repository_excludes(repository: Path) -> list[Path]:
    git_folder = repository / ".git"
    if pointer := _read(git_folder).removeprefix("gitdir:").strip():  # A linked worktree, or a submodule.
        git_folder = repository / pointer
    common_folder = git_folder / _read(git_folder / "commondir").strip()
    files = (_user_excludes(repository), common_folder / "info" / "exclude")
    return [Path(os.path.realpath(file)) for file in files]  # Unlike .gitignore, these may be links.


def _user_excludes(repository: Path) -> Path:
    # Only git can read its configuration rightly, with its includes and conditions.
    command = ["git", "-C", repository, "config", "--path", "--get", "core.excludesFile"]
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_TIMEOUT_S
        )
        if configured := answer.stdout.removesuffix(b"\n"):
            return repository / os.fsdecode(configured)
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore")


def _read(file: Path) -> str:
    data = read_if_possible(file, _MAX_FILE_BYTES) or b""
    return "" if b"\0" in data else os.fsdecode(data).removeprefix(BOM)
