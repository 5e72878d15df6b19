"""The locks that keep what is in use from being pruned.

Each is a file in `locks/`, where no command can reach it. Users share it, and pruning needs it alone. Only
who has it alone may delete it, so whoever gets a lock checks that it is still the file of that name.
"""

import atexit
import contextlib
import fcntl
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

LOCKS = "locks"


@contextlib.contextmanager
def hold(
    home: Path, name: str, directories: Sequence[Path] = (), project: Path | None = None
) -> Iterator[None]:
    """The directories need not exist yet. Their modification time becomes that of their last use."""
    with _shared(home / LOCKS / name, project) or contextlib.nullcontext():
        _touch(directories)
        try:
            yield
        finally:
            _touch(directories)


@functools.cache
def hold_until_exit(home: Path, name: str, *directories: Path) -> None:
    if file := _shared(home / LOCKS / name, None):
        atexit.register(file.close)
    _touch(directories)


@contextlib.contextmanager
def exclusive(home: Path, name: str) -> Iterator[bool]:
    """False if it is held. A session that starts meanwhile waits, so the block must be short."""
    try:
        file = _locked(home / LOCKS / name, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        file = None
    with file or contextlib.nullcontext():
        yield file is not None


def is_held(home: Path, name: str) -> bool:
    if not os.path.exists(home / LOCKS / name):
        return False
    with exclusive(home, name) as is_free:
        return not is_free


def project_of(home: Path, name: str) -> str:
    """Its path, or nothing if that is not known."""
    try:
        return os.fsdecode((home / LOCKS / name).read_bytes())
    except OSError:
        return ""


def _shared(path: Path, project: Path | None) -> BinaryIO | None:
    """A home that is full or read-only must not stop a session here."""
    try:
        file = _locked(path, fcntl.LOCK_SH)
    except OSError:
        return None
    if project:
        with contextlib.suppress(OSError):
            os.pwrite(file.fileno(), bytes(project), 0)
    return file


def _locked(path: Path, operation: int) -> BinaryIO:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    while True:
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0))
            fcntl.flock(file, operation)
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                    stack.pop_all()
                    return file


def _touch(directories: Sequence[Path]) -> None:
    for directory in directories:
        with contextlib.suppress(OSError):
            os.utime(directory, follow_symlinks=False)
