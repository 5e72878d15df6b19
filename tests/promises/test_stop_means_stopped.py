import contextlib
import signal
import subprocess
import threading

import psutil
import pytest

from bosun.protocol.events import CallOutput, TextDelta, TurnEnded
from bosun.protocol.requests import Interrupt, Prompt
from support.model import calls, runs, says
from support.processes import below, is_running, worker
from support.waiting import until


@pytest.mark.parametrize(
    "number", [pytest.param(signal.SIGINT, marks=pytest.mark.whole_program), signal.SIGTERM, signal.SIGHUP]
)
def test_a_signal_ends_every_process_before_bosun_exits(project, escapists, number):
    process = project.start_task(runs(escapists.command))
    escapists.wait_until_started(process.pid)
    family = below(process.pid)
    process.send_signal(number)
    run = project.wait(process)
    assert not any(map(is_running, family))
    assert (run.code, run.result["exit_code"], run.result["outcome"]) == (
        128 + number,
        128 + number,
        "interrupted",
    )


@pytest.fixture(params=["bubblewrap", "landlock", "off"])
def every_sandbox(request, project):
    if request.param == "off":
        project.configure(sandbox="off")
    else:
        request.getfixturevalue(request.param)


def test_under_bubblewrap_nothing_survives_even_if_all_of_bosun_is_killed_at_once(
    project, escapists, bubblewrap
):
    process = project.start_task(runs(escapists.command))
    escapists.wait_until_started(process.pid)
    ours = [psutil.Process(process.pid), *below(process.pid, "bosun.workers")]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for one in ours:
            with contextlib.suppress(psutil.NoSuchProcess):
                one.send_signal(number)
    escapists.wait_until_gone()


def test_a_timeout_a_killed_worker_and_a_killed_supervisor_each_end_the_whole_tree(
    project, model, escapists, every_sandbox
):
    def count_and_start_again(_):
        survivors.append(escapists.survivors)
        return runs(escapists.command)

    survivors, timed = [], runs(f"echo begun; {escapists.command}", timeout_secs=2)
    process = project.start_task(timed, count_and_start_again, count_and_start_again)
    escapists.wait_until_started(process.pid)
    assert until(lambda: survivors) == [[]] and model.results[0].startswith("begun\n[Timed out after 2 s")

    escapists.wait_until_started(process.pid)
    worker(process.pid, "shell").kill()
    assert until(lambda: survivors[1:]) == [[]]

    escapists.wait_until_started(process.pid)
    family = below(process.pid)  # With the idle workers.
    process.kill()
    until(lambda: not any(map(is_running, family)), "every process to end")


def test_an_interrupt_ends_the_call_and_the_session_goes_on(front_end, model, escapists):
    ui = front_end(permission="auto")
    for state in ("running", "frozen"):
        model.script(runs(f"echo {state}; {escapists.command}") + runs("echo second"))
        ui.send(Prompt("go"))
        ui.next(CallOutput)
        escapists.wait_until_started(ui.process.pid)
        if state == "frozen":
            worker(ui.process.pid, "shell").suspend()
        ui.send(Interrupt())
        assert ui.next(TurnEnded).outcome == "interrupted" and not escapists.survivors, state
        model.script(runs("echo third"))
        assert ui.ask("go on").outcome == "success", state
        first, second, third = model.results[-3:]
        assert first.startswith(f"{state}\n") and "Interrupted" in first
        assert second.startswith("Not run") and third == "third", state


def test_an_interrupt_is_not_lost_behind_its_prompt_and_in_mid_reply_keeps_the_words_so_far(front_end, model):
    model.otherwise = says("slow", hold=threading.Event())
    ui = front_end()
    ui.send(Prompt("go"))
    ui.send(Interrupt())
    assert ui.next(TurnEnded).outcome == "interrupted"
    model.otherwise = says("Half a thought", hold=threading.Event())
    ui.send(Prompt("go"))
    ui.next(TextDelta)
    ui.send(Interrupt())
    ui.next(TurnEnded)
    model.otherwise = says("Done.")
    ui.ask("go on")
    assert model.requests[-1].messages[-2]["content"].startswith("Half a th")


@pytest.mark.whole_program
def test_a_background_job_outlives_its_call_until_the_model_or_the_sessions_end_stops_it(
    front_end, model, escapists
):
    start = runs(f"{escapists.in_background} echo started")
    model.script(start, runs("echo next"))
    ui = front_end(permission="auto")
    ui.ask()
    escapists.wait_until_started(ui.process.pid, count=5)
    assert "background job job-1" in model.results[0] and model.results[1] == "next"
    model.script(calls("stop_server", name="job-1"), calls("read_server_log", name="job-1"))
    ui.ask()
    assert not escapists.survivors and model.results[-1] == "[job-1 has ended]\nstarted\n"

    model.script(start)
    ui.ask()
    escapists.wait_until_started(ui.process.pid, count=5)
    ui.close()
    assert ui.process.wait(30) == 0 and not escapists.survivors


@pytest.mark.whole_program
def test_a_reader_that_stalls_cannot_keep_a_command_alive(project, escapists):
    process = project.start_task(runs(f"{escapists.in_background} true"), *[runs("seq 9000")] * 90)
    escapists.wait_until_started(process.pid, count=5)
    until(lambda: len(project.model.requests) > 4)
    process.terminate()
    assert process.wait(30) == 143
    assert not escapists.survivors


def test_children_that_bosun_inherited_are_left_alone(project, model):
    model.script(runs("sleep 30", timeout_secs=0.1))
    script = 'exec "$0" run --permission-mode auto go > >(cat; echo reader-finished)'
    process = project.spawn(["bash", "-c", script, *project.program], stderr=subprocess.DEVNULL)
    assert project.wait(process).out == "Done.\nreader-finished\n"


def test_under_nohup_a_hangup_stops_nothing(project, model):
    project.program.insert(0, "nohup")
    process = project.start_task(says("Done.", hold=(held := threading.Event())))
    until(lambda: model.requests)
    process.send_signal(signal.SIGHUP)
    held.set()
    assert project.wait(process).code == 0


@pytest.mark.whole_program
def test_a_signal_ends_the_session_while_a_server_is_starting(model, front_end):
    model.script(calls("start_server", name="quiet", command="sleep 600"))
    ui = front_end(permission="auto")
    ui.send(Prompt("go"))
    [server, *_] = until(lambda: below(ui.process.pid, "sleep 600"))
    ui.process.terminate()
    ui.process.wait(30)
    assert not is_running(server)
