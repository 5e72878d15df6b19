"""An index of the names in the workspace, for finding nested repositories and files that rules protect."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import trio

# Large, and made by tools that replace them whole.
_NOT_ENTERED = frozenset({".git", "node_modules", ".venv", "venv", "__pycache__", ".tox", ".nox"})
# A file system's clock is coarse, so a directory may change again without its time changing.
_SETTLED_NS = 50_000_000
_PAUSE_EVERY = 500


class _Listing(NamedTuple):
    version: tuple[int, int] | None
    entered: list[str]
    found: list[Path]


class NameIndex:
    """The paths that `wanted` picks. A directory is listed again only when it has changed."""

    def __init__(self, wanted: Callable[[os.DirEntry[str]], bool]) -> None:
        self._wanted = wanted
        self._listings: dict[str, _Listing] = {}

    async def find(self, folders: Iterable[Path]) -> list[Path]:
        """Links are not followed, and a directory that is picked is not entered."""
        found: list[Path] = []
        for count, listing in enumerate(self._walk(folders), 1):
            found += listing.found
            if count % _PAUSE_EVERY == 0:
                await trio.lowlevel.checkpoint()
        return sorted(found)

    def _walk(self, folders: Iterable[Path]) -> Iterator[_Listing]:
        waiting = [str(folder) for folder in folders]
        while waiting:
            try:
                listing = self._listing(waiting.pop())
            except OSError:
                continue
            waiting += listing.entered
            yield listing

    def _listing(self, folder: str) -> _Listing:
        status = os.lstat(folder)
        version = status.st_ino, status.st_ctime_ns
        if (known := self._listings.get(folder)) and known.version == version:
            return known
        is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
        listing = _Listing(version if is_settled else None, [], [])
        with os.scandir(folder) as entries:
            for entry in entries:
                if self._wanted(entry):
                    listing.found.append(Path(entry.path))
                elif entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_ENTERED:
                    listing.entered.append(entry.path)
        if os.path.basename(folder) == "target" and os.path.exists(f"{folder}/CACHEDIR.TAG"):  # Cargo's.
            listing = _Listing(listing.version, [], [])
        self._listings[folder] = listing
        return listing
