"""What checkpoints cost an edit and the launch, in a large tree."""

import itertools
import statistics
import time

from support.model import calls

from .measuring import Row, medians, small_repository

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

        def edit(word):
            return calls("write_file", path=f"p7/m7/edited-{word}", content=word)

        edits = medians(lambda: step_seconds(large, edit), lambda: step_seconds(small, edit), rounds=7)
        yield Row("An edit, with its checkpoint, among 50,000 files", "among a few", *edits, target=1.5)

        def launch(mode):
            began = time.perf_counter()
            large.task(mode=mode)
            return large.model.requests[-1].arrived - began

        launches = medians(lambda: launch("auto"), lambda: launch("readonly"), rounds=11)
        yield Row(
            "Launch to first request among them", "read-only, so without checkpoints", *launches, target=1.1
        )
