"""Atomic file writes and file locks.

A file is written as a draft and then renamed, so a reader, or a crash, sees all of the old or all of the new.
"""

import contextlib
import fcntl
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

_DRAFT_PREFIX, _DRAFT_SUFFIX = ".bosun-", ".tmp"


def replace_file(
    path: str | bytes | os.PathLike[str],
    data: bytes | Iterable[bytes],
    *,
    new_mode: int = 0o666,
    syncs: bool = True,
) -> None:
    """An existing file keeps its mode, owner and extended attributes; a link keeps pointing at it.

    Syncing guards against a power cut, and takes far longer than the rest.
    """
    target = os.path.realpath(os.fsdecode(path))
    draft = draft_beside(target)
    nameless = _open_anonymous(os.path.dirname(target), new_mode)
    try:
        with open(nameless or os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, new_mode), "wb") as file:
            _copy_attributes(target, file.fileno())
            file.writelines([data] if isinstance(data, bytes | bytearray) else data)
            file.flush()
            if syncs:
                os.fsync(file.fileno())
            if nameless:
                # Only when given a descriptor does Python ask the kernel to follow the link.
                os.link(f"/proc/self/fd/{nameless}", draft, src_dir_fd=nameless, follow_symlinks=True)
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def replace_symlink(path: bytes, target: bytes) -> None:
    draft = draft_beside(path)
    os.symlink(target, draft)
    os.replace(draft, path)


def create_locked(path: str | os.PathLike[str], data: bytes = b"") -> BinaryIO:
    """A new file that is locked until it is closed, or its owner dies.

    The lock is taken before the file gets its name, so nobody can mistake it for an abandoned one.
    """
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(open(draft := draft_beside(os.fspath(path)), "wb"))
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(data)
        file.flush()
        os.rename(draft, path)
        stack.pop_all()
    return file


def try_lock(file: int | IO[Any]) -> bool:
    """Take an exclusive lock without waiting. False if another process has one."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def lock_directory(folder: Path) -> Iterator[None]:
    """Lock a private directory, since replacing a file would leave its lock on the old one."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def remove_drafts(folder: str | os.PathLike[str]) -> None:
    """Those that a kill just before the rename has left. Nobody else may be writing in the folder."""
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if is_draft(name):
                os.unlink(os.path.join(folder, name))


def is_draft(name: str) -> bool:
    return name.startswith(_DRAFT_PREFIX) and name.endswith(_DRAFT_SUFFIX)


def draft_beside(path: str | bytes) -> str:
    """A fresh name for what is about to be renamed to that path."""
    name = f"{_DRAFT_PREFIX}{os.urandom(6).hex()}{_DRAFT_SUFFIX}"
    return os.path.join(os.path.dirname(os.fsdecode(path)), name)


def _open_anonymous(folder: str, mode: int) -> int | None:
    """A file that a kill in mid-write does not leave behind. Not every file system has them."""
    with contextlib.suppress(OSError, AttributeError):
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    return None


def _copy_attributes(source: str, descriptor: int) -> None:
    try:
        status = os.stat(source)
    except FileNotFoundError:
        return
    # Only root may give a file away, and some file systems have no owners, modes or attributes.
    with contextlib.suppress(OSError):
        os.fchown(descriptor, -1, status.st_gid)
        os.fchown(descriptor, status.st_uid, -1)
    with contextlib.suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            for name in os.listxattr(source):
                os.setxattr(descriptor, name, os.getxattr(source, name))
