import json

from bosun.protocol.events import TurnEnded
from support.hooks import decides, hook
from support.model import calls, runs, says, writes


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
    assert "Did you mean permission?" in model.results[0] and "(in a session: /config)" in model.results[-1]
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
