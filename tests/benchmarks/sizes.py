"""Ten times the size should cost about ten times as much, at most."""

import itertools
import os
import statistics
import time

from support.model import calls, runs, says

from .measuring import Row, medians, memory_of, small_repository
from .tui import with_messages

_LINEAR = 12  # A job that must read everything comes to ten, give or take a fifth.


def watched(project, steps):
    """The seconds of each step, and the memory of all processes at the end."""
    memory = []

    def forgetting(step):
        def answer(seen):
            seen.raw = b""  # All the requests of a long turn would take gigabytes.
            return step

        return answer

    project.model.requests.clear()
    process = project.start_task(
        *map(forgetting, steps), lambda _: memory.append(memory_of(process)) or says("Done.")
    )
    out, _ = process.communicate()
    assert process.returncode == 0 and b'"is_error":true' not in out, out[-2000:]
    pairs = itertools.pairwise(project.model.requests)
    return [later.arrived - earlier.answered for earlier, later in pairs], memory[0]


def of_a_turn(count):
    """In a window so large that nothing is compacted, so each request is longer than the last."""
    with small_repository() as project:
        project.configure(context_tokens=10_000_000, max_steps=count + 1)
        seconds, memory = watched(project, [runs(f"echo {n} | tee f{n % 50}") for n in range(count)])
    return statistics.median(seconds[-50:]), memory


def of_a_session(count):
    with small_repository() as project:
        project.configure(context_tokens=10_000_000)
        with with_messages(project, count) as probe:
            probe.rest(2)
            memory = memory_of(probe.process)

        def first_request():
            began = time.perf_counter()
            project.bosun("continue", "go on")
            return project.model.requests.pop().arrived - began

        return *medians(first_request, rounds=5), memory


def drop_from_the_cache(root):
    """Or the kernel may hold the smaller tree in memory, and read the larger from the disk."""
    os.sync()
    for path in root.rglob("f*.py"):
        with path.open("rb", buffering=0) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def of_a_tree(count):
    with small_repository() as project:
        for number in range(count):
            folder = project / f"p{number // 5000}/m{number // 20 % 250}"
            if number % 20 == 0:
                folder.mkdir(parents=True)
            (folder / f"f{number}.py").write_text(f"x = {number}\n" * 20)
        commands = [runs(f"echo {n} > p0/m0/x") for n in range(6)]
        finds = [calls("find_files", pattern=f"nothing{n}*") for n in range(5)]
        seconds, memory = watched(project, [*commands, *finds])
        drop_from_the_cache(project.root)
        (grepping,), _ = watched(project, [calls("grep_files", pattern="nowhere")])
        assert b"search was stopped" not in project.model.requests[-1].raw
    return statistics.median(seconds[6:]), grepping, memory


def measure():
    for figures, size, unit, names in (
        (of_a_turn, 2000, "steps", ["The last step of"]),
        (of_a_session, 20_000, "messages", ["Resuming"]),
        (
            of_a_tree,
            500_000,
            "files",
            ["`find_files` in", "`grep_files` in"],
        ),
    ):
        *times, memory = zip(figures(size), figures(size // 10), strict=True)
        for name, pair in zip(names, times, strict=True):
            yield Row(f"{name} {size:,} {unit}", f"{size // 10:,}", *pair, target=_LINEAR)
        yield Row(f"Memory with {size:,} {unit}", f"{size // 10:,}", *memory, target=_LINEAR, unit="MiB")
