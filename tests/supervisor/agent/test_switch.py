import threading

from bosun.protocol.events import ModelAsked
from bosun.protocol.interaction import Table
from bosun.protocol.requests import Prompt
from support.mcp_server import definition
from support.model import calls, delegates, runs, says, writes


def agent(project, name, **fields):
    lines = (f"{key}: {value}" for key, value in fields.items())
    return project.write(project.state / f"agents/{name}.md", "\n".join(["---", *lines, "---", f"be-{name}"]))


def denied(run):
    return [one["name"] for one in run.events("tool_denied")]


def test_a_switch_keeps_the_history_the_notes_and_the_session(project, model, front_end):
    model.script(calls("scratchpad", text="tide-at-six"), says("first-answer"))
    ui = front_end(permission="auto")
    ui.ask()
    assert [ui.command(line) for line in ("/ai", "/agent caht", "/agent")] == [
        "success",
        "misused",
        "success",
    ]
    assert "* chat" in [row[0] for row in ui.seen(Table)[-1].rows]
    model.script(writes("a", ""), runs("touch b"))
    ui.ask()
    assert "first-answer" in model.requests[-1].text and "write_file" not in model.requests[-1].tools
    assert [one.name for one in project.root.iterdir()] == ["README.md"]
    ui.command("/dev")
    ui.command("/compact")
    ui.ask()
    assert "tide-at-six" in model.requests[-1].text and "write_file" in model.requests[-1].tools
    assert len(list((project.state / "sessions").iterdir())) == 1

    model.script(says("Still at it.", hold=(release := threading.Event())))
    ui.send(Prompt("go"))
    ui.next(ModelAsked)
    assert ui.command("/pa") == "misused", "a switch has to wait for the end of the turn"
    release.set()


def test_continue_returns_to_the_agent_and_never_gains_by_its_loss(project, model):
    file = agent(project, "scribe", tools="Read, Write")
    project.task(flags=["--agent", "scribe"])
    assert denied(project.task(runs("touch a"), writes("b", ""), command="continue")) == ["run_command"]
    assert "be-scribe" in model.requests[-1].text
    file.unlink()
    run = project.task(writes("c", ""), command="continue")
    assert denied(run) == ["write_file"] and "scribe is gone" in run.out


def test_a_role_tightens_and_never_loosens_also_for_its_helpers(project, model):
    agent(project, "careful", permission="ask")
    agent(project, "bold", permission="auto")
    model.script_for("the errand", writes("a", ""), says("no"))
    assert denied(project.task(delegates("the errand"), flags=["--agent", "careful"])) == ["write_file"]
    assert denied(project.task(writes("a", ""), mode="ask", flags=["--agent", "bold"])) == ["write_file"]


def test_a_roles_shell_runs_only_its_commands(project, model):
    agent(project, "narrow", commands="[echo, git log]")
    refused = ["touch a", "echo x; touch a", "echo $(touch a)", "bash -c 'touch a'", "git logs", "$SHELL"]
    run = project.task(*map(runs, refused), runs("echo fine"), flags=["--agent", "narrow"])
    assert len(denied(run)) == len(refused) and model.results[-1] == "fine"


def test_the_assistant_has_only_its_own_servers(project, model):
    servers = {"mail": {"command": "x", "enabled": False}, "deploy": definition()}
    project.configure(mcp_servers=servers, pa_servers=["mail"])
    turns = calls("mcp__deploy__facts"), calls("mcp_resource", server="deploy"), runs("true")
    run = project.task(*turns, calls("mcp__mail__facts"), command="pa")
    assert denied(run) == ["mcp__deploy__facts", "mcp_resource", "run_command"]
    assert "mail is disabled" in model.results[-1] and "deploy" not in model.requests[0].text


def test_a_reserved_or_broken_role_is_named_and_skipped(project):
    paths = agent(project, "dev", description="x"), agent(project, "odd", description="x", permission="lots")
    said = project.task().out
    assert [path for path in paths if f"Skipped {path}" not in said] == []


def test_an_unknown_agent_is_a_usage_error(project, model):
    run = project.bosun("run", "--agent", "caht", "go")
    assert run.code == 2 and "Did you mean chat?" in run.err and not model.requests
