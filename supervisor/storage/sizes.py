"""The disk space of each item. Sizes are saved, and so is a count under way, which the next run continues."""

import contextlib
import itertools
import math
import os
import stat
import time
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from ...protocol.system.atomic import replace_file
from .inventory import Item
from .locks import LOCKS, is_held

SIZES = ".sizes"
_FEW_FILES = 1000  # So few are counted again after every use.
_RECOUNT_S = 86_400
_SAVE_S = 0.1


class Size(msgspec.Struct):
    used_at: float = 0
    counted_at: float = 0
    total: int = 0  # In bytes.
    files: int = 0
    pending: list[bytes] = msgspec.field(default_factory=list)  # Directories. The last is being counted,
    offset: int = 0  # and this many of its entries have been.


def measure(
    home: Path, items: Collection[Item], *, recount_s: float = _RECOUNT_S, deadline: float = math.inf
) -> dict[Item, Size]:
    """A size with directories pending is a lower bound. The deadline is on the monotonic clock."""
    saved = _load(home)
    sizes: dict[Item, Size] = {}
    for item in items:
        size = saved.get(os.fsencode(item.path))
        sizes[item] = size if size and _is_usable(home, item, size, recount_s) else _begin(home, item)
    save_at = time.monotonic() + _SAVE_S
    # In a store, a file with another link is the project's own, and pruning would not free it.
    steps = (_count(home, size, shares_links=item.kind != "checkpoints") for item, size in sizes.items())
    for _ in itertools.chain.from_iterable(steps):
        if (now := time.monotonic()) > deadline:
            break
        if now > save_at:
            save_sizes(home, sizes)
            save_at = time.monotonic() + _SAVE_S
    save_sizes(home, sizes)
    return sizes


def measure_directory(home: Path, name: str, deadline: float) -> Size:
    """One that is not pruned."""
    size = Size(pending=[os.fsencode(name)])
    for _ in _count(home, size, shares_links=True):
        if time.monotonic() > deadline:
            break
    return size


def _is_usable(home: Path, item: Item, size: Size, recount_s: float) -> bool:
    is_recent = 0 <= time.time() - size.counted_at < recount_s
    if size.pending or (is_recent and size.files > _FEW_FILES):
        return True
    return size.used_at == item.used_at and recount_s > 0 and not is_held(home, item.lock)


def _begin(home: Path, item: Item) -> Size:
    size = Size(item.used_at, time.time())
    if item.kind != "logs":
        size.pending.append(os.fsencode(item.path))
    with contextlib.suppress(OSError):
        size.total = os.lstat(home / item.path).st_blocks * 512
    return size


def _count(home: Path, size: Size, *, shares_links: bool) -> Iterator[None]:
    """Yields wherever the size can be saved."""
    top = bytes(home) + b"/"
    while size.pending:
        directory = size.pending[-1]
        with contextlib.suppress(OSError), os.scandir(top + directory) as entries:
            for entry in itertools.islice(entries, size.offset, None):
                with contextlib.suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        size.pending.insert(-1, directory + b"/" + entry.name)
                        size.total += status.st_blocks * 512
                    elif shares_links or status.st_nlink == 1:
                        size.total += status.st_blocks * 512 // max(status.st_nlink, 1)
                size.files += 1
                size.offset += 1
                yield
        size.pending.pop()
        size.offset = 0


def _load(home: Path) -> dict[bytes, Size]:
    try:
        return msgspec.msgpack.decode((home / LOCKS / SIZES).read_bytes(), type=dict[bytes, Size])
    except (OSError, msgspec.DecodeError):
        return {}


def save_sizes(home: Path, sizes: dict[Item, Size]) -> None:
    data = msgspec.msgpack.encode({os.fsencode(item.path): size for item, size in sizes.items()})
    with contextlib.suppress(OSError):
        replace_file(home / LOCKS / SIZES, data, new_mode=0o600, syncs=False)
