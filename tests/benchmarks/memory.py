import time

from support.model import runs

from .measuring import Row, memory_of, small_repository
from .tui import session

MIB = 2**20


def settled_memory(probe):
    probe.rest(2)
    return memory_of(probe.process)


def turn(project, probe, *steps):
    """The most memory that was seen during it."""
    project.model.script(*steps)
    requests, most = len(project.model.requests) + len(steps) + 1, 0
    probe.press("go\r")
    while len(project.model.requests) < requests:
        most = max(most, memory_of(probe.process))
        probe.rest(0)
        time.sleep(0.02)
    probe.rest(0.5)
    return most


def measure():
    with small_repository() as project, session(project) as probe:
        yield Row("Idle memory of all processes", "the aim", settled_memory(probe), 122 * MIB, 1, "MiB")
        turn(project, probe, runs("echo one > file"))
        before = settled_memory(probe)
        yield Row("The same, after a turn with a command", "the aim", before, 122 * MIB, None, "MiB")
        growth = turn(project, probe, runs("yes | head -c 1G; touch file")) - before
        yield Row("Its growth while a command prints 1 GiB", "the aim", growth, 21 * MIB, 1, "MiB")
