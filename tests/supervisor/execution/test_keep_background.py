import re
import signal

import psutil
import pytest

from support.model import calls, runs, says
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
