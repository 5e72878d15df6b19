"""The files that a search skipped, so that its answer does not pass for more than it is."""

import os
import stat
from collections import Counter, defaultdict
from typing import NamedTuple

from ....protocol.text import listed
from ..disk import open_regular
from ..paths import Workspace
from ..text import clip

_MAX_NAMES = 3
_MAX_NAME_BYTES = 100


class Reason(NamedTuple):
    text: str
    is_routine: bool = False  # True of most searches, so it is told only when nothing was found.


IGNORED = Reason("ignored, unless given as path", is_routine=True)
IGNORED_FOLDER = Reason(IGNORED.text)
LINK = Reason("links, unless given as path", is_routine=True)
BINARY = Reason("binary", is_routine=True)
UNREADABLE = Reason("could not be read")
UNLISTED = Reason("git could not say which ignored files there are tracked")
WIDE = Reason("UTF-16 or UTF-32; use read_file with `encoding`")
NOT_UTF8 = Reason("not UTF-8, so only ASCII can match; use read_file with `encoding`")


def too_large(max_bytes: int) -> Reason:
    return Reason(f"over {max_bytes >> 20} MiB; use a command")


class Skipped:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._counts = Counter[Reason]()
        self._names = defaultdict[Reason, list[str]](list)

    def add(self, path: str, reason: Reason) -> None:
        self._counts[reason] += 1
        if len(self._names[reason]) < _MAX_NAMES:
            self._names[reason].append(clip(self._workspace.show(path), _MAX_NAME_BYTES))

    def remarks(self, *, has_results: bool) -> list[str]:
        return [
            f"Not searched ({reason.text}): {listed(self._names[reason], _MAX_NAMES, count)}"
            for reason, count in sorted(self._counts.items(), key=lambda item: item[0].is_routine)
            if not (has_results and reason.is_routine)
        ]

    def read(self, path: str, max_bytes: int) -> bytes | None:
        """A file's content, or None once the reason is noted."""
        try:
            status = os.lstat(path)
            if stat.S_ISREG(status.st_mode) and status.st_size <= max_bytes:
                with open_regular(path) as file:
                    return file.read()
            self.add(path, LINK if stat.S_ISLNK(status.st_mode) else too_large(max_bytes))
        except OSError:
            self.add(path, UNREADABLE)
        return None
