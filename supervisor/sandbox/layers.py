"""Giving a worktree its parent's dependencies copy-on-write, as overlay mounts.

They are mounted once, in a mount namespace that descriptors keep alive, and each worker's sandbox starts
inside it. What the worktree changes in them is kept in its git directory, and so goes with it.
"""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import trio

from ...protocol.system.atomic import try_lock
from ...protocol.system.python import python_environment, python_module
from ..git.client import Git
from ..processes.profile import Mount, PathRules, Right, UnavailableError
from ..storage.delete import delete_tree
from ..storage.folder_identity import project_name
from ..workspace.paths import Mirror
from .dependencies import dependency_folders, ignored_in, is_vacant, source_of, version_of
from .dependency_copies import DependencyCopies
from .layer_stack import layers_folder, stack_of
from .network import PrivateNetwork


class Layers:
    """One worktree's. `mirrors` lead from the user's checkout to it."""

    def __init__(self, mirrors: Sequence[Mirror], git: Git, owner: ExitStack) -> None:
        self._mirrors, self._top, self._git, self._owner = mirrors, mirrors[-1].copy, git, owner
        self._updating = trio.Lock()
        self._names: list[str] = []
        self._listed_at: object = None
        self._mounted: object = None
        self._copies = DependencyCopies(mirrors, git.processes)
        self._can_mount = True
        self._own: Path | None = None
        self.namespace: int | None = None
        self.sources: dict[Path, Path] = {}  # For each folder that is mounted, the parent's.
        self.ignored: list[str] = []  # In the user's checkout.

    async def update(self, network: PrivateNetwork | None) -> None:
        """Without namespaces to mount them in, they are copied."""
        async with self._updating:
            await self._list()
            self._remove_links_to_parents()
            sources = {
                self._top / name: source
                for name in self._names
                if is_vacant(self._top / name) and (source := source_of(name, self._mirrors))
            }
            if network and self._can_mount:
                # Twice, since the mounter may only have been killed, and copies hide what was installed here.
                for _ in range(2):
                    with contextlib.suppress(UnavailableError, OSError):
                        await self._mount_if_changed(sources, network)
                        return
                    if not self._top.is_dir():  # That is no reason to give up on mounts.
                        return
                self._can_mount, self.namespace, self.sources = False, None, {}
            for target, source in sources.items():
                await self._copies.ensure(source, target)

    @property
    def variables(self) -> Mapping[str, str]:
        """Cargo goes by file times, and would take a later build of the parent's crates for the worktree's.

        With a wrapper, even one that does nothing, it builds those under other names.
        """
        has_cargo = any(os.path.exists(source / ".rustc_info.json") for source in self.sources.values())
        return {"RUSTC_WORKSPACE_WRAPPER": str(layers_folder(self._top) / "env")} if has_cargo else {}

    def ruled(self, rules: PathRules) -> Iterator[Mount]:
        """Outside the namespace a mount point is empty, so deny rules have found only the parent's files."""
        ruled: dict[str, Right] = dict.fromkeys(rules.read_only, "read")
        ruled |= dict.fromkeys(rules.masked, "none")
        for target, source in self.sources.items():
            for path, right in ruled.items():
                if path.startswith(f"{source}/"):
                    yield Mount(str(target / Path(path).relative_to(source)), right, os.path.isdir(path), 0)

    async def _list(self) -> None:
        tops = [mirror.original for mirror in self._mirrors]
        if self._listed_at != (now := [os.path.isdir(top) and os.stat(top).st_mtime_ns for top in tops]):
            ignored = [await ignored_in(self._git, top) for top in tops]
            names = {
                name for top, its in zip(tops, ignored, strict=True) for name in dependency_folders(top, its)
            }
            self._names, self.ignored, self._listed_at = sorted(names), ignored[0], now

    def _remove_links_to_parents(self) -> None:
        """A set-up command may have borrowed a folder so. The link would now lead to itself."""
        for name in self._names:
            if os.path.realpath(self._top / name) == str(source_of(name, self._mirrors)):
                with contextlib.suppress(OSError):
                    if (self._top / name).parent.resolve().is_relative_to(self._top):
                        (self._top / name).unlink()

    async def _mount_if_changed(self, sources: dict[Path, Path], network: PrivateNetwork) -> None:
        """An overlay goes on showing what its lower layer once held."""
        for target in sources:
            target.mkdir(exist_ok=True)
        state = [(target.stat().st_ino, source, version_of(source)) for target, source in sources.items()]
        if state != self._mounted:
            await network.open()
            self.namespace = await self._mount(sources, network.namespaces.get("user")) if sources else None
            self.sources, self._mounted = sources, state

    async def _mount(self, sources: dict[Path, Path], user_namespace: int | None) -> int:
        own = self._own = self._own or self._claim()
        scratch = own / f"work-{os.urandom(4).hex()}"  # A background job may still use the last mount's.
        self._owner.callback(_remove, scratch)
        overlays: list[list[str]] = []
        for target, source in sources.items():
            name = target.relative_to(self._top)
            upper, work = own / project_name(name), scratch / project_name(name)
            for folder in (upper, work):
                folder.mkdir(parents=True, exist_ok=True)
            lowers = [one for one in stack_of(name, source, self._mirrors) if one != upper]
            overlays.append(list(map(str, (target, upper, work, *lowers))))
        entered = () if user_namespace is None else (user_namespace,)
        argv = [*python_module("bosun.workers.mount_overlays"), *map(str, entered)]
        async with self._git.processes.open(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pass_fds=entered,
            env=python_environment(),
        ) as mounter:
            assert mounter.stdin and mounter.stdout
            with mounter.stdin, mounter.stdout:
                mounter.stdin.write(json.dumps(overlays).encode() + b"\n")
                mounter.stdin.flush()
                await trio.lowlevel.wait_readable(mounter.stdout)
                if not mounter.stdout.readline():
                    raise UnavailableError("overlays cannot be mounted here")
                namespace = os.open(f"/proc/{mounter.pid}/ns/mnt", os.O_RDONLY)
        self._owner.callback(os.close, namespace)
        return namespace

    def _claim(self) -> Path:
        """An upper layer takes one writer. A second bosun in the worktree gets a temporary one on top."""
        (folder := layers_folder(self._top)).mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            (folder / "env").symlink_to("/usr/bin/env")
        lock = os.open(folder, os.O_RDONLY)
        self._owner.callback(os.close, lock)
        if try_lock(lock):
            return folder
        self._owner.callback(_remove, temporary := folder / f"temporary-{os.urandom(4).hex()}")
        return temporary


def _remove(folder: Path) -> None:
    with contextlib.suppress(OSError):
        delete_tree(str(folder))
