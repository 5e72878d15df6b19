import shutil
import time

from support.model import calls, says

from .measuring import Row, medians, small_repository, timed


def converse(project, steps):
    """Two messages a step."""
    project.configure(context_tokens=10_000_000, max_steps=steps + 1)
    for number in range(steps):
        project.write(f"notes/{number}", f"Line {number} of a file that the model reads.\n" * 10)
    turns = (says("Looking at the next one.") + calls("read_file", path=f"notes/{n}") for n in range(steps))
    assert project.task(*turns).code == 0
    project.model.requests.clear()
    return project.journal.parent


def measure():
    with small_repository() as project:
        session = converse(project, 1000).name

        def first_request(*words):
            began = time.perf_counter()
            project.bosun(*words, "go on")
            return project.model.requests.pop().arrived - began

        starts = medians(lambda: first_request("resume", session), lambda: first_request("run"), rounds=15)
        yield Row("Resuming 2,000 messages, to the first request", "a fresh start", *starts, target=1.5)

    with small_repository() as one, small_repository() as many:
        saved = converse(one, 100)
        for number in range(1000):
            shutil.copytree(saved, many.state / "sessions" / f"{saved.name}{number}")
        lists = medians(*(lambda p=p: timed(lambda: p.bosun("sessions")) for p in (many, one)), rounds=15)
        yield Row("Listing 1,000 sessions of 200 messages", "listing one", *lists, target=1.5)
