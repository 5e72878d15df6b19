import json
import random
import threading
import time

import pytest

from support.model import calls, runs, says
from support.processes import below, is_running
from support.waiting import until


def test_a_call_that_was_running_at_a_kill_is_closed_and_not_run_again(project, model):
    process = project.start_task(runs("echo kept"), runs("echo once >> log; sleep 60"))
    until((project / "log").exists)
    process.kill()
    process.wait()
    assert project.task(command="continue").code == 0
    assert model.results[0] == "kept" and "effects are unknown" in model.results[1]
    assert (project / "log").read_text() == "once\n"


def test_a_kill_while_the_model_thinks_keeps_the_prompt_and_the_cache(project, model):
    process = project.start_task(says("never ends", hold=threading.Event()))
    until(lambda: model.requests)
    process.kill()
    process.wait()
    assert project.bosun("continue", "and then?").code == 0
    before, after = (request.messages for request in model.requests)
    assert after[: len(before)] == before and after[-1]["content"].endswith("and then?")


@pytest.mark.parametrize("step", [1, 4])
def test_a_kill_at_any_moment_leaves_whole_files_and_a_session_that_resumes(project, model, step):
    versions = [letter * 300_000 for letter in "abcdef"]
    process = project.start_task(*(calls("write_file", path="big.txt", content=text) for text in versions))
    until(lambda: len(model.requests) >= step)
    family = below(process.pid)
    time.sleep(random.Random(step).uniform(0, 0.03))  # Picks the moment; nothing waits on it.
    process.kill()
    process.wait()
    until(lambda: not any(map(is_running, family)))
    assert project.task(command="continue").code == 0
    assert {path.name for path in project.root.iterdir()} <= {"README.md", "big.txt"}
    content = (project / "big.txt").read_text() if (project / "big.txt").exists() else None
    assert content in (versions if step > 1 else [None, *versions]), "a second request follows a whole write"


def test_a_damaged_line_costs_only_itself_and_a_torn_last_one_is_dropped_in_silence(project, model):
    project.task(runs("echo lost"), runs("echo kept"), says("first answer"))
    lines = project.journal.read_bytes().splitlines(keepends=True)
    position = next(n for n, line in enumerate(lines) if b"echo lost" in line)
    lines[position] = damaged = b"\xff\x00 not json\n"
    project.journal.write_bytes(b"".join(lines) + b'{"type":"user","parts":[{"type":"te')
    run = project.task(command="continue")
    assert run.code == 0 and model.results == ["kept"] and "first answer" in model.requests[-1].text
    [notice] = run.events("notice")
    assert notice["message"].endswith(f": {position + 1}.")
    assert all(map(json.loads, project.journal.read_bytes().replace(damaged, b"").splitlines()))


def test_a_second_process_is_told_who_has_the_session(project, front_end):
    ui = front_end()
    ui.ask()
    run = project.bosun("continue", "me too")
    assert run.code == 1 and f"pid {ui.process.pid}" in run.err


def test_a_session_from_a_newer_release_is_refused_and_left_alone(project):
    project.task()
    newer = project.journal.read_bytes().replace(b'"version":1', b'"version":99', 1)
    project.journal.write_bytes(newer)
    run = project.bosun("continue", "more")
    assert run.code == 2 and "newer bosun" in run.err and project.journal.read_bytes() == newer


def test_a_journal_that_cannot_grow_stops_the_turn_and_stays_whole(project, model):
    model.script(says("x" * 40_000))
    run = project.wait(
        project.spawn(["bash", "-c", 'ulimit -f 20; exec "$0" run --json go', *project.program])
    )
    assert (
        run.result["outcome"] == "failed" and "Cannot save the session" in run.events("error")[0]["message"]
    )
    assert project.task(command="continue").code == 0
