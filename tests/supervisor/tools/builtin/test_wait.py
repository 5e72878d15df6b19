import asyncio
import sys

from bosun.protocol.events import TurnEnded
from bosun.protocol.interaction import Info
from bosun.protocol.requests import Interrupt, Prompt
from support.editor import editor_for, on_asyncio
from support.model import calls, runs, says
from support.waiting import until

BUILD = "until [ -e go ]; do sleep .05; done; echo built-$((6 * 7))"


def test_wait_gives_the_exit_code_and_the_output_once(project, model):
    project.task(
        runs(f"{BUILD}; exit 3", background=True),
        calls("wait", timeout_secs=0.1),
        calls("write_file", path="go", content="") + calls("wait", names=["job-1"]),
        calls("wait"),
    )
    _, early, _, waited, late = model.results
    assert "job-1 is running" in early and "The time is up" in early
    assert waited == "[job-1 has ended (exit code 3)]\nbuilt-42"
    assert late == "No background job is running." and str(model.requests[-1]).count("built-42") == 1


def test_a_headless_run_waits_for_a_command_until_its_time_is_up_but_not_for_a_server(project, model):
    server = f"{sys.executable} -m http.server --bind 127.0.0.1 0"
    run = project.task(
        runs("sleep 2; echo tested-$((6 * 7))", background=True),
        says("Waiting."),
        runs("sleep 99", background=True, timeout_secs=2),
        says("Waiting."),
        runs(server, background=True) + runs("sleep 999 &"),
        says("It is up."),
    )
    assert "tested-42" in str(model.requests[2]) and "job-2 timed out" in str(model.requests[4])
    assert run.code == 0 and len(model.requests) == 6


def test_a_jobs_end_wakes_an_idle_agent_but_after_esc_comes_with_the_next_message(project, model, front_end):
    model.script(runs(f"{BUILD}; rm go", background=True), says("Waiting."), says("It is built."))
    ui = front_end(permission="auto")
    assert ui.ask().answer == "Waiting."
    (project / "go").touch()
    assert ui.next(TurnEnded).answer == "It is built." and "built-42" in str(model.requests[-1])

    model.script(runs(f"{BUILD}-again", background=True), calls("wait"), says("Yes."))
    ui.send(Prompt("once more"))
    until(lambda: len(model.requests) == 5)
    ui.send(Interrupt())
    assert ui.next(TurnEnded).outcome == "interrupted"
    (project / "go").touch()
    assert "job-2 has ended" in ui.next(Info).text
    ui.ask("is it built?")
    assert "is it built?" in str(model.requests[5]) and "built-42-again" in str(model.requests[5])


def test_the_users_own_job_wakes_nobody_nor_does_one_from_before_clear(project, model, front_end):
    model.script(runs(BUILD, background=True), says("Waiting."))
    ui = front_end(permission="auto")
    ui.ask()
    ui.command("/clear")
    ui.command(f"!({BUILD}) &")
    (project / "go").touch()
    while sum("has ended" in one.text for one in ui.seen(Info)) < 2:
        ui.next(Info)
    ui.ask("what now?")
    assert len(model.requests) == 3 and "what now?" in model.requests[2].text


@on_asyncio
async def test_an_editors_turn_stays_open_for_a_job_so_that_it_can_be_stopped(project, model):
    model.script(runs(BUILD, background=True), says("Waiting."), says("It is built."))
    async with editor_for(project, "--permission-mode", "auto") as editor:
        turn = asyncio.create_task(editor.say(await editor.new(), "build"))
        await asyncio.to_thread(until, lambda: "Waiting for job" in editor.text())
        (project / "go").touch()
        assert await turn == "end_turn" and editor.text().endswith("It is built.")
