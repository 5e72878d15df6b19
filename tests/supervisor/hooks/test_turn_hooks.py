import subprocess
import sys

from bosun.protocol.events import Notice
from bosun.protocol.interaction import Returned
from bosun.supervisor.settings.hooks import EVENTS
from support.hooks import Log, claudes, hook, prints
from support.model import delegates, refuses, runs, says
from support.waiting import until


def test_the_events_of_a_run_come_in_order(project):
    log = Log(project)
    project.configure(hooks=dict.fromkeys(EVENTS, hook(log.command)))
    project.task(runs("true"), says("done"))
    assert log.of("hook_event_name") == [
        "SessionStart", "UserPromptSubmit", "PrePrompt", "PostResponse", "PreToolUse", "PostToolUse",
        "PrePrompt", "PostResponse", "Stop", "Notification", "SessionEnd",
    ]  # fmt: skip
    assert set(log.of("transcript_path")) == {str(project.journal)}


def test_the_events_of_a_conversation(project, model, front_end):
    log = Log(project)
    events = ("SessionStart", "SessionEnd", "OnError", "PreCompact", "Notification")
    project.configure(hooks=dict.fromkeys(events, hook(log.command)), idle_notify_secs=0.05)
    model.script(runs("touch a"), says("done"), says("A summary."), refuses(400, "no good"))
    ui = front_end()
    ui.ask_and_answer("y")
    until(lambda: {"permission_prompt", "done", "idle_prompt"} <= set(log.of("notification_type")))
    ui.command("/compact")
    ui.command("/new")
    ui.started().ask()
    ui.close()
    assert project.wait(ui.process).code == 0
    assert [one for one in log.of("hook_event_name") if one != "Notification"] == [
        "SessionStart",
        "PreCompact",
        "OnError",
        "SessionEnd",
    ]


def test_scripts_in_folders_run_and_add_context(project, model):
    project.write(project.state / "hooks/SessionStart/hello.py", "print('the tide is out')")
    project.write(project.state / "hooks/UserPromptSubmit/hello.sh", "echo the wind is up")
    project.write(project.state / "hooks/SessionStrat/lost.sh", "true")
    run = project.task()
    assert "the tide is out" in model.requests[0].text and "the wind is up" in model.requests[0].text
    assert "Did you mean SessionStart?" in run.out


def test_a_hook_that_makes_no_sense_is_named(project, no_servers):
    project.configure(hooks={"Stop": [{"hooks": [{"type": "prompt"}, {}, {"command": "touch ran"}]}, "true"]})
    notices = [one["message"] for one in project.task().events("notice")]
    assert len(notices) == 3 and "'prompt'" in notices[0] and "needs a command" in notices[1]
    assert (project / "ran").exists() and "needs a command" in project.bosun("doctor").out


def test_a_blocked_message_is_given_back_and_never_sent(project, model, front_end):
    project.configure(
        hooks={"UserPromptSubmit": hook("! grep -q password || { echo no-secrets >&2; exit 2; }")}
    )
    project.commit()
    ui = front_end()
    assert ui.ask("my password").outcome == ui.ask("/attempts 2 my password").outcome == "hook_blocked"
    assert ui.command("/ask my password") == "failed" and ui.seen(Returned)[0].text == "my password"
    assert (
        ui.ask("hello").outcome == "success"
        and len(model.requests) == 1
        and "my password" not in model.requests[0].text
    )


def test_an_agent_is_sent_back_only_so_often(project, model):
    log = Log(project)
    back = prints(decision="block", reason="look again")
    project.configure(hooks={"Stop": claudes(f"{log.command}; {back}"), "SubagentStop": hook(back)})
    model.script_for("the errand")
    assert project.task(delegates("the errand")).code == 0
    assert log.of("stop_hook_active") == [False, *[True] * 8] and len(model.asked("the errand")) == 4


def test_what_a_hook_leaves_running_ends_with_the_session(project, model, front_end, escapists):
    project.configure(hooks={"SessionStart": hook(escapists.in_background)})
    ui = front_end()
    assert ui.ask().outcome == "success" and not ui.seen(Notice)
    escapists.wait_until_started(ui.process.pid, count=5)
    ui.close()
    escapists.wait_until_gone()


def test_without_extensions_none_of_their_code_is_loaded(project, model):
    model.script(runs("true"))
    argv = [sys.executable, "-X", "importtime", *project.program, "run", "--permission-mode", "auto", "go"]
    imported = subprocess.run(
        argv, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    ).stderr
    assert "bosun.supervisor.tools.scheduler" in imported
    assert not [
        one
        for one in (" yaml", " mcp", "mcp.registry", "settings.hooks", "hooks.dispatch")
        if one in imported
    ]
