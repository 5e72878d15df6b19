"""Commands in large repositories, whose files are all tracked and clean."""

import contextlib
import queue
import statistics
import subprocess
import time

from support.model import runs, says

from .measuring import Row, medians, small_repository, timed

STEPS = 100


def fill(project, count):
    """Twenty files to a folder, each with its own content. They are in one pack, as in a clone."""
    stream = ["commit refs/heads/large\ncommitter A <a@example.invalid> 0 +0000\ndata 0\n"]
    for number in range(count):
        path, text = f"p{number // 5000}/m{number // 20 % 250}/f{number}.py", f"x = {number}\n" * 20
        stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=project.root, input="".join(stream).encode(), check=True
    )
    project.git("checkout", "large")


@contextlib.contextmanager
def session(project):
    """Gives a function that has it run one more command, and times that step."""
    replies, arrivals = queue.SimpleQueue(), queue.SimpleQueue()

    def answer(seen):
        arrivals.put(seen)
        return replies.get()

    def step():
        nonlocal latest
        replies.put(runs(f"echo {time.time()} > p0/m0/x"))
        earlier, latest = latest, arrivals.get(timeout=600)
        return latest.arrived - earlier.answered

    process = project.start_task(*[answer] * (STEPS + 3))
    latest = arrivals.get(timeout=60)
    try:
        yield step
    finally:
        replies.put(says("Done."))
    out, _ = process.communicate()
    assert process.returncode == 0 and b'"is_error":true' not in out, out[-2000:]
    (project / "p0/m0/x").unlink()


def first_command(project):
    with session(project) as step:
        return step()


def git_status(project):
    return statistics.median(timed(lambda: project.git("status")) for _ in range(3))


def later_steps(*projects):
    with contextlib.ExitStack() as stack:
        steps = []
        for project in projects:
            project.configure(max_steps=STEPS + 3)
            steps.append(stack.enter_context(session(project)))
            steps[-1]()
        return medians(*steps, rounds=STEPS)


def measure():
    with small_repository() as few, small_repository() as many, small_repository() as most:
        for project, count in ((few, 10), (many, 50_000), (most, 500_000)):
            fill(project, count)
        most.git("status")  # The first after a checkout reads files again, and rewrites the index.
        ever, status, again = first_command(most), git_status(most), first_command(most)
        yield Row("The first command ever among 500,000 files", "`git status`", ever, status, target=2)
        yield Row("The first of a later session", "the same", again, status, target=2)
        among_most, among_many, among_few = later_steps(most, many, few)
        yield Row("A step with a command among 50,000 files", "among ten", among_many, among_few, target=1.5)
        yield Row("The same among 500,000", "among ten", among_most, among_few, target=3)
