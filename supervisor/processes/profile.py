"""Sandbox profiles: what a worker may touch, and how a back end launches it within that."""

import contextlib
import os
import stat
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import msgspec

Right = Literal["none", "read", "write"]


class Mount(msgspec.Struct, frozen=True):
    path: str  # Links are resolved.
    right: Right
    is_folder: bool
    inode: int  # A mount falls off a file that is replaced, so a new inode must make a new profile.


class Overlay(msgspec.Struct, frozen=True):
    """A file or directory that is shown in another's place."""

    source: str
    path: str
    is_writable: bool = False


class Launch(msgspec.Struct, frozen=True):
    """What goes in front of a worker's command line."""

    argv: tuple[str, ...] = ()
    descriptors: tuple[int, ...] = ()


class Profile(msgspec.Struct, frozen=True, cache_hash=True):
    """All can be read and nothing written, except as the deepest mount that holds a path says."""

    mounts: tuple[Mount, ...]  # Each comes after those that hold it.
    tmp: str | None  # The folder that serves as /tmp. None shows the machine's own, read-only.
    has_network: bool = True
    links: tuple[tuple[str, str], ...] = ()  # Links that lie in a hidden folder, with their targets.
    overrides_owners: bool = False  # For root, in a workspace that belongs to someone else.
    is_brokered: bool = False  # It has no network of its own, but the broker connects it.
    overlays: tuple[Overlay, ...] = ()
    git_dirs: tuple[str, ...] = ()  # Those that only the git broker changes.
    is_sealed: bool = False  # It is kept even from the loopback that a session without a network has.
    winds_down: bool = False  # If the supervisor is killed, its worker ends it, and not the kernel.
    tmp_inode: int = 0  # A /tmp that was made again needs new workers.
    required: str = ""  # A worker that started while this folder was away would be shut out of it for good.
    entrance: Launch = Launch()  # Into the private network, or a worktree's mounts.
    variables: tuple[tuple[str, str], ...] = ()  # That its mounts call for.

    def right_at(self, path: str) -> Right:
        return right_at(path, {mount.path: mount.right for mount in self.mounts})

    def with_rights(self, rights: Mapping[str, Right]) -> "Profile":
        mounts = {mount.path: mount for mount in self.mounts}
        for path, right in rights.items():
            with contextlib.suppress(OSError):
                status = os.stat(path)
                mounts[path] = Mount(path, right, stat.S_ISDIR(status.st_mode), status.st_ino)
        return msgspec.structs.replace(self, mounts=tuple(mounts[path] for path in sorted(mounts)))

    def real_path(self, path: str) -> str:
        """Where a path of the sandbox is on the machine."""
        is_shown = any(is_within(path, one.path) and one.path.startswith("/tmp/") for one in self.mounts)
        is_private = self.tmp and is_within(path, "/tmp") and not is_shown
        return f"{self.tmp}{path.removeprefix('/tmp')}" if is_private else path


class PathRules(msgspec.Struct, frozen=True):
    """The deny rules on paths, as a command's sandbox holds them."""

    masked: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    tracked: frozenset[str] = frozenset()  # The masked paths that are, or hold, files that git tracks.
    for_any_git: tuple[Overlay, ...] = ()  # Copies that make git pass over the masks.
    for_reading_git: tuple[Overlay, ...] = ()


class Access(msgspec.Struct, frozen=True, kw_only=True):
    """What one call needs of the sandbox."""

    writes: bool = False
    is_command: bool = False
    is_all_git: bool = False  # Whatever in it does more than read is git.
    reads: tuple[Path, ...] = ()
    approved_reads: tuple[Path, ...] = ()  # The user has allowed these, so no mask or guard may stop them.
    approved_writes: tuple[Path, ...] = ()
    opened: tuple[str, ...] = ()  # In the home folder, by the user. Credentials in them stay hidden.
    rules: PathRules = PathRules()
    store: Path | None = None  # For a worker that keeps files: a folder in bosun's home that it may write to.
    is_sealed: bool = False  # For a subagent's own process: no network, and nothing writable.
    needs_network: bool = False  # For a host that the gate has passed, even where commands have none.


class Backend(msgspec.Struct, frozen=True):
    name: str
    launch: Callable[[Profile], Launch]
    has_mounts: bool  # It can give a private /tmp, and put one file in another's place.
    gaps: tuple[str, ...] = ()  # What bubblewrap would enforce and this does not.
    can_guard: bool = True  # A path inside a writable folder.


class UnavailableError(Exception):
    """A back end does not work here. The message says why."""


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def right_at(path: str, rights: Mapping[str, Right]) -> Right:
    while path and path not in rights:
        path = path.rpartition("/")[0]
    return rights.get(path or "/", "read")
