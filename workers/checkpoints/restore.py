"""Restoring files: the only code in this worker that changes them. It never writes through a link."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence

from ...protocol.system.atomic import replace_file, replace_symlink
from ..runtime import is_disk_full_error, uninterrupted
from .coverage import CACHES
from .formats import Change, is_folder
from .git_undo import change_through_git, unpack
from .store import MissingObjectError, Store

_NOT_EMPTY, _NO_FOLDER, _NO_COPY = (
    "it holds other files",
    "its folder is no longer there",
    "its saved copy is missing or damaged",
)
LASTING_FAULTS = frozenset({_NOT_EMPTY, _NO_FOLDER, _NO_COPY})  # Another try would not help.
_FAULTS = {errno.ENOTEMPTY: _NOT_EMPTY, errno.ELOOP: "a link is now on its way"}


def restore(
    changes: Sequence[Change], packs: Sequence[Change], store: Store, folders: Sequence[bytes]
) -> dict[bytes, str]:
    """Why each path that is not restored could not be. A full disk ends it."""
    faults: dict[bytes, str] = {}
    inside = tuple(folder.rstrip(b"/") + b"/" for folder in folders)

    def attempt(action: Callable[[Change, Store], None], change: Change) -> None:
        try:
            if not (change.path + b"/").startswith(inside):
                faults[change.path] = _NO_FOLDER
            elif change.path not in faults:
                with uninterrupted(), _writable_parent(change.path.partition(b"//")[0]):
                    action(change, store)
        except MissingObjectError:
            faults[change.path] = _NO_COPY
        except OSError as error:
            if is_disk_full_error(error):
                raise
            faults[change.path] = _FAULTS.get(error.errno or 0) or (error.strerror or str(error)).lower()

    through_git = [change for change in changes if b"//" in change.path]
    changes = [change for change in changes if b"//" not in change.path]
    moves = [change for change in changes if change.source]
    for change in moves:
        attempt(_move, change)
    moved = {path for change in moves for path in (change.path, change.source)}
    ordered = sorted(
        (change for change in changes if change.path not in moved), key=lambda change: change.path
    )
    for change in filter(_is_in_the_way, reversed(ordered)):
        attempt(_remove, change)
    for change in (change for change in ordered if change.after):
        attempt(_make, change)
    for change in (change for change in reversed(ordered) if is_folder(change.after)):
        attempt(_set_mode, change)  # Last, since it may close the folder.
    with contextlib.suppress(MissingObjectError):  # Git says so if it lacks an object.
        unpack(store, packs)
    for change in sorted(through_git, key=lambda change: bool(change.after)):  # A name may be needed again.
        attempt(change_through_git, change)
    return faults


def _is_in_the_way(change: Change) -> bool:
    now, wanted = change.before, change.after
    return now is not None and (wanted is None or wanted.kind != now.kind)


def _move(change: Change, _: Store) -> None:
    os.makedirs(os.path.dirname(change.path), exist_ok=True)
    with _writable_parent(change.source):
        os.rename(change.source, change.path)


def _remove(change: Change, store: Store) -> None:
    if change.after and change.after.kind == "file":
        for _ in store.content(change.after):  # Nothing goes before its replacement is known to be there.
            pass
    if not is_folder(change.before):
        os.unlink(change.path)
        return
    if (names := set(os.listdir(change.path))) <= CACHES:
        for name in names:
            shutil.rmtree(os.path.join(change.path, name), ignore_errors=True)
    os.rmdir(change.path)


def _make(change: Change, store: Store) -> None:
    path, now, wanted = change.path, change.before, change.after
    assert wanted
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if wanted.kind == "folder":
        os.makedirs(path, exist_ok=True)
    elif wanted.kind == "link":
        replace_symlink(path, wanted.content)
    else:
        if os.path.islink(path):
            raise OSError(errno.ELOOP, "")
        if not (now and now.kind == "file" and now.content == wanted.content):
            replace_file(path, store.content(wanted), new_mode=wanted.mode, syncs=False)
        _set_mode(change, store)


def _set_mode(change: Change, _: Store) -> None:
    assert change.after
    if stat.S_IMODE(os.lstat(change.path).st_mode) != change.after.mode:
        os.chmod(change.path, change.after.mode)


@contextlib.contextmanager
def _writable_parent(path: bytes) -> Iterator[None]:
    """A command may have made the folder read-only."""
    folder = os.path.dirname(path)
    if os.path.realpath(folder) != folder:
        raise OSError(errno.ELOOP, "")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            if not (mode := stat.S_IMODE(os.lstat(folder).st_mode)) & stat.S_IWUSR:
                os.chmod(folder, mode | stat.S_IWUSR)
                stack.callback(os.chmod, folder, mode)
        yield
