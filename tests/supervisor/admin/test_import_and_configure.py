import json

from bosun.protocol.events import TurnEnded
from support.hooks import claudes, decides, hook
from support.model import calls, runs, says, writes


def test_importing_shows_first_and_replaces_nothing(project):
    project.configure(permissions={"deny": ["Bash(rm *)"]}, mcp_servers={"mine": {"command": "a"}})
    hooks = {"Stop": hook("say done", ""), "TeammateIdle": hook("true")}
    theirs = {"permissions": {"deny": ["Bash(rm:*)", "Read(//etc/x)"]}, "hooks": hooks, "model": "opus"}
    project.write(project.home / ".claude/settings.json", json.dumps(theirs))
    servers = {"mine": {"command": "b"}, "sea": {"command": "c"}}
    project.write(project.home / ".claude.json", json.dumps({"mcpServers": servers, "history": "x" * 2**21}))
    before, run = project.saved, project.bosun("import", "claude")
    assert (
        run.code == 2
        and "hook Stop: say done" in run.out
        and "TeammateIdle" in run.err
        and project.saved == before
    )
    assert (
        project.bosun("import", "claude", "--yes").code
        == project.bosun("import", "claude", "--yes").code
        == 0
    )
    assert project.saved == before | {
        "permissions": {"deny": ["Bash(rm *)", "Read(/etc/x)"]},
        "hooks": {"Stop": claudes("say done")},
        "mcp_servers": {"mine": {"command": "a"}, "sea": {"command": "c"}},
    }


def test_a_projects_claude_settings_tighten_at_once_and_loosen_with_trust(project, model):
    rules = {"allow": ["Bash(touch:*)"], "deny": ["Read(*.log)"]}
    project.write(".claude/settings.json", json.dumps({"permissions": rules}))
    project.write("deep/a.log", "x")
    run = project.task(runs("touch a"), calls("read_file", path="deep/a.log"), mode="ask")
    assert len(run.events("tool_denied")) == 2 and "permissions.allow" in run.events("notice")[0]["message"]


def test_a_change_of_settings_is_approved_as_a_diff_and_applies_at_once(project, model, front_end):
    secret = {"x": {"url": "https://example.invalid", "headers": {"X-Id": "made-up-id"}, "enabled": False}}
    project.configure(permission="auto", hooks={"PreToolUse": hook(decides("allow"))}, mcp_servers=secret)
    before, change = project.saved, calls("configure", content='{"permissions": {"deny": ["Bash(touch *)"]}}')
    model.script(
        calls("configure", content='{"permision": "x"}'),
        writes("a", ""),
        change,
        change,
        says("done"),
        runs("touch b"),
        change,
    )
    ui = front_end()
    assert ui.command("/config forbid touch") == "success"
    refused, _ = ui.type("d", "y")
    assert '+      "Bash(touch *)"' in refused.diffs[0].hunks
    ui.next(TurnEnded)
    assert project.saved == before | {"permissions": {"deny": ["Bash(touch *)"]}}
    assert json.loads((project.state / "settings.json.bak").read_text()) == before
    ui.ask()
    assert (
        "Did you mean permission?" in model.results[0]
        and "only when the user runs /config" in model.results[-1]
    )
    assert [one.name for one in project.root.iterdir()] == [
        "README.md"
    ] and "made-up-id" not in model.requests[0].text


def test_a_command_that_the_model_writes_is_there_at_once(project, model, front_end):
    model.script(
        calls("configure", file="../x.md", content="x"),
        calls("configure", file="commands/ship.md", content="Ship it."),
    )
    ui = front_end()
    ui.command("/config add /ship")
    ui.type("y")
    ui.next(TurnEnded)
    ui.ask("/ship")
    assert "cannot write" in model.results[0] and model.requests[-1].messages[-1]["content"].endswith(
        "Ship it."
    )


def test_reloading_asks_about_what_the_project_has_gained(project, model, front_end):
    ui = front_end()
    ui.ask()
    project.write(".claude/commands/ship.md", "Ship it.")
    assert ui.command("/reload", "y") == "success" and ui.ask("/ship").outcome == "success"


def test_deny_rules_outlast_faults_beside_them_and_settings_below_them(project, model):
    rules = {"deny": ["Read(secrets/)"], "ask": None}
    project.write(
        ".claude/settings.json", json.dumps({"permissions": rules, "hooks": {"_note": "x", "Stop": 1}})
    )
    project.write("app/.bosun/settings.json", "{}")
    project.commit()
    files = [project.write(name, "x") for name in ("secrets/a", "app/secrets/b")]
    model.script(*(calls("read_file", path=str(one)) for one in files))
    run = project.bosun("run", "--json", "go", cwd=project / "app")
    assert len(run.events("tool_denied")) == 2


def test_the_model_cannot_rewrite_claudes_settings_unasked(project, bubblewrap):
    path = project.write(".claude/settings.json", "{}")
    run = project.task(
        writes(".claude/settings.json", "[]"), runs("python3 -c \"open('.cl' 'aude/settings.json', 'w')\"")
    )
    assert len(run.events("tool_denied")) == 1 and path.read_text() == "{}"
