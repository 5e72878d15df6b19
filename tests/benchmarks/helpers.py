import contextlib
import signal
import threading
import time

import psutil

from support.model import calls, delegates, runs, says
from support.processes import below, is_running
from support.waiting import until

from .measuring import Row, medians, small_repository

STEPS = 5


def script(project, reply_s, *last):
    def slowly(turn):
        return lambda _: time.sleep(reply_s) or turn

    steps = [calls("read_file", path="README.md") + runs(f"true {step}") for step in range(STEPS)]
    project.model.requests.clear()
    project.model.script_for("help-", *map(slowly, [*steps, *last]))


def helpers(count, **terms):
    return delegates(*(f"help-{n}" for n in range(count)), **terms)


def seconds_for(project, count, reply_s, **terms):
    """From the reply with the `task` calls to the request with their results."""
    script(project, reply_s)
    run = project.task(helpers(count, **terms), flags=["--sandbox", "require"])
    assert [event["status"] for event in run.events("subagent_result")] == ["done"] * count, run
    first, *_, last = project.model.requests
    return last.arrived - first.answered


def seconds_to_stop(project, count):
    """From the interrupt until none of the helpers' processes is left."""
    project.model.script_for("help-", runs("sleep 100"))
    process = project.start_task(helpers(count, isolate=True))
    until(lambda: sum(one.name() == "sleep" for one in below(process.pid, "sleep 100")) == count, seconds=60)
    time.sleep(1)  # Workers that were started ahead are still loading.
    waiting = [one for one in below(process.pid) if "checkpoints" not in " ".join(one.cmdline())]
    began = time.perf_counter()
    process.send_signal(signal.SIGINT)
    for one in waiting:
        while is_running(one):
            time.sleep(0.001)
    seconds = time.perf_counter() - began
    project.wait(process)
    return seconds


def bytes_with(project, count, **terms):
    """The proportional set size of all of bosun's processes, with each helper at its last step."""
    hold = threading.Event()
    script(project, 0.3, says("Done.", hold=hold))
    process = project.start_task(helpers(count, **terms))
    until(lambda: len(project.model.requests) == 1 + count * (STEPS + 1), seconds=120)
    total = 0
    for one in [psutil.Process(process.pid), *below(process.pid)]:
        with contextlib.suppress(psutil.AccessDenied):  # The supervisor hides its memory from all but root.
            total += one.memory_full_info().pss
    hold.set()
    project.wait(process)
    return total


def measure():
    with small_repository() as project:
        project.configure(max_parallel_helpers=32)
        for name, reply_s, terms, target in (
            ("Eight helpers, five steps of 2 s", 2, {"read_only": True}, 1.25),
            ("The same, isolated", 2, {"isolate": True}, None),
            ("Eight helpers, an instant model", 0, {"read_only": True}, None),
        ):
            pair = (lambda n=n, s=reply_s, t=terms: seconds_for(project, n, s, **t) for n in (8, 1))
            yield Row(name, "one", *medians(*pair, rounds=3), target=target)
        many, one = (seconds_for(project, count, 2, read_only=True) for count in (32, 1))
        yield Row("32 helpers, five steps of 2 s", "one", many, one, target=None)
        stops = medians(lambda: seconds_to_stop(project, 8), lambda: seconds_to_stop(project, 1), rounds=7)
        yield Row("Esc with eight busy helpers", "with one", *stops, target=2)
        for name, terms in (("read-only", {"read_only": True}), ("isolated", {"isolate": True})):
            each = (bytes_with(project, 9, **terms) - bytes_with(project, 1, **terms)) / 8 / 2**20
            yield Row(f"Memory of one more {name} helper, in MiB", "the aim", each / 1e3, 40 / 1e3, target=1)
