import contextlib
import os
import select
import statistics
import threading
import time

from bosun.protocol.system.linux import pidfd_open
from support.model import calls, delegates, runs, says
from support.processes import Escapists, below
from support.waiting import until

from .measuring import Row, medians, memory_of, small_repository
from .tui import session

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


def seconds_to_stop(project, probe, count):
    """From Esc until the helpers' commands are gone, and until their loops and workers are too."""
    with contextlib.closing(Escapists()) as tree, contextlib.ExitStack() as stack:
        project.model.script_for("help-", runs(tree.command))
        project.model.script(helpers(count, isolate=True))
        idle = below(probe.process.pid)
        probe.press("stop this\r")
        until(lambda: probe.rest(0) or len(below(probe.process.pid, "sleep 100.")) > count * tree.COUNT)
        tree.wait_until_started(probe.process.pid, count * tree.COUNT)
        time.sleep(1)  # Workers that were started ahead are still loading.
        probe.rest(0.01)
        everything = [one for one in below(probe.process.pid) if one not in idle]
        exits = {one: pidfd_open(one.pid) for one in everything}
        for descriptor in exits.values():
            stack.callback(os.close, descriptor)
        groups, times, began = (tree.survivors, everything), [], time.perf_counter()
        probe.press("\x1b")
        for group in groups:
            for one in group:
                assert select.select([exits[one]], [], [], 10)[0], one.cmdline()
            times.append(time.perf_counter() - began)
    probe.wait_for("■ Stopped")
    probe.press("/clear\r")
    probe.rest(0.5)
    return times


def stopping(project):
    with session(project, "--permission-mode", "auto") as probe:
        project.model.script(lambda _: time.sleep(1) or says("Ready."))  # So the session has its own workers.
        probe.press("start\r")
        probe.wait_for("Ready.")
        rounds = [
            [*seconds_to_stop(project, probe, 8), *seconds_to_stop(project, probe, 1)] for _ in range(9)
        ]
    commands_of_8, all_of_8, commands_of_1, all_of_1 = map(statistics.median, zip(*rounds, strict=True))
    yield Row("Esc until eight subagents' commands are gone", "one's", commands_of_8, commands_of_1, target=2)
    yield Row("Esc until their workers are gone too", "one's", all_of_8, all_of_1, target=None)


def bytes_with(project, count, **terms):
    """The proportional set size of all of bosun's processes, with each helper at its last step."""
    hold = threading.Event()
    script(project, 0.3, says("Done.", hold=hold))
    process = project.start_task(helpers(count, **terms))
    until(lambda: len(project.model.requests) == 1 + count * (STEPS + 1), seconds=120)
    total = memory_of(process)
    hold.set()
    project.wait(process)
    return total


def measure():
    with small_repository() as project:
        project.configure(max_parallel_helpers=32)
        for name, reply_s, terms, target in (
            ("Eight subagents, five steps of 2 s", 2, {"read_only": True}, 1.25),
            ("The same, isolated", 2, {"isolate": True}, None),
            ("Eight subagents, an instant model", 0, {"read_only": True}, None),
        ):
            pair = (lambda n=n, s=reply_s, t=terms: seconds_for(project, n, s, **t) for n in (8, 1))
            yield Row(name, "one", *medians(*pair, rounds=3), target=target)
        many, one = (seconds_for(project, count, 2, read_only=True) for count in (32, 1))
        yield Row("32 subagents, five steps of 2 s", "one", many, one, target=None)
        yield from stopping(project)
        for name, terms in (("read-only", {"read_only": True}), ("isolated", {"isolate": True})):
            each = (bytes_with(project, 9, **terms) - bytes_with(project, 1, **terms)) / 8
            yield Row(
                f"Memory of one more {name} subagent", "the aim", each, 40 * 2**20, target=1, unit="MiB"
            )
