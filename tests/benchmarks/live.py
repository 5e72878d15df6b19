"""Sessions in the background: listing them, attaching to one, and what an idle one costs."""

import contextlib
import time

from support.live import Live
from support.model import runs, says

from .measuring import Row, cpu_seconds_of, medians, memory_of, small_repository, timed
from .tui import Probe, add_messages

SESSIONS, IDLE_S = 30, 3
SETTLED_S = 17  # By then an idle session has let its workers go, and its spare threads.


def until_shown(project, *arguments):
    began = time.perf_counter()
    with contextlib.closing(Probe(project, *arguments)) as probe:
        probe.wait_for("The very last")
        seconds = time.perf_counter() - began
    time.sleep(0.5)  # A supervisor that is still leaving would weigh on the next start.
    return seconds


def long_conversation(project):
    add_messages(project, 2000)
    project.configure(context_tokens=10_000_000)
    project.model.script(says("The very last."))


def measure():
    with small_repository() as running, small_repository() as saved, contextlib.closing(Live(running)):
        for project, flags in ((running, ["--background"]), (saved, [])):
            long_conversation(project)
            session = project.bosun("continue", *flags, "go on").out.strip()
            if flags:
                project.bosun("wait", session)
        times = medians(
            lambda: until_shown(running, "attach"), lambda: until_shown(saved, "continue"), rounds=5
        )
        yield Row("Attaching to 2,000 messages, until the last shows", "resuming them", *times, target=1)

    with (
        small_repository() as one,
        small_repository() as many,
        contextlib.closing(Live(one)) as alone,
        contextlib.closing(Live(many)) as crowd,
    ):
        one.model.script(runs("true"))
        supervisor = alone.process(session := alone.start())
        alone.until(session, "idle")
        time.sleep(SETTLED_S)
        yield Row(
            "Memory of an idle detached session", "the aim", memory_of(supervisor), 45 * 2**20, 1, "MiB"
        )
        before = cpu_seconds_of(supervisor)
        time.sleep(IDLE_S)
        yield Row("Its CPU in 3 seconds", "those seconds", cpu_seconds_of(supervisor) - before, IDLE_S, 0.001)

        for _ in range(SESSIONS):
            crowd.start()
        time.sleep(SETTLED_S)
        lists = medians(*(lambda p=p: timed(lambda: p.bosun("ps")) for p in (many, one)), rounds=9)
        yield Row(f"`bosun ps` with {SESSIONS} sessions", "with one", *lists, target=1.5)
