"""The dashboard over thirty idle sessions, and what being watched costs those."""

import contextlib
import statistics
import time

from support.live import Live
from support.model import runs

from .live import SESSIONS, SETTLED_S
from .measuring import Row, cpu_seconds_of, memory_of, small_repository
from .tui import Probe

IDLE_S = 10


def measure():
    with small_repository() as project, contextlib.closing(Live(project)) as live:
        project.model.script_for("task", runs("echo one > file"))
        sessions = [live.process(live.start("the task", "--worktree", f"w{n}")) for n in range(SESSIONS)]
        with contextlib.closing(Probe(project, "dash")) as probe:
            probe.wait_for(f"{SESSIONS} done")
            probe.rest(3 * SETTLED_S)  # They all count their changed lines first.

            def used():
                return [cpu_seconds_of(one) for one in (probe.process, *sessions)]

            before = used()
            time.sleep(IDLE_S)
            own, *theirs = (after - earlier for after, earlier in zip(used(), before, strict=True))
            memory = statistics.median(map(memory_of, sessions))
    name = f"CPU of the dashboard over {SESSIONS} idle sessions, in {IDLE_S} seconds"
    yield Row(name, "those seconds", own, IDLE_S, 0.01)
    yield Row("CPU of the busiest of them meanwhile", "those seconds", max(theirs), IDLE_S, 0.001)
    yield Row("Memory of one of them", "the aim", memory, 45 * 2**20, 1, "MiB")
