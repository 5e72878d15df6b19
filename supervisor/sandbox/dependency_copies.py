"""Copying dependencies into a worktree, for a machine that cannot mount them copy-on-write."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import trio

from ..processes.table import ProcessTable, wait_for_exit
from ..workspace.paths import Mirror

_COPY = ("/bin/cp", "-Rpc") if sys.platform == "darwin" else ("/bin/cp", "-a", "--reflink=auto")
# A conda environment has its path in its binaries, and cargo builds faster than its folder is copied.
_NOT_COPIED = ("conda-meta", "envs", ".rustc_info.json")
_IN_SITE_PACKAGES = (
    "*.pth",
    "*.egg-link",
    "__editable__*.py",
    "_*editable*.py",
    "*.dist-info/direct_url.json",
)
_WITH_PATHS = ("bin/*", ".bin/*", *(f"lib/python*/site-packages/{one}" for one in _IN_SITE_PACKAGES))


class DependencyCopies:
    """One worktree's. `mirrors` lead from the user's checkout to it."""

    def __init__(self, mirrors: Sequence[Mirror], processes: ProcessTable) -> None:
        self._mirrors, self._worktree, self._processes = mirrors, mirrors[-1].copy, processes
        self._settled: set[Path] = set()  # One that is deleted later stays so.
        self._free_at_failure: dict[Path, int] = {}

    async def ensure(self, source: Path, target: Path) -> None:
        """A copy is slow and may fill the disk, so one that failed waits until there is twice the room."""
        had_free = self._free_at_failure.get(target)
        if target in self._settled or (had_free is not None and free_bytes(self._worktree) <= 2 * had_free):
            return
        try:
            if any(os.path.exists(source / one) for one in _NOT_COPIED) or await self._copy(source, target):
                self._settled.add(target)
        except (OSError, subprocess.CalledProcessError):
            self._free_at_failure[target] = free_bytes(self._worktree)

    async def _copy(self, source: Path, target: Path) -> bool:
        """The copy gets its name only when it is whole. False if `cp` was killed."""
        draft = self._worktree.with_name(f".{self._worktree.name}.copy")
        argv = [*_COPY, str(source), str(draft)]
        await trio.to_thread.run_sync(shutil.rmtree, draft, True)
        try:
            async with self._processes.open(argv, stderr=subprocess.DEVNULL, env={}) as cp:
                code = await wait_for_exit(cp)
            if code > 0:
                raise subprocess.CalledProcessError(code, argv)
            if code == 0:
                await trio.to_thread.run_sync(_relocate, draft, self._mirrors)
                draft.rename(target)
            return code == 0
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def free_bytes(folder: Path) -> int:
    with contextlib.suppress(OSError):
        return shutil.disk_usage(folder).free
    return 0


def _relocate(folder: Path, mirrors: Sequence[Mirror]) -> None:
    """Scripts and editable installs name the parent's folder, and would run the parent's code."""
    originals = sorted((bytes(mirror.original) for mirror in mirrors), key=len, reverse=True)
    pattern = re.compile(b"(?:%s)(?![\\w.-])" % b"|".join(map(re.escape, originals)))
    for path in {path for names in _WITH_PATHS for path in folder.glob(names)}:
        if path.is_file() and path.resolve() == path:
            data = path.read_bytes()
            if b"\0" not in data and pattern.search(data):
                mode = path.stat().st_mode
                path.unlink()  # `cp -a` keeps hard links between the files that it copies.
                path.write_bytes(pattern.sub(lambda _: bytes(mirrors[-1].copy), data))
                path.chmod(mode)
