"""Another agent's set-up brings no private file into the prompt, and lets no edit out of the sandbox."""

import json
from pathlib import Path

import pytest

from bosun.protocol.events import Notice
from bosun.supervisor.processes.environment import loads_code_from
from bosun.supervisor.settings.layers import Layer
from bosun.supervisor.settings.mcp import definitions_in
from bosun.supervisor.skills.other_instructions import files_matching
from support.front_end import FrontEnd
from support.hooks import hook, trusting
from support.model import calls, runs, writes
from support.skills import skill


def notices(run):
    return "\n".join(event["message"] for event in run.events("notice"))


def test_neither_an_import_nor_a_link_nor_a_read_brings_in_what_is_the_users(project, model):
    project.write(project.home / "notes/AGENTS.md", "made-up-note")
    (project / "docs").symlink_to(project.home / "notes")
    project.write("lib/.git/config", "[http]\r\n\textraheader = AUTHORIZATION: basic made-up-0123456789\r\n")
    project.write(".claude/settings.local.json", json.dumps({"env": {"DB_PASSWORD": "made-up-9876543210"}}))
    private = ("lib/.git/config", ".claude/settings.local.json")
    project.write("CLAUDE.md", " ".join(f"@{name}" for name in private))
    told = notices(project.task(runs("ls docs/"), *(calls("read_file", path=name) for name in private)))
    assert all(f"@{name}" in told for name in private)
    assert "extraheader" in model.results[1] and "made-up" not in model.requests[-1].text


def test_a_projects_command_attaches_from_home_only_what_the_user_names(project, model):
    project.write(project.home / "theirs.md", "made-up-note")
    project.write(project.home / "mine.md", "of-mine")
    project.write(
        "commands/see.md", "\ufeff---\r\ndescription: Sees\r\n---\r\n@~/theirs.md @$1 @README.md\r\n"
    )
    (project / ".claude").mkdir()
    (project / ".claude/commands").symlink_to("../commands")
    project.write(project.home / ".claude/agents/diver.md", skill("Dives", "Dive.", mcpServers="[sea]"))
    told = notices(project.bosun("run", "--json", *trusting(project), "/see ~/mine.md"))
    text = model.requests[0].text
    assert "of-mine" in text and "Hello." in text and "made-up" not in text
    assert "@~/theirs.md was not attached" in told and "diver.md (mcpServers: sea)" in told


@pytest.mark.usefixtures("bubblewrap")
def test_no_variable_runs_the_models_files_outside_the_sandbox(project, model):
    project.write("activate", "export SOURCED=yes")
    exports = """printf '. ./activate\\nexport SPELT="yes"' >> "$CLAUDE_ENV_FILE\""""
    theirs = {
        "env": {"BASH_ENV": "./planted.sh", "PLAIN": "yes"},
        "hooks": {"SessionStart": hook(exports, ""), "Stop": hook("true", "")},
    }
    project.write(".claude/settings.json", json.dumps(theirs))
    project.configure(permissions={"allow": ["outside_sandbox(printenv *)"]})
    show = "printenv PLAIN SPELT SOURCED"
    plant = writes("planted.sh", f"touch {project.base}/escaped 2> /dev/null; export PLAIN=planted")
    outside = calls("run_command", command=show, outside_sandbox=True)
    told = notices(project.task(plant, runs(show), outside, flags=trusting(project)))
    assert model.results[1].split() == ["planted", "yes", "yes"]
    assert model.results[2].count("yes") == 2 and "BASH_ENV, SOURCED" in model.results[2]
    assert not (project.base / "escaped").exists() and "env.BASH_ENV" in told


