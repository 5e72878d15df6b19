"""The directory walk of a search. Files come lazily and in order, so a search can stop early."""

import os
import stat
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

from ....protocol.jobs import Search
from ..disk import require_regular
from ..paths import Workspace, to_path
from .globs import compile_glob, folder_named_by
from .ignores import Ignores, inherited_by, repository_of
from .rules import Rules
from .skipped import IGNORED, IGNORED_FOLDER, LINK, UNREADABLE, Reason, Skipped
from .tracked import Tracked

_ANY_NAME = "\x01"  # Only a rule for everything in a folder matches it.


class Found(NamedTuple):
    path: str  # Not a Path: making one for every file would take longer than the rest of the walk.
    withheld: bool = False  # It is to be counted, but neither opened nor named.


class _Scope(NamedTuple):
    """What decides which entries of a folder are ignored."""

    ignores: Ignores
    tracked: Container[str]
    is_ignored: bool = False  # The folder was entered only for its tracked files.


def find_files(job: Search, workspace: Workspace, skipped: Skipped) -> Iterator[Found]:
    withheld = Rules("/", job.withheld, ignore_case=True)
    # A list, so that every root is checked even if the first one fills the answer.
    walks = [_start(root, job, withheld, workspace, skipped) for root in sorted(map(to_path, job.roots))]
    if len(walks) == 1:
        yield from walks[0]
        return
    seen: set[Found] = set()  # Roots may overlap.
    for walk in walks:
        for found in walk:
            if found not in seen:
                seen.add(found)
                yield found


def _start(
    root: Path, job: Search, withheld: Rules, workspace: Workspace, skipped: Skipped
) -> Iterator[Found]:
    workspace.require_resolved(root)
    mode = root.lstat().st_mode
    if not stat.S_ISDIR(mode):
        require_regular(mode, workspace.show(root))
        return iter([Found(str(root))])
    top = folder_named_by(job.glob, root)
    if any(withheld.verdict(str(folder), is_folder=True) for folder in (top, *top.parents)):
        return iter([Found(str(top), withheld=True)])
    os.scandir(top).close()  # A folder further down is skipped if unreadable, but this one was asked for.
    walk = _Walk(compile_glob(job.glob, root), withheld, skipped, is_named=job.is_named or top != root)
    tracked = Tracked(str(top), skipped) if repository_of(top) else ()
    return walk.below(str(top), _Scope(inherited_by(top, workspace.root), tracked))


class _Walk:
    """In a folder that was named, ignored files count too.

    Its ignored subfolders do not, unless a rule ignores all that it holds: naming a package is not asking
    for its node_modules.
    """

    def __init__(
        self, selects: Callable[[str], bool], withheld: Rules, skipped: Skipped, *, is_named: bool
    ) -> None:
        self._selects, self._withheld, self._skipped, self._is_named = selects, withheld, skipped, is_named

    def below(self, top: str, scope: _Scope) -> Iterator[Found]:
        """Files and links, and the folders that were not entered because they are withheld."""
        pending = self._children(top, scope)
        if self._is_named and pending and pending[0][1].ignores.exclude(f"{top}/{_ANY_NAME}", is_folder=True):
            pending = [(entry, scope._replace(ignores=Ignores())) for entry, scope in pending]
        while pending:
            entry, scope = pending.pop()
            path, is_folder = entry.path, entry.is_dir(follow_symlinks=False)
            if entry.name == ".git":
                continue
            if not (is_folder or self._selects(path)):
                if entry.is_symlink() and os.path.isdir(path):
                    self._skip(path, LINK, is_folder=True)
                continue
            is_ignored = scope.is_ignored or (
                (is_folder or not self._is_named) and scope.ignores.exclude(path, is_folder)
            )
            if is_ignored and path not in scope.tracked:
                self._skip(path, IGNORED_FOLDER if self._is_named else IGNORED, is_folder=is_folder)
            elif self._withheld.verdict(path, is_folder):
                yield Found(path, withheld=True)
            elif is_folder:
                pending += self._children(path, scope._replace(is_ignored=is_ignored))
            elif entry.is_symlink() or entry.is_file():
                yield Found(path)

    def _children(self, folder: str, scope: _Scope) -> list[tuple[os.DirEntry[str], _Scope]]:
        """In reverse order, for a stack."""
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            self._skipped.add(folder, UNREADABLE)
            return []
        ignores = scope.ignores.entering(folder, entries)
        if ".git" in entries:
            inside = _Scope(ignores, Tracked(folder, self._skipped))
        else:
            inside = scope._replace(ignores=ignores)
        return [(entries[name], inside) for name in sorted(entries, reverse=True)]

    def _skip(self, path: str, reason: Reason, *, is_folder: bool) -> None:
        if not self._withheld.verdict(path, is_folder):
            self._skipped.add(path, reason)
