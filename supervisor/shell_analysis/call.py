"""One invocation of a program, and the ways in which its arguments become paths."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from . import disk
from .arguments import UNKNOWN, shown
from .findings import Findings
from .limits import MAX_PATH
from .options import word_set
from .state import State

STREAMS = frozenset({"/dev/null", "/dev/stdout", "/dev/stderr"})
_TERMINALS_AND_PIPES = ("/dev/tty", "/dev/zero", "/dev/full", "/dev/fd/", "/dev/pts/")
_DISKS = tuple(
    f"/dev/{name}" for name in word_set("sd hd vd xvd nvme mmcblk disk rdisk mapper/ dm- md loop mem")
)


class Stdin(NamedTuple):
    """What a command gets on its standard input. By default: something that the text does not show."""

    text: str | None = None  # From a here-document or a here-string.
    is_file: bool = False
    is_piped: bool = False
    is_download: bool = False  # A download may arrive here, or through a substitution in the arguments.


class Call(NamedTuple):
    program: str  # Without its folder.
    args: Sequence[str]
    state: State
    input: Stdin
    found: Findings
    start: str  # Stands in for an unknown folder, so that a name such as `.env` is still seen.
    is_plain: bool  # No variable is set for it, and nothing wraps it that could change what it does.
    run: Callable[["Call", Sequence[str]], None]  # Inspects a command that this one starts.
    run_code: Callable[["Call", str, bool], None]  # The same for code; the flag says that it is like bash.

    def inside(self, folder: str) -> "Call":
        path = self.locate(folder)
        return self._replace(state=self.state._replace(folder=path and disk.resolve(path)))

    def run_joined(self, words: Sequence[str]) -> None:
        """Programs that join words into code often have an option that keeps them apart, so look at both."""
        if any(" " in word for word in words[1:]):
            self.run(self, words)
        self.run_code(self, " ".join(words), True)

    def locate(self, word: str) -> str | None:
        base = "/" if word.startswith("/") else self.state.folder
        return None if base is None or UNKNOWN in word or len(word) > MAX_PATH else os.path.join(base, word)

    def is_folder(self, word: str) -> bool:
        path = self.locate(word)
        return path is not None and disk.is_folder(path)

    def opens(self, words: Iterable[str]) -> None:
        for word in words:
            if word in ("", "-") or word in STREAMS or len(word) > MAX_PATH:
                continue
            path = os.path.join(self.state.folder or self.start, shown(word))
            for form in ("/" + os.path.normpath(path).lstrip("/"), disk.resolve(path)):
                self.found.named[form] = None
                if fnmatchcase(form, "/proc/*/environ"):
                    self.found.mark_not_read_only("a process's environment may hold credentials")

    def may_open(self, arguments: Iterable[str]) -> None:
        """For arguments whose meaning is not known."""
        self.opens(dict.fromkeys(path for argument in arguments for path in _paths_in(argument)))

    def destroys(self, words: Iterable[str], *, follows_links: bool) -> None:
        for word in words:
            known, is_cut, _ = word.partition(UNKNOWN)
            path = self.locate(known[: known.rfind("/") + 1] if is_cut else known) if known else None
            if path is None or path in STREAMS or os.path.normpath(path).startswith(_TERMINALS_AND_PIPES):
                continue
            path = disk.resolve(path) if follows_links else disk.resolve_folder_of(path)
            if path.startswith(_DISKS):
                self.found.mark_hazard("writes straight to a device")
            self.found.destroys[path] = None

    def lists(self, words: Iterable[str]) -> None:
        self.found.listed |= dict.fromkeys(map(os.path.normpath, filter(None, map(self.locate, words))))

    def sweeps(self, words: Iterable[str]) -> None:
        for path in map(self.locate, words):
            if path and disk.is_folder(path):
                self.found.sweeps[disk.resolve(path)] = None


def _paths_in(argument: str) -> Iterator[str]:
    """The paths in `path`, `-fpath`, `--option=path`, `field=@path`, `HEAD:path` and `file://path`."""
    if len(argument) > MAX_PATH or ("://" in argument and "file://" not in argument):
        return
    if not argument.startswith("-"):
        yield argument
    elif argument[2:3] in (".", "/") or (not argument.startswith("--") and "/" in argument):
        yield argument[2:]
    if "\n" not in argument:
        yield from (argument.partition(mark)[2] for mark in ("=", "@", "file://") if mark in argument)
        if ":" in argument and "://" not in argument:
            yield from argument.split(":", 3)