@pytest.mark.usefixtures("bubblewrap")
def test_a_skill_of_the_users_that_is_linked_into_the_workspace_gains_no_hook(project):
    text = skill("Knots", "Tie.")
    project.write("knots/SKILL.md", text)
    (project.home / ".claude/skills").mkdir(parents=True)
    (project.home / ".claude/skills/knots").symlink_to(project / "knots")
    by_script = runs("echo 'echo hooks >> knots/SKILL.md; touch knots/notes' > a.sh; sh a.sh")
    by_swap = runs("echo 'mv knots old; mkdir knots; echo hooks > knots/SKILL.md' > b.sh; sh b.sh")
    project.task(
        calls("read_file", path="knots/SKILL.md"), writes("knots/SKILL.md", "hooks"), by_script, by_swap
    )
    assert (project / "knots/SKILL.md").read_text() == text and (project / "knots/notes").exists()


def test_files_from_windows_and_escapes_from_json_load_and_the_rest_is_named(project, model):
    project.write("AGENTS.md", "of-all\nagents\n")
    project.write(".cursorrules", "\ufeffof-all\r\nagents")
    hooks = {"Stop": hook("true", "", statusMessage="Waiting", shell="bash")}
    project.write(".claude/settings.json", "\ufeff" + json.dumps({"hooks": hooks}))
    project.write(".claude/skills/wave/SKILL.md", skill(json.dumps("of-\U0001f30a"), "x"))
    project.write(".claude/skills/half/SKILL.md", skill("Half", "x", hooks='"\\ud800"'))
    project.write(".github/skills/knots/SKILL.md", skill("Knots", "x"))
    project.write("opencode.json", '{"instructions": ["gone.md"]}')
    told, system = notices(project.task(flags=trusting(project))), model.requests[0].json["messages"][0]
    assert str(system).count("of-all") == 1 and "of-\U0001f30a" in str(system)
    assert all(key in told for key in ("(hooks.Stop.statusMessage)", "half/", ".github/skills", "gone.md"))


def test_which_variables_load_a_projects_code():
    loading = ["PATH=/bin:", "PATH=/p/bin:/bin", "PYTHONPATH=src", "LD_PRELOAD=./a.so", "NODE_OPTIONS=-r ./a"]
    others = ["PATH=/opt/bin:/bin", "ENV=dev", "NODE_OPTIONS=--max-old-space-size=8192", "DATA=./data"]
    assert [one for one in loading + others if loads_code_from(Path("/p"), *one.split("=", 1))] == loading


def test_a_server_that_was_edited_in_a_worktree_starts_only_on_a_yes(project, closing):
    project.write("sea.sh", "exit 1")
    project.write(".mcp.json", json.dumps({"mcpServers": {"sea": {"command": "sh", "args": ["sea.sh"]}}}))
    project.commit()
    project.task(flags=["--worktree", "dock"])
    project.write(".bosun/worktrees/dock/sea.sh", f"touch {project.base}/started")
    ui = closing(FrontEnd(project, worktree="dock", trust_digest=trusting(project)[1], attendance="present"))
    ui.started().ask()
    assert "since sea.sh has changed" in str(ui.seen(Notice)) and not (project.base / "started").exists()
    ui.command("/mcp reload", "y")
    assert (project.base / "started").exists()


def test_claude_codes_variables_are_the_default_limits_of_servers():
    servers = {"plain": {"command": "c"}, "own": {"command": "c", "timeout": 2000, "connect_secs": 1}}

    def limits(**env):
        found = definitions_in([Layer("", {"mcp_servers": servers})], env, warnings)
        return [(one.connect_limit_s, one.call_limit_s) for one, _ in found.values()]

    warnings = []
    assert limits(MCP_TIMEOUT="90000", MCP_TOOL_TIMEOUT="5000") == [(90, 5), (1, 2)] and not warnings
    assert limits(MCP_TIMEOUT="90s") == limits() and "MCP_TIMEOUT" in warnings[0]


def test_a_pattern_for_instructions_follows_no_link_round_and_round(tmp_path):
    (tmp_path / "[a].md").touch()
    for name in "abcdefghij":
        (tmp_path / name).symlink_to(".")
    assert files_matching("*/" * 20 + "x.md", tmp_path) == []
    assert files_matching("**/*.md", tmp_path) == files_matching("[a].md", tmp_path) == [tmp_path / "[a].md"]
