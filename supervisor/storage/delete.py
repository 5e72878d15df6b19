"""Deleting a tree that commands have made. `shutil.rmtree` fails on one that is read-only or very deep."""

import contextlib
import os
from collections.abc import Iterator


def delete_tree(path: str) -> None:
    """Each directory is moved to the top and emptied there, so depth costs nothing. No link is followed."""
    with _opened(path, None) as top:
        pending = _empty(top, top)
        while pending:
            name = pending.pop()
            with contextlib.suppress(OSError):
                with _opened(name, top) as directory:
                    pending += _empty(directory, top)
                os.rmdir(name, dir_fd=top)
    os.rmdir(path)


def _empty(directory: int, top: int) -> list[str]:
    """Gives the names that its directories now have at the top."""
    names: list[str] = []
    with os.scandir(directory) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if not entry.is_dir(follow_symlinks=False):
                    os.unlink(entry.name, dir_fd=directory)
                elif directory == top:
                    names.append(entry.name)
                else:
                    with _opened(entry.name, directory):  # Only a writable directory can be moved.
                        os.rename(
                            entry.name, name := os.urandom(8).hex(), src_dir_fd=directory, dst_dir_fd=top
                        )
                    names.append(name)
    return names


@contextlib.contextmanager
def _opened(name: str, parent: int | None) -> Iterator[int]:
    """And made writable. A file's mode is never changed: it may have another link, in a project."""
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    try:
        descriptor = os.open(name, flags, dir_fd=parent)
    except PermissionError:
        os.chmod(name, 0o700, dir_fd=parent)
        descriptor = os.open(name, flags, dir_fd=parent)
    try:
        with contextlib.suppress(PermissionError):
            os.fchmod(descriptor, 0o700)
        yield descriptor
    finally:
        os.close(descriptor)
