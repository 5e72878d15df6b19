"""The process tree for /ps: listing, measuring and killing the supervisor's descendants."""

import contextlib
import os
from collections.abc import Iterator

import msgspec
import psutil
import trio

from ...protocol.text import valid_text
from .table import Label, ProcessTable
from .worker import MAIN

_SAMPLE_S = 0.25
_LAUNCHERS = ("bwrap", "nsenter")


class ProcessInfo(msgspec.Struct):
    process: psutil.Process
    depth: int
    name: str
    label: Label
    cpu_percent: float = 0
    memory_bytes: int = 0


def process_tree(table: ProcessTable) -> list[ProcessInfo]:
    """Each process is followed by those below it. A subagent's workers stand below its loop."""
    own, unlabelled = psutil.Process(), Label(MAIN, "", is_sandboxed=False)
    children = [(child, table.labels.get(child.pid, unlabelled)) for child in own.children()]
    children.sort(key=lambda pair: (pair[1].owner != MAIN, pair[1].owner, not pair[1].is_loop))
    found = [ProcessInfo(own, 0, "supervisor", unlabelled)]
    for child, label in children:
        found += _subtree(child, 1 if label.owner == MAIN or label.is_loop else 2, label, label.purpose)
    return found


async def measure_usage(tree: list[ProcessInfo]) -> list[ProcessInfo]:
    for info in tree:
        with contextlib.suppress(psutil.Error):
            info.process.cpu_percent()
    await trio.sleep(_SAMPLE_S)
    for info in tree:
        with contextlib.suppress(psutil.Error):
            info.cpu_percent, info.memory_bytes = info.process.cpu_percent(), info.process.memory_info().rss
    return [info for info in tree if info.process.is_running()]


def kill_tree(top: psutil.Process) -> None:
    """All are frozen first, so that none can start another, or be orphaned out of sight, meanwhile."""
    assert top.pid != os.getpid()
    frozen: list[psutil.Process] = []
    waiting = [top]
    for process in waiting:
        with contextlib.suppress(psutil.Error):
            process.suspend()
            frozen.append(process)
            waiting += process.children()
    for process in reversed(frozen):
        with contextlib.suppress(psutil.Error):
            process.kill()


def _subtree(process: psutil.Process, depth: int, label: Label, name: str) -> Iterator[ProcessInfo]:
    with contextlib.suppress(psutil.Error):
        children = process.children()
        if name and process.name() in _LAUNCHERS and len(children) == 1:
            yield from _subtree(children[0], depth, label, name)
        elif process.status() != psutil.STATUS_ZOMBIE:
            command = valid_text(" ".join(process.cmdline()) or process.name())
            yield ProcessInfo(process, depth, name or command, label)
            for child in children:
                yield from _subtree(child, depth + 1, label, "")
