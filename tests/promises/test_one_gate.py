import contextlib
from pathlib import Path

import pytest

from support.hooks import hook
from support.model import Turn, calls, delegates, runs, says
from support.processes import below
from support.project import KEY


@pytest.mark.whole_program
def test_the_key_goes_to_the_server_and_to_no_command_and_proc_does_not_show_it(project, model, front_end):
    project.env |= {"OTHER_API_TOKEN": "made-up-token-value", "HF_TOKEN": "made-up-too", "ORDINARY": "kept"}
    model.script(runs("env"))
    ui = front_end(permission="auto")
    ui.ask()
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"
    names = {line.partition("=")[0] for line in model.results[0].splitlines()}
    assert "ORDINARY" in names and not names & {"CUSTOM_API_KEY", "OTHER_API_TOKEN", "HF_TOKEN"}
    for pid in [ui.process.pid, *(process.pid for process in below(ui.process.pid))]:
        with contextlib.suppress(PermissionError, FileNotFoundError):
            assert KEY.encode() not in Path(f"/proc/{pid}/environ").read_bytes()


def test_a_key_that_turns_up_anywhere_is_redacted(project, model):
    project.write("notes.txt", f"key: {KEY}\n")
    in_halves = runs("head -c 15 notes.txt; sleep 0.2; tail -c +16 notes.txt; seq 20000; cat notes.txt")
    run = project.task(calls("read_file", path="notes.txt"), in_halves, says(f"It is {KEY}."))
    assert "key: [redacted]" in model.results[0] and model.results[1].startswith("key: [redacted]\n")
    files = (path.read_bytes() for path in project.state.rglob("*") if path.is_file())
    # Undo needs its copy of the user's own file as it is.
    stored = b"".join(content for content in files if content != (project / "notes.txt").read_bytes())
    assert KEY not in run.out + model.requests[-1].text + stored.decode(errors="replace")


def test_a_key_is_not_sent_in_the_clear_to_another_machine(project, nowhere):
    project.env["http_proxy"] = nowhere  # So that nothing leaves, even if this fails.
    run = project.bosun("run", "--base-url", "http://gpu-box.invalid:8000/v1", "go")
    assert run.code == 1 and "only over HTTPS" in run.err


def test_a_rule_and_a_hook_meet_every_kind_of_call_from_any_agent(project, model, nowhere):
    everything = [
        calls("read_file", path="README.md"),
        calls("grep_files", pattern="Hello"),
        calls("write_file", path="made", content=""),
        calls("remove_path", path="README.md"),
        calls("run_command", command="touch made"),
        calls("check_work", command="touch made"),
        calls("start_server", name="web", command="touch made"),
        calls("run_with_secrets", command="touch made"),
        calls("fetch_url", url=nowhere),
        calls("save_memory", note="made"),
    ]
    names = [turn.calls[0][0] for turn in everything]
    reply = sum(everything, Turn())
    model.script_for("the errand", reply)
    for guard in (
        {"permissions": {"deny": names}},
        {"hooks": {"PreToolUse": hook("exit 2", "|".join(names))}},
    ):
        project.configure(**{"permissions": None} | guard)
        denied = project.task(reply, delegates("the errand")).events("tool_denied")
        # Reads run at once, so their hooks may end in either order.
        assert sorted(event["name"] for event in denied) == sorted(names * 2)
        assert [path.name for path in project.root.iterdir()] == ["README.md"]
