import shutil
import signal
import time

import pytest

from bosun.protocol.events import CallOutput
from bosun.protocol.requests import Interrupt, Prompt
from bosun.protocol.system.clock import AwakeClock
from support import hooks
from support.live import Guest
from support.model import calls, delegates, runs
from support.processes import below, module_of, worker
from support.waiting import until

HOLD = "touch began; sleep 60"


def test_a_command_that_ends_while_bosun_is_suspended_has_not_timed_out(project, model):
    command = "touch started; until [ -e release ]; do sleep 0.02; done; echo passed"
    process = project.start_task(runs(command, timeout_secs=2))
    until((project / "started").exists)
    process.send_signal(signal.SIGSTOP)
    project.write("release")
    past_the_limit = time.monotonic() + 2.2
    until(lambda: time.monotonic() > past_the_limit)
    process.send_signal(signal.SIGCONT)
    assert project.wait(process).code == 0 and model.results == ["passed"]


def test_the_clock_counts_sleep_that_was_asked_for_and_no_other(monkeypatch):
    real = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: real[0])
    (clock := AwakeClock()).start_clock()
    for deadline, slept, expected in [(110, 1, 101), (110, 3600, 101), (float("inf"), 60, 161)]:
        clock.deadline_to_sleep_time(deadline)
        real[0] += slept
        assert clock.current_time() == expected


def test_a_front_end_that_dies_is_not_taken_for_the_user(project, model, front_end):
    model.script(runs("echo begun; sleep 60"))
    ui = front_end(permission="auto")
    ui.send(Prompt("go"))
    ui.next(CallOutput)
    ui.close()
    ui.process.wait(30)
    project.task(command="continue")
    assert "Interrupted" in model.results[0] and "user" not in model.results[0]


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("shell", runs(HOLD)),
        ("shell", calls("start_server", name="a", command=HOLD) + calls("wait", names=["a"])),
        (
            "shell",
            calls("start_server", name="a", command=f"printf '> '; read _; {HOLD}")
            + calls("send_input", name="a", text="go"),
        ),
        ("subagent", delegates("dig")),
        ("subagent", delegates("dig", background=True)),
    ],
)
def test_a_run_that_ends_right_after_losing_a_worker_has_failed(project, model, kind, call):
    model.script_for("dig", runs(HOLD))
    process = project.start_task(call)
    until((project / "began").exists)
    worker(process.pid, kind).kill()
    run = project.wait(process)
    assert run.code == 1 and "died" in run.events("error")[-1]["message"]


def test_reading_the_log_of_a_job_does_not_hide_its_lost_worker(project):
    held = runs("touch held; until [ -e go ]; do sleep 0.01; done")
    process = project.start_task(runs(HOLD, background=True) + held + calls("read_server_log", name="job-1"))
    until(lambda: (project / "began").exists() and (project / "held").exists())
    job = until(lambda: below(process.pid, "sleep 60"))
    next(one for one in job[0].parents() if module_of(one) == "bosun.workers.shell").kill()
    until(lambda: '"is_running":false' in project.journal.read_text())
    project.write("go")
    run = project.wait(process)
    assert run.code == 1 and "died" in run.events("error")[-1]["message"]


@pytest.mark.parametrize("call", [calls("read_file", path="f"), calls("read_many_files", paths=["f"])])
def test_a_hook_or_a_tool_that_passes_the_error_on_does_not_hide_a_lost_worker(
    project, model, bubblewrap, call
):
    project.configure(hooks={"PostToolUse": hooks.hook("true")})
    project.install("bwrap", f'case "$*" in *workers.files*) exit 1; esac; exec {shutil.which("bwrap")} "$@"')
    project.write("f", "x")
    assert project.task(call).code == 1 and "died" in model.results[0]


def test_waiting_fails_if_a_subagent_is_lost_after_the_turn(project, model, live, closing):
    model.script_for("dig", runs(HOLD))
    model.script(delegates("dig", background=True))
    session = live.start()
    until(lambda: (project / "began").exists() and live.status(session).result)
    closing(Guest(live.addresses[session])).send(Interrupt())
    stopped = project.bosun("wait", session)
    status = live.status(session)  # What `bosun ps`, the dashboard and the Python client go by.
    assert status.result.outcome == status.last_turn.outcome == "failed"
    live.process(session).kill()
    for waited in (stopped, project.bosun("wait", session)):
        assert waited.code == 1 and "never got the result of engineer-1" in waited.err


def test_a_run_whose_last_call_fails_with_the_workspace_gone_has_failed(project):
    process = project.start_task(runs("touch began; until [ -e go ]; do sleep 0.01; done; false"))
    until((project / "began").exists)
    (project.root.rename(project.base / "away") / "go").touch()
    run = project.wait(process)
    assert run.code == 1 and "is gone" in run.events("error")[-1]["message"]


def test_doctor_fails_where_a_command_would(project, no_servers):
    project.install("bash", "exit 1")
    run = project.bosun("doctor", "--json")
    assert run.code == 1 and [one["name"] for one in run.events() if one["status"] == "fail"] == ["commands"]
