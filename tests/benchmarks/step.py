import itertools
import statistics
import subprocess

import httpx

from support.model import runs

from .measuring import Row, medians, small_repository, timed

STEPS = 40


def step_seconds(project, *flags):
    """From the end of one reply to the arrival of the next request."""
    project.model.requests.clear()
    assert project.task(*(runs(f"true {step}") for step in range(STEPS)), flags=flags).code == 0
    pairs = itertools.pairwise(project.model.requests)
    return statistics.median(later.arrived - earlier.answered for earlier, later in pairs)


def measure():
    with small_repository() as project, httpx.Client(base_url=project.model.url, trust_env=False) as client:

        def bare_step():
            subprocess.run(["bash", "-c", "true"], check=True, stdin=subprocess.DEVNULL, env=project.env)
            client.post("/chat/completions", json={"messages": []})

        def baseline():
            return statistics.median(timed(bare_step) for _ in range(STEPS))

        inside, outside, bare = medians(
            lambda: step_seconds(project, "--sandbox", "require"),
            lambda: step_seconds(project, "--sandbox", "off"),
            baseline,
            rounds=7,
        )
        yield Row("One step with `true`", "`bash -c true` and one httpx round trip", inside, bare, target=3)
        yield Row("That step in the sandbox", "outside it", inside, outside, target=1.2)
