"""Copying dependencies into a worktree, for a machine that cannot mount them copy-on-write."""

import contextlib
import math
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


async def copy_dependencies(
    source: Path, target: Path, mirrors: Sequence[Mirror], processes: ProcessTable
) -> float:
    """The copy gets its name only when it is whole. Gives the free space at which to try again."""
    if any(os.path.exists(source / marker) for marker in _NOT_COPIED):
        return math.inf
    worktree = mirrors[-1].copy
    draft = worktree.with_name(f".{worktree.name}.copy")
    await trio.to_thread.run_sync(shutil.rmtree, draft, True)
    try:
        with contextlib.suppress(OSError):
            async with processes.open(
                [*_COPY, str(source), str(draft)], stderr=subprocess.DEVNULL, env={}
            ) as cp:
                code = await wait_for_exit(cp)
            if code < 0:  # It was killed.
                return 0
            if code == 0:
                await trio.to_thread.run_sync(_relocate, draft, mirrors)
                draft.rename(target)
                return math.inf  # One that is deleted later stays so.
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return 2 * free_bytes(worktree) + 1  # Not before each call, since a copy is slow and may fill the disk.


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
