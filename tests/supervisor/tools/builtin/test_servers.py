import shlex
import socket
import sys

from bosun.protocol.events import Question
from bosun.protocol.interaction import Table
from bosun.protocol.requests import Answer, Prompt
from support.model import calls

PYTHON = f"{shlex.quote(sys.executable)} -q -I"


def types(text, name="py"):
    return calls("send_input", name=name, text=text)


def test_a_repl_is_driven_through_a_terminal(project, model, landlock):
    """The other tests have their terminals in bubblewrap, where there is that."""
    project.task(
        calls("start_server", name="py", command=PYTHON),
        types(
            "import os, time; print('\\x1b[1m', os.isatty(0), 6 * 7); open('made', 'w'); time.sleep(1); 9 * 9"
        ),
        types("print('> ', end='', flush=True); time.sleep(99)"),
        types("\x03"),
        calls("start_server", name="py", command="true"),
        types("raise SystemExit(3)"),
        types("1"),
    )
    started, answered, _, interrupted, twice, ended, late = model.results
    assert started.startswith("[py is running]") and "\n True 42" in answered and "\n81\n" in answered
    assert "KeyboardInterrupt" in interrupted and "running already" in twice
    assert ended.startswith("[py has ended (exit code 3)]") and "has ended" in late
    assert project.bosun("undo").code == 0 and not (project / "made").exists()


def test_an_early_exit_is_reported_with_its_last_output(project, model, nowhere):
    crashing = "echo up; until [ -e go ]; do sleep .05; done; sleep 1; echo crashed"
    run = project.task(
        calls("start_server", name="web", command="echo port in use; exit 1"),
        calls("wait_for_url", url=nowhere, timeout_secs=0.2),
        calls("start_server", name="web", command=crashing),
        calls("write_file", path="go", content="") + calls("wait_for_url", url=nowhere, timeout_secs=80),
    )
    at_once, too_late, _, _, waited = model.results
    assert at_once == "[web has ended (exit code 1)]\nport in use"
    assert run.events("tool_result")[0]["is_error"]
    assert too_late.endswith("web has ended (exit code 1):\nport in use")
    assert "has ended (exit code 0) before" in waited and waited.endswith("crashed")


def test_typing_passes_the_gate_and_a_server_is_listed_and_ends_with_the_session(
    project, model, front_end, escapists
):
    project.configure(permissions={"allow": ["start_server(sh)"], "deny": ["Bash(git push*)"]})
    model.script(
        calls("start_server", name="sh", command="sh"),
        types("cd . && git  push", "sh"),
        types(escapists.command, "sh"),
    )
    ui = front_end()
    ui.send(Prompt("do the task"))
    question = ui.next(Question)
    assert question.title == "Allow “Send input”?" and "git push*" in model.results[1]
    ui.send(Answer(question.id, "y"))
    escapists.wait_until_started(ui.process.pid)
    ui.command("/ps")
    assert "· sh" in [row[1] for row in ui.seen(Table)[-1].rows]
    ui.close()
    escapists.wait_until_gone()


def test_late_output_comes_with_the_next_answer_and_a_stopped_server_can_tidy_up(project, model):
    script = (
        "trap 'touch tidy; exit' INT; echo up; until [ -e go ]; do sleep .05; done; echo late; touch went"
    )
    project.task(
        calls("start_server", name="sh", command=f"{script}; cat"),
        calls("run_command", command="touch go; until [ -e went ]; do sleep .05; done"),
        types("hello", "sh"),
        calls("stop_server", name="sh"),
        calls("start_server", name="sh", command="sleep 9 &"),
    )
    assert "late\nhello" in model.results[2] and (project / "tidy").exists()
    assert "Leave out the final &" in model.results[4]


def test_rules_for_typing_hold_for_a_program_outside_the_sandbox(project, model, bubblewrap):
    project.install("docker", "cat")
    project.configure(permissions={"allow": ["outside_sandbox(docker*)"], "deny": ["send_input"]})
    run = project.task(calls("start_server", name="db", command="docker run db"), types("drop", "db"))
    assert run.events("tool_call")[0]["sandbox"] == "outside"
    assert "send_input" in run.events("tool_denied")[0]["reason"]


def test_a_server_that_is_starting_is_waited_for_and_hidden_from_other_commands(project, model, bubblewrap):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = f"(sleep 2; {PYTHON} -m http.server --bind 127.0.0.1 {port}) &"
    project.task(
        calls("run_command", command=server) + calls("fetch_url", url=f"http://127.0.0.1:{port}/README.md"),
        calls("run_command", command="ps -e | wc -l"),
    )
    assert "Hello" in model.results[1] and "Still running: job-1" in model.results[2]
