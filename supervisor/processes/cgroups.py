"""Control groups: how much memory there is, and the kernel's own limits on a shell worker's commands."""

import contextlib
import functools
import os
from pathlib import Path

from msgspec.structs import replace

from ...protocol.jobs import Limits

_ROOT, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MB = 2**20
# The worker is in the cgroup too, and the kernel counts threads as processes. So the worker's watch holds
# the exact limits, and these stop what is too fast for it.
_WORKER_MB, _THREADS = 64, 8192


@functools.cache
def default_memory_mb() -> int:
    return available_memory(_ROOT, _MEMBERSHIP) * 3 // 4 // _MB


def available_memory(root: Path, membership: Path) -> int:
    """The machine's, or less if a container or any other cgroup above this process has a limit."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        if own := _own_cgroup(membership, controller):
            for cgroup in (own, *own.parents):
                with contextlib.suppress(OSError, ValueError):
                    sizes.append(int((root / controller / cgroup / name).read_text()))
    return min(sizes)


class Cgroup:
    """One worker's. Whatever fails here, the worker still watches its commands."""

    def __init__(self, parent: Path) -> None:
        self._path = parent / f"bosun-{os.urandom(6).hex()}"
        with contextlib.suppress(OSError):
            self._path.mkdir()

    @property
    def entrance(self) -> tuple[str, ...]:
        """Goes in front of the worker's command line, since a sandbox forks at once."""
        return ("/bin/sh", "-c", 'echo $$ > "$0"; exec "$@"', str(self._path / "cgroup.procs"))

    def apply(self, limits: Limits | None) -> Limits | None:
        """Gives them as the worker is to have them."""
        with contextlib.suppress(OSError):
            memory = (limits.memory_mb + _WORKER_MB) * _MB if limits else "max"
            (self._path / "memory.max").write_text(str(memory))
            (self._path / "pids.max").write_text(str(limits.processes + _THREADS if limits else "max"))
        return limits and replace(limits, cgroup=bytes(self._path))

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.rmdir()


def new_cgroup() -> Cgroup | None:
    parent = delegated_cgroup(_ROOT, _MEMBERSHIP)
    return Cgroup(parent) if parent else None


@functools.cache
def delegated_cgroup(root: Path, membership: Path) -> Path | None:
    """Being able to write is not enough, since root always can: systemd marks what it has delegated."""
    if not (name := _own_cgroup(membership, "")):
        return None
    own = root / name
    for cgroup in (own, own.parent):
        with contextlib.suppress(OSError):
            if os.getxattr(cgroup, "user.delegate") != b"1":
                continue
            # A cgroup that limits its children may have no processes of its own.
            for pid in (cgroup / "cgroup.procs").read_text().split():
                (cgroup / "main").mkdir(exist_ok=True)
                (cgroup / "main" / "cgroup.procs").write_text(pid)
            (cgroup / "cgroup.subtree_control").write_text("+memory +pids")
            return cgroup
    return None


def _own_cgroup(membership: Path, controller: str) -> Path | None:
    """Relative to the hierarchy's root. Version 2 names no controller."""
    with contextlib.suppress(OSError):
        for line in os.fsdecode(membership.read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if controller in controllers.split(","):
                return Path(name.lstrip("/"))
    return None
