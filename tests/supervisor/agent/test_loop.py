import json
import threading

import psutil

from bosun.protocol.events import Error, TextDelta, TurnEnded
from bosun.protocol.requests import Prompt
from support.model import Turn, calls, runs, says
from support.waiting import until


def test_these_tests_run_in_the_agent_fixture(agent, project, front_end, pytestconfig):
    release = threading.Event()
    started = [project.start_task(says("Done.", hold=release)), front_end().process]
    parent = psutil.Process() if pytestconfig.getoption("--whole-program") else agent.server
    assert [psutil.Process(process.pid).ppid() for process in started] == [parent.pid] * 2
    release.set()


def test_an_empty_or_cut_reply_is_followed_up_and_a_refusal_is_no_success(model, front_end):
    def after(*replies):
        model.script(*replies)
        return ui.ask()

    ui = front_end(attendance="nobody")
    assert after(says(""), says("Here.")).answer == "Here."
    assert after(says("One, t", stop="length"), says("wo.")).answer == "One, two."
    assert after(says("first ", stop="length"), says(""), says("second")).answer == "first second"
    assert after(says("No.", stop="content_filter")).outcome == "failed"
    assert after(says(""), says(" "), says("")).outcome == "failed"
    assert "no complete answer" in ui.seen(Error)[-1].message


def test_the_step_limit_ends_the_turn_and_continue_goes_on(project, model):
    run = project.task(*[calls("scratchpad", text="a note")] * 5, flags=["--max-steps", "3"])
    assert (run.code, run.result["outcome"], run.result["turns"]) == (6, "step_limit", 3)
    assert project.task(command="continue").code == 0 and len(model.results) == 3


def test_a_call_to_finish_ends_the_turn(project, model):
    run = project.task(calls("finish", summary="All set."), says("never asked"))
    assert (
        run.events("finish")[0]["summary"] == run.result["answer"] == "All set." and len(model.requests) == 1
    )


def test_a_message_joins_the_next_request_even_during_the_last_reply(project, front_end, model):
    release = threading.Event()
    model.script(
        runs("touch began; until test -e go; do sleep 0.01; done"),
        says("Nearly done.", hold=release),
        says("That too."),
    )
    ui = front_end(permission="auto")
    ui.send(Prompt("first"))
    until((project / "began").exists)
    ui.send(Prompt("second"))
    project.write("go")
    ui.next(TextDelta)
    ui.send(Prompt("third"))
    release.set()
    while ui.next(TurnEnded).answer != "That too.":
        pass
    assert [message["role"] for message in model.requests[1].messages[-2:]] == ["tool", "user"]
    assert model.requests[2].messages[-1]["content"] == "third"


def test_calls_with_missing_or_repeated_ids_get_their_own_results(project, model):
    def reply(call_id, word):
        call = {"id": call_id, "function": {"name": "bash", "arguments": {"command": f"echo {word}"}}}
        chunk = {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "stop"}]}
        return Turn(body=f"data: {json.dumps(chunk)}\n\n".encode())

    project.task(reply("same", "a"), reply("same", "b"), reply("", "c"), reply("functions.bash:0", "d"))
    assert model.results == ["a", "b", "c", "d"]


def test_continue_keeps_the_model_of_a_session_that_flags_set_up_and_names_its_lost_jobs(project, model):
    project.configure(provider=None, model=None, base_url=None)
    project.task(runs("sleep 60 &"), flags=["--base-url", model.url, "--model", "flagged"])
    assert project.task(runs("sleep 60 &"), command="continue").code == 0
    assert model.requests[-1].json["model"] == "flagged"
    assert "job-1 ended when bosun last closed" in model.requests[-1].text and "job-2" in model.results[1]
