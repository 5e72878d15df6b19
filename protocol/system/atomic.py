"""Replacing a file so that a reader, or a crash, sees either all of the old or all of the new."""

import contextlib
import os
import stat
import sys


def replace_file(path: str | bytes | os.PathLike[str], data: bytes, *, new_mode: int = 0o666) -> None:
    """An existing file keeps its mode, owner and extended attributes; a link keeps pointing at it."""
    target = os.path.realpath(os.fsdecode(path))
    draft = os.path.join(os.path.dirname(target), f".bosun-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, new_mode)) as file:
            _copy_attributes(target, file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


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
