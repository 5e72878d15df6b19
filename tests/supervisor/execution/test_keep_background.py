import os
import re
import signal

import psutil
import pytest

from support.model import calls, runs, says, writes
from support.processes import is_running
from support.waiting import until

FLAGS = ["--sandbox", "off", "--keep-background"]


def ticking(file):
    """It prints more than a pipe holds between two ticks."""
    return f"for n in $(seq 600); do head -c 70000 /dev/zero; echo >> {file.name}; sleep 0.05; done"


@pytest.mark.whole_program  # What outlives its exit is the subject.
def test_a_job_and_a_server_outlive_the_run_and_one_kill_ends_each(project):
    job, server = project.write("job"), project.write("server")
    starts = runs(f"({ticking(job)}) &"), calls("start_server", name="s", command=ticking(server))
    run = project.task(*starts, flags=FLAGS)
    workers = [psutil.Process(int(pid)) for pid in re.findall(r"kill (\d+)", run.out)]
    try:
        sizes = {path: path.stat().st_size for path in (job, server)}
        until(lambda: all(path.stat().st_size > size + 3 for path, size in sizes.items()))
        below = [child for worker in workers for child in worker.children(recursive=True)]
    finally:
        for worker in workers:
            worker.terminate()
    assert len(workers) == 2
    until(lambda: not any(map(is_running, [*workers, *below])))
    assert run.code == 0 and project.bosun("continue", "more").code == 0


@pytest.mark.whole_program
def test_an_interrupted_run_keeps_nothing(project, model, escapists):
    process = project.start_task(runs(escapists.command), says("Up."), flags=FLAGS)
    escapists.wait_until_started(process.pid)
    process.send_signal(signal.SIGINT)
    assert project.wait(process).code == 130 and not escapists.survivors


@pytest.mark.parametrize("arguments", [["run", "--keep-background", "go"], FLAGS, [*FLAGS, "doctor"]])
def test_it_needs_a_task_and_no_sandbox(project, arguments):
    run = project.bosun(*arguments)
    assert run.code == 2 and "--keep-background" in run.err


def test_on_a_disposable_machine_only_harm_elsewhere_asks(project, model):
    os.truncate(huge := project.write("huge"), 20 * 2**30)
    notes = project.home / "notes"
    model.script(writes(str(notes), "x"), runs("cat ~/notes; rm ~/notes huge"), runs("git push -f"))
    run = project.bosun("run", "--json", "--disposable", "go")
    assert model.results[1] == "x" and not notes.exists() and not huge.exists() and run.result["denied"] == 1


def test_no_file_makes_a_machine_disposable(project):
    project.configure(disposable=True)
    run = project.task(runs("touch a"), mode="ask")
    assert run.code == 3 and "disposable is ignored" in run.out
