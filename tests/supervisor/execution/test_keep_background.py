import os
import re
import signal

import psutil
import pytest

from support.model import calls, runs, says, writes
from support.processes import is_running
from support.waiting import until

pytestmark = pytest.mark.whole_program  # What outlives its exit is the subject.

FLAGS = ["--sandbox", "off", "--keep-background"]
# It prints more than a pipe holds between two ticks.
TICKING = "for n in $(seq 600); do head -c 200000 /dev/zero; echo >> ticks; sleep 0.05; done"


@pytest.mark.parametrize("start", [runs(f"({TICKING}) &"), calls("start_server", name="s", command=TICKING)])
def test_a_server_outlives_the_run_and_one_kill_ends_it(project, start):
    run = project.task(start, flags=FLAGS)
    worker = psutil.Process(int(re.search(r"kill (\d+)", run.out)[1]))
    try:
        ticks = (project / "ticks").touch() or (project / "ticks").stat().st_size
        until(lambda: (project / "ticks").stat().st_size > ticks + 3)
        below = worker.children(recursive=True)
    finally:
        worker.terminate()
    until(lambda: not any(map(is_running, [worker, *below])))
    assert run.code == 0 and project.bosun("continue", "more").code == 0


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
