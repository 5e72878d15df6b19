"""The directory walk of a search. Files come lazily and in order, so a search can stop early."""

import itertools
import os
import stat
from collections.abc import Callable, Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ....protocol.jobs import Search
from ..disk import require_regular
from ..paths import Workspace, to_path
from .globs import folder_named_by, selection
from .ignores import Ignores, inherited_by, repository_of
from .rules import Rules
from .skipped import IGNORED, IGNORED_FOLDER, LINK, UNREADABLE, Reason, Skipped
from .tracked import Tracked

_ANY_NAME = "\x01"  # Only a rule for everything in a folder matches it.


class Found(NamedTuple):
    """Files that follow each other in one folder."""

    paths: Sequence[str]  # Not Paths: making one for every file would take longer than the rest of the walk.
    withheld: bool = False  # They are to be counted, but neither opened nor named.
    whole_folder: str | None = None  # Theirs, if all files directly in it are regular and to be searched.


class _Scope(NamedTuple):
    """What decides which entries of a folder are ignored."""

    ignores: Ignores
    tracked: Container[str]
    is_ignored: bool = False  # The folder was entered only for its tracked files.


_Pending = Found | tuple[os.DirEntry[str], _Scope]


def find_files(job: Search, workspace: Workspace, skipped: Skipped) -> Iterator[Found]:
    withheld = Rules("/", job.withheld, ignore_case=True)
    # A list, so that every root is checked even if the first one fills the answer.
    walks = [_start(root, job, withheld, workspace, skipped) for root in sorted(map(to_path, job.roots))]
    if len(walks) == 1:
        yield from walks[0]
        return
    seen: set[str] = set()  # Roots may overlap.
    for found in itertools.chain(*walks):
        yield found._replace(paths=[path for path in found.paths if path not in seen])
        seen.update(found.paths)


def _start(
    root: Path, job: Search, withheld: Rules, workspace: Workspace, skipped: Skipped
) -> Iterator[Found]:
    workspace.require_resolved(root)
    mode = root.lstat().st_mode
    if not stat.S_ISDIR(mode):
        require_regular(mode, workspace.show(root))
        return iter([Found([str(root)])])
    top = folder_named_by(job.glob, root)
    if any(withheld.verdict(str(folder), is_folder=True) for folder in (top, *top.parents)):
        return iter([Found([str(top)], withheld=True)])
    os.scandir(top).close()  # A folder further down is skipped if unreadable, but this one was asked for.
    walk = _Walk(
        selection(job.glob, job.file_type, root), withheld, skipped, is_named=job.is_named or top != root
    )
    tracked = Tracked(str(top), skipped) if repository_of(top) else ()
    return walk.below(str(top), _Scope(inherited_by(top, workspace.root), tracked))


class _Walk:
    """In a folder that was named, ignored files count too.

    Its ignored subfolders do not, unless a rule ignores all that it holds: naming a package is not asking
    for its node_modules.
    """

    def __init__(
        self, selects: Callable[[str], bool] | None, withheld: Rules, skipped: Skipped, *, is_named: bool
    ) -> None:
        self._selects, self._withheld, self._skipped, self._is_named = selects, withheld, skipped, is_named

    def below(self, top: str, scope: _Scope) -> Iterator[Found]:
        """Files and links, and the folders that were not entered because they are withheld."""
        pending = self._children(top, scope, is_top=True)
        while pending:
            if isinstance(item := pending.pop(), Found):
                yield item
                continue
            entry, scope = item
            path, is_folder = entry.path, entry.is_dir(follow_symlinks=False)
            if entry.name == ".git":
                continue
            if self._selects and not (is_folder or self._selects(path)):
                if entry.is_symlink() and os.path.isdir(path):
                    self._skip(path, LINK, is_folder=True)
                continue
            is_ignored = scope.is_ignored or (
                (is_folder or not self._is_named) and scope.ignores.exclude(path, is_folder)
            )
            if is_ignored and path not in scope.tracked:
                self._skip(path, IGNORED_FOLDER if self._is_named else IGNORED, is_folder=is_folder)
            elif self._withheld.verdict(path, is_folder):
                yield Found([path], withheld=True)
            elif is_folder:
                pending += self._children(path, scope._replace(is_ignored=is_ignored))
            elif entry.is_symlink() or entry.is_file():
                yield Found([path])

    def _children(self, folder: str, scope: _Scope, *, is_top: bool = False) -> list[_Pending]:
        """In reverse order, for a stack."""
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            self._skipped.add(folder, UNREADABLE)
            return []
        ignores = scope.ignores.entering(folder, entries)
        if is_top and self._is_named and ignores.exclude(f"{folder}/{_ANY_NAME}", is_folder=True):
            ignores = Ignores()
        if ".git" in entries:
            inside = _Scope(ignores, Tracked(folder, self._skipped))
        else:
            inside = _Scope(ignores, scope.tracked, scope.is_ignored)
        ordered = [entries[name] for name in sorted(entries)]
        if not self._takes_every_file(folder, entries, inside):
            return [(entry, inside) for entry in reversed(ordered)]
        children: list[_Pending] = []
        for are_files, run in itertools.groupby(ordered, os.DirEntry.is_file):
            if are_files:
                children.append(Found([entry.path for entry in run], whole_folder=folder))
            else:
                children += [(entry, inside) for entry in run]
        return children[::-1]

    def _takes_every_file(self, folder: str, entries: dict[str, os.DirEntry[str]], scope: _Scope) -> bool:
        """True of most folders, and many times quicker to see than each file's verdict."""
        if self._selects or scope.is_ignored or ".git" in entries:
            return False
        names = [name for name, entry in entries.items() if entry.is_file(follow_symlinks=False)]
        return not (
            any(map(os.DirEntry.is_symlink, entries.values()))
            or scope.ignores.may_match(folder, names)
            or self._withheld.may_match(folder, names)
        )

    def _skip(self, path: str, reason: Reason, *, is_folder: bool) -> None:
        if not self._withheld.verdict(path, is_folder):
            self._skipped.add(path, reason)
