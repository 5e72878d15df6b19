"""What can be pruned in bosun's home. Nothing outside these directories ever is."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ...protocol.system.atomic import is_draft

Kind = Literal["checkpoints", "caches", "caches/config", "tmp", "logs"]  # The directory that it is in.
KINDS: tuple[Kind, ...] = ("checkpoints", "caches", "caches/config", "tmp", "logs")


class Item(NamedTuple):
    """What is kept or removed as a whole."""

    kind: Kind
    name: str
    used_at: float

    @property
    def path(self) -> str:
        """Below the home."""
        return f"{self.kind}/{self.name}"

    @property
    def lock(self) -> str:
        """A project's store and cache share one, as do a session's /tmp and browser, and a log's parts."""
        return self.name.removesuffix("-browser").removesuffix(".1")

    @property
    def is_of_a_project(self) -> bool:
        return self.kind in ("checkpoints", "caches")


def inventory(home: Path) -> list[Item]:
    items: list[Item] = []
    for kind in KINDS:
        for entry in _entries(home, kind):
            is_expected = entry.is_file if kind == "logs" else entry.is_dir
            if f"{kind}/{entry.name}" not in KINDS and not is_draft(entry.name):
                with contextlib.suppress(OSError):
                    if is_expected(follow_symlinks=False):
                        items.append(Item(kind, entry.name, entry.stat(follow_symlinks=False).st_mtime))
    return items


def discarded(home: Path) -> Iterator[os.DirEntry[str]]:
    """What has been renamed for deletion."""
    return (entry for kind in KINDS for entry in _entries(home, kind) if is_draft(entry.name))


def _entries(home: Path, kind: Kind) -> list[os.DirEntry[str]]:
    """What a link leads to may hold more than bosun put there."""
    if os.path.islink(home / kind) or os.path.islink(home / kind.partition("/")[0]):
        return []
    try:
        return list(os.scandir(home / kind))
    except OSError:
        return []
