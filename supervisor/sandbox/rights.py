"""A table of rights by path, and the mounts that it becomes. The deepest path that holds another decides."""

import contextlib
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping

from ..processes.profile import Mount, Right, is_within, right_at


def resolve_paths(names: Iterable[str]) -> list[str]:
    return [os.path.realpath(os.path.expanduser(name)) for name in names]


def show(rights: dict[str, Right], paths: Iterable[str]) -> None:
    for path in paths:
        if right_at(path, rights) == "none":
            rights[path] = "read"


def mask(rights: dict[str, Right], paths: Iterable[str]) -> None:
    """With all that is in them."""
    for path in paths:
        for inner in [one for one in rights if is_within(one, path)]:
            del rights[inner]
        rights[path] = "none"


def make_read_only(rights: dict[str, Right], paths: Iterable[str]) -> None:
    """With all that is in them. What is hidden stays so."""
    for path in paths:
        for one in [path, *(inner for inner in rights if is_within(inner, path))]:
            if right_at(one, rights) == "write":
                rights[one] = "read"


def mounts_of(rights: Mapping[str, Right], homes: Collection[str]) -> Iterator[Mount]:
    """A home is there even if it is empty."""
    for path, right in sorted(rights.items()):
        if right != "none" or path in homes or right_at(os.path.dirname(path), rights) != "none":
            with contextlib.suppress(OSError):
                status = os.stat(path)
                yield Mount(path, right, stat.S_ISDIR(status.st_mode), status.st_ino)
