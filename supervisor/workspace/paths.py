"""The workspace's directories, and resolving the paths in a tool call."""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from ...protocol.text import valid_text
from ..errors import InvalidCallError, UsageError
from .credentials import Credentials
from .scratch import TMP_VARIABLES, Scratch

MAX_PATH_CHARS = 4096


class Mirror(msgspec.Struct, frozen=True):
    """A worktree, and the tree that it stands in for."""

    original: Path
    copy: Path

    def forth(self, path: Path) -> Path:
        is_original = path.is_relative_to(self.original) and not path.is_relative_to(self.copy)
        return self.copy / path.relative_to(self.original) if is_original else path

    def back(self, path: Path) -> Path:
        return self.original / path.relative_to(self.copy) if path.is_relative_to(self.copy) else path


class Workspace(msgspec.Struct, frozen=True):
    root: Path
    added: tuple[Path, ...] = ()
    isolations: tuple[Mirror, ...] = ()  # For an isolated subagent: the outermost first.
    worktree: Mirror | None = None  # The session's own.
    is_unfenced: bool = False  # On a disposable machine, file tools may change what is outside it too.

    @property
    def mirrors(self) -> tuple[Mirror, ...]:
        """From the user's checkout to the worktree that this is in."""
        return (self.worktree, *self.isolations) if self.worktree else self.isolations

    @property
    def hidden(self) -> tuple[Path, ...]:
        return tuple(mirror.original for mirror in self.isolations)

    def redirection(self, path: Path) -> str | None:
        """What an agent in a worktree is told of a path in the tree that the worktree stands in for."""
        own = path
        for mirror in () if self.holds(path) else self.mirrors:
            own = mirror.forth(own)
        if own == path:
            return None
        if self.worktree and not any(map(path.is_relative_to, self.hidden)):
            is_setting = str(path).startswith(f"{self.worktree.original}/.")  # Skills are used from there.
            is_twin = own.is_file() and not is_setting
            return valid_text(f"{path} is the main checkout's. Your own copy is {own}.") if is_twin else None
        caveat = "" if os.path.lexists(own) else " It is not there yet: most ignored files are not copied."
        return valid_text(
            f"{path} is in the tree that you are isolated from. Your own copy is {own}.{caveat}"
        )

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.root, *self.added)

    def holds(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self.folders)

    def show(self, path: Path) -> str:
        return valid_text(str(path.relative_to(self.root) if path.is_relative_to(self.root) else path))


class Paths:
    """One call's paths. Each is resolved once, so the worker gets exactly what the gate judged."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.scratch: Scratch | None = None  # Known once the sandbox has been probed.
        self.real_path: Callable[[Path], Path | str] = os.path.realpath  # A worktree has links of its own.
        self.in_scratch: set[Path] = set()  # The paths so far that were named as scratch files, and are.
        self._resolved: dict[Path, Path] = {}
        self._links: dict[Path, None] = {}

    @property
    def names(self) -> tuple[Path, ...]:
        """The paths so far that were written otherwise than they resolve."""
        return tuple(self._links)

    def target(self, name: str) -> Path:
        """Where the name leads, through all links."""
        return self._located(name, self._resolve)

    def entry(self, name: str) -> Path:
        """The name itself, for moving or removing a link and not what it points at."""
        return self._located(name, self._resolve_folder)

    def source(self, name: str) -> Path:
        """The target, for reading. Users say "look at /tmp/error.log", and mean their own."""
        written, place = self.as_written(name), self._scratch_place(name)
        is_missing = self.scratch and place and not self.scratch.has(place)
        if is_missing and not name.startswith(TMP_VARIABLES) and os.path.lexists(written):
            return self._noting(written, self._resolve(written))
        return self.target(name)

    def as_written(self, name: str) -> Path:
        if "\0" in name or len(name) > MAX_PATH_CHARS:
            raise InvalidCallError(f"{name[:80]!r} is not a possible path.")
        first, slash, rest = name.partition("/")
        if self.scratch and first in TMP_VARIABLES:
            name = f"{self.scratch.top}{slash}{rest}"
        return self.workspace.root / os.path.expanduser(name)

    def _located(self, name: str, resolve: Callable[[Path], Path]) -> Path:
        written = self.as_written(name)
        if not (self.scratch and (place := self._scratch_place(name))):
            return self._noting(written, resolve(written))
        # In a mounted one, links lead elsewhere than they would from here. The worker refuses them.
        path = place if self.scratch.is_mounted else resolve(place)
        if self.scratch.top in path.parents:
            self.in_scratch.add(path)
        return self._noting(written, path)

    def _scratch_place(self, name: str) -> Path | None:
        """Only an absolute name is one: `../a` means the project's neighbour, wherever that is."""
        if not (self.scratch and name.startswith(("/", *TMP_VARIABLES))):
            return None
        written = self.as_written(name)
        if self.workspace.holds(self._resolve(written)):
            return None
        plain = Path(os.path.normpath(written))
        return None if self.workspace.holds(plain) else self.scratch.place_of(plain)

    def _resolve_folder(self, path: Path) -> Path:
        return self._resolve(path) if path.name == ".." else self._resolve(path.parent) / path.name

    def _noting(self, written: Path, resolved: Path) -> Path:
        if (plain := Path(os.path.normpath(written))) != resolved:
            self._links[plain] = None
        return resolved

    def _resolve(self, path: Path) -> Path:
        if path not in self._resolved:
            self._resolved[path] = Path(self.real_path(path))
        return self._resolved[path]


_SYSTEM_FOLDERS = ("/dev", "/proc", "/run", "/sys")


def with_folder(workspace: Workspace, name: str, credentials: Credentials) -> Workspace:
    """Add a working directory besides the one that the session started in."""
    folder = Path(os.path.realpath(workspace.root / os.path.expanduser(name)))
    credentials.scan()
    if not folder.is_dir():
        fault = "is a file. Name its folder" if folder.exists() else "does not exist. Create it first"
    elif Path.home().resolve().is_relative_to(folder):
        fault = "holds your whole home folder. Name the folder that the work is in"
    elif credentials.is_sensitive(folder) or any(
        Path(store).is_relative_to(folder) for store in credentials.stores
    ):
        fault = "holds credentials or bosun's own files. Name another folder"
    elif any(map(folder.is_relative_to, _SYSTEM_FOLDERS)) and not folder.is_relative_to("/run/media"):
        fault = "belongs to the system. Name another folder"
    elif workspace.holds(folder):
        return workspace
    else:
        return msgspec.structs.replace(workspace, added=(*workspace.added, folder))
    raise UsageError(f"Cannot add {name}: it {fault}.")
