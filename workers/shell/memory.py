"""How much memory processes hold, in bytes. Mapped files do not count, since the kernel can drop them."""

import os
import re

_HAS_PROC = os.path.exists("/proc/self/status")
_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", re.MULTILINE)
_PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)", re.MULTILINE)
_PARENT = re.compile(rb"^PPid:\s*(\d+)", re.MULTILINE)


def upper_bound(pids: list[int]) -> int:
    """Quick, but a shared page counts for each process that has it."""
    if not _HAS_PROC:
        return sum(_by_psutil(pid, "rss") for pid in pids)
    return sum(_total(_RESIDENT, _read(pid, "status")) for pid in pids)


def exact(pids: list[int]) -> int:
    """A shared page counts once. Slow, since the kernel walks the page tables. Parents must come first."""
    if not _HAS_PROC:
        return sum(_by_psutil(pid, "uss") for pid in pids)
    rollups: dict[int, bytes] = {}
    total = 0
    for pid in pids:
        rollup = rollups[pid] = _read(pid, "smaps_rollup")
        status = _read(pid, "status")
        parent = _PARENT.search(status)
        if b"Pss_Anon" not in rollup:  # A process that may not be inspected, or an old kernel.
            total += _total(_RESIDENT, status)
        elif not parent or rollup != rollups.get(int(parent[1])):  # After vfork, it is the parent's memory.
            total += _total(_PROPORTIONAL, rollup)
    return total


def _read(pid: int, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def _total(fields: re.Pattern[bytes], text: bytes) -> int:
    return 1024 * sum(map(int, fields.findall(text)))


def _by_psutil(pid: int, field: str) -> int:
    import psutil  # Slow to import, and not needed on Linux.

    try:
        process = psutil.Process(pid)
        return getattr(process.memory_info() if field == "rss" else process.memory_full_info(), field)
    except psutil.Error:
        return 0
