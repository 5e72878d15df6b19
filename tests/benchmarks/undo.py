"""A checkpoint's cost is what a step that may write takes over one that only reads."""

import itertools
import statistics
import subprocess
import time

from support.model import calls, runs

from .measuring import Row, medians, small_repository, timed

FILES, STEPS = 50_000, 8


def step_seconds(project, step):
    """From the end of one reply to the arrival of the request that follows its call."""
    project.model.requests.clear()
    assert project.task(*(step(f"{time.time()}-{n}") for n in range(STEPS))).code == 0
    pairs = itertools.pairwise(project.model.requests)
    return statistics.median(later.arrived - earlier.answered for earlier, later in pairs)


def measure():
    with small_repository() as small, small_repository() as large:
        for number in range(FILES):
            large.write(f"p{number // 1000}/m{number // 20 % 50}/f{number}.py", f"x = {number}\n" * 20)
        large.git("config", "gc.auto", "0")
        large.commit()

        def git_status():
            return timed(lambda: subprocess.run(["git", "status"], cwd=large.root, stdout=subprocess.DEVNULL))

        def command(word):
            return runs(f"echo {word} > p7/m7/changed")

        def edit(word):
            return calls("write_file", path=f"p7/m7/edited-{word}", content=word)

        writing, reading, status = medians(
            lambda: step_seconds(large, command),
            lambda: step_seconds(large, lambda word: runs(f"echo {word}")),
            git_status,
            rounds=5,
        )
        yield Row(
            "A command's checkpoint among 50,000 files", "`git status`", writing - reading, status, target=3
        )
        edits = medians(lambda: step_seconds(large, edit), lambda: step_seconds(small, edit), rounds=7)
        yield Row("An edit, with its checkpoint, among them", "among a few", *edits, target=1.5)

        def launch(mode):
            began = time.perf_counter()
            large.task(mode=mode)
            return large.model.requests[-1].arrived - began

        launches = medians(lambda: launch("auto"), lambda: launch("readonly"), rounds=11)
        yield Row(
            "Launch to first request among them", "read-only, so without checkpoints", *launches, target=1.1
        )
