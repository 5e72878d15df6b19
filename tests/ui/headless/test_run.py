import subprocess
import threading

import pytest

from support.model import TOKENS_IN, TOKENS_OUT, calls, runs, says


def test_json_events_tell_the_whole_run(project):
    edit = calls("Edit", file_path="README.md", old_string="Hello", new_string="Bye")
    run = project.task(says("Editing.") + edit, says("Edited."))
    session, remark, call, diff, outcome, answer, result = run.events()
    assert run.err == "" and all(event["schema_version"] == 1 for event in run.events())
    assert session.items() >= {"type": "session", "provider": "custom", "model": "test-model"}.items()
    assert session["cwd"] == str(project.root) and (remark["text"], answer["text"]) == ("Editing.", "Edited.")
    assert (call["type"], call["name"], call["input"]["path"]) == ("tool_call", "edit_file", "README.md")
    assert (diff["type"], diff["path"], diff["added"], diff["removed"]) == ("diff", "README.md", 1, 1)
    assert (outcome["type"], outcome["id"], outcome["is_error"]) == ("tool_result", call["id"], False)
    assert result == {
        "type": "result",
        "schema_version": 1,
        "outcome": "success",
        "exit_code": 0,
        "session_id": session["session_id"],
        "answer": "Edited.",
        "output": None,
        "turns": 2,
        "tokens_in": 2 * TOKENS_IN,
        "tokens_out": 2 * TOKENS_OUT,
        "cost_usd": None,
        "denied": 0,
        "denials": [],
    }


def test_stdout_is_only_the_answer(project, model):
    model.script(says("Looking.") + runs("printf 'seen\\033[2J'"), says("The answer."))
    run = project.bosun("run", "--permission-mode", "auto", "go")
    assert run.out == "The answer.\n" and "The answer" not in run.err
    assert "Looking.\n▸ Run" in run.err and "│ seen\n" in run.err and "\x1b" not in run.err


def test_refused_calls_are_answered_counted_and_exit_3(project, model):
    for mode in ("ask", "readonly"):
        run = project.task(
            calls("write_file", path="a", content=""), calls("read_file", path="README.md"), mode=mode
        )
        [denied] = run.events("tool_denied")
        assert (run.code, run.result["outcome"], run.result["denied"]) == (3, "approval_blocked", 1)
        assert run.result["denials"][0]["reason"] == denied["reason"] == model.results[0]
        assert model.results[1] == "1\tHello." and not (project / "a").exists()


def test_ending_right_after_a_call_that_could_not_run_is_a_failure(project):
    assert project.task(calls("conjure"), says("All done!")).result["outcome"] == "failed"
    assert project.task(calls("conjure"), runs("false"), says("It fails.")).code == 0


def test_continue_takes_this_folders_latest_session(project, model):
    project.task(says("older"))
    latest = project.task(says("newer")).result["session_id"]
    project.bosun("run", "elsewhere", cwd=project.home)
    assert project.bosun("-c", "--json", "more").result["session_id"] == latest
    assert "newer" in model.requests[-1].text and "older" not in model.requests[-1].messages[2]["content"]


@pytest.mark.whole_program  # An interpreter flushes its streams once more as it exits.
def test_a_reader_that_leaves_stops_the_run_quietly(project, model):
    release = threading.Event()
    process = project.start_task(says("x", hold=release) + runs("sleep 60"))
    process.stdout.readline()
    process.stdout.close()
    release.set()
    assert process.wait(30) == 141 and process.stderr.read() == b""


@pytest.mark.whole_program
def test_an_answer_that_cannot_be_written_is_a_failure(project):
    with open("/dev/full", "wb") as full:
        run = project.bosun("run", "go", stdout=full)
    assert run.code == 1 and "No space left" in run.err


def test_on_a_terminal_the_answer_streams_and_appears_once(terminal, model):
    release = threading.Event()
    model.script(runs("true"), says("Streamed \x1b]0;title\x07words", hold=release))
    screen = terminal("run", "--permission-mode", "auto", "go")
    screen.see("word")  # The last letter could begin the key, and waits for what follows.
    release.set()
    assert screen.wait_for_exit() == 0
    assert screen.text.count("Streamed ␛]0;title␇words") == 1 and b"\x1b]0;" not in screen.raw


def test_a_wait_is_shown_and_leaves_no_trace(terminal, model):
    release = threading.Event()
    model.script(says("An answer", hold=release))
    screen = terminal("run", "go", stdout=subprocess.DEVNULL)
    screen.see("thinking")
    release.set()
    assert screen.wait_for_exit() == 0 and "thinking" not in screen.text and "1 step" in screen.text


def test_the_banner_names_the_provider_and_the_last_line_what_was_refused(project, model):
    project.configure(provider="lmstudio")
    model.script(runs("touch made"))
    first, *_, last = project.bosun("run", "go").err.splitlines()
    assert "LM Studio (127.0.0.1:" in first and last.endswith("denied: Run touch made")
