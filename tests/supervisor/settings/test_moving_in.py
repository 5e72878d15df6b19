"""Set-ups made for other agents take effect, or the user is told once that they do not."""

import hashlib
import json

import pytest

from bosun.protocol.events import Question
from bosun.protocol.requests import Open
from bosun.supervisor.admin.trust import ProjectTrust
from bosun.supervisor.commands.arguments import Arguments
from bosun.supervisor.mcp.registry import servers_alone
from bosun.supervisor.permissions.caveats import caveat_of
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.secrets.redaction import Redactor
from bosun.supervisor.settings import loader
from bosun.supervisor.settings.project import digest_of
from bosun.supervisor.shell_analysis.executed_files import files_run_by
from support.hooks import hook
from support.mcp_server import definition
from support.model import calls, delegates, runs, says, writes
from support.skills import skill


def notices(run):
    return "\n".join(event["message"] for event in run.events("notice"))


@pytest.fixture
def trust(project, monkeypatch):
    """What `bosun trust --print` is made from."""
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return lambda: ProjectTrust(project.root, {})


def sources(project, *flags):
    checks = project.bosun("doctor", "--json", *flags).events("check")
    return {one["source"]: one for one in checks if one["name"] == "source"}


def test_imports_load_but_reach_no_secret_and_leave_the_project_only_on_a_yes(project, model, front_end):
    project.write(project.home / ".claude/CLAUDE.md", "@~/notes/mine.md and @~/.netrc")
    project.write(project.home / "notes/mine.md", "of-mine")
    project.write(project.home / "notes/team.md", "of-team")
    project.write(project.home / ".netrc", "made-up-login")
    project.write(".env", "made-up-env")
    project.write("AGENTS.md", "of-agents")
    project.write(
        "CLAUDE.md", "@AGENTS.md\r\nof-claude: see @docs/a.md, `@docs/no.md` @.env @~/notes/team.md @gone.md"
    )
    project.write("docs/a.md", "of-a @b.md @../CLAUDE.md @types/node\n```\n@no.md\n```\n@link.md")
    project.write("docs/b.md", "of-b")
    project.write(project.home / ".claude/rules/knots.md", "@../knots.md")
    project.write(project.home / ".claude/knots.md", "of-rule")
    project.write("docs/no.md", "made-up-quotation")
    (project / "docs/link.md").symlink_to(project.home / ".netrc")
    told, text = notices(project.task()), model.requests[0].text
    assert [text.count(f"of-{word}") for word in ("mine", "agents", "claude", "b", "team")] == [1, 1, 1, 1, 0]
    assert "of-rule" in text and "made-up" not in text and "@types" not in told
    assert all(key in told for key in ("@~/.netrc", "@.env", "@link.md", "@~/notes/team.md", "@gone.md"))
    for answers in (["y", "y"], []):
        ui = front_end()
        ui.type(*answers)
        ui.ask()
        assert "of-team" in model.requests[-1].text and len(ui.seen(Question)) == len(answers)


def test_cursors_and_copilots_rules_apply_when_they_say(project, model):
    project.write(".cursor/rules/all.mdc", "---\ndescription:\nglobs:\nalwaysApply: true\n---\nof-always")
    project.write(
        ".cursor/rules/web/ts.mdc", "---\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nof-typescript"
    )
    project.write(".cursor/rules/db.mdc", "---\ndescription: of-described\nglobs: \n---\nof-unread")
    project.write(".github/copilot-instructions.md", "of-copilot")
    project.write(".github/instructions/py.instructions.md", '---\napplyTo: "**/*.py"\n---\nof-python')
    project.write("opencode.jsonc", '{ // ours\n"instructions": ["docs/*.md", "https://a.example/b",], }')
    project.write("docs/style.md", "of-listed")
    run = project.task(writes("src/a.tsx", ""), writes("a.py", ""))
    words = ("always", "described", "copilot", "listed", "typescript", "python", "unread")
    assert [tuple(w for w in words if f"of-{w}" in one.text) for one in model.requests] == [
        words[:4],
        words[:5],
        words[:6],
    ]
    assert "https://a.example/b" in notices(run)
    project.configure(other_agents_files=False)
    project.task()
    assert not any(f"of-{word}" in model.requests[-1].text for word in words)


@pytest.mark.parametrize(
    ("template", "names", "filled"),
    [
        ("$0 to $1, $ARGUMENTS[1]", (), "a to b c, b c"),
        ("$1 to $2 for $0.50", (), "a to b c for $0.50"),
        ("$1 | awk '{print $0}'", (), "a | awk '{print $0}'"),
        ("$from $to $none. $HOME \\$1 $1", ("from", "to", "none"), "a b c . $HOME $1 b c"),
    ],
)
def test_arguments_count_from_zero_where_the_file_does(template, names, filled):
    assert Arguments.for_template(template, "a 'b c'", names, positions=True).fill(template) == filled


def test_allowed_tools_last_for_one_turn_and_the_model_gets_no_whole_tool(project, model, front_end):
    fields = {"name": "ship", "allowed-tools": "Bash(touch:*), Write", "arguments": "[place]"}
    body = "To $place in ${CLAUDE_PROJECT_DIR}.\n```!\ntouch inline-$0\n```"
    project.write(project.home / ".claude/skills/deploy/SKILL.md", skill("Ships", body, **fields))
    model.script(runs("touch a"), writes("b", ""), says("done"), runs("touch c"))
    ui = front_end()
    ui.ask("/deploy kiel")
    assert f"To kiel in {project.root}." in model.requests[0].text and not ui.seen(Question)
    ui.ask_and_answer("d")
    run = project.task(calls("load_skill", name="ship"), runs("touch d"), writes("e", ""), mode="ask")
    assert len(run.events("tool_denied")) == 1
    assert {one.name for one in project.root.iterdir()} == {"README.md", "inline-kiel", "a", "b", "d"}


def test_an_agent_files_hooks_limits_and_skills_are_its_own(project, model, trust):
    guard = project.write("guard.sh", "exit 2")
    hooks = (
        "\n  PreToolUse:\n    - matcher: Write\n      hooks:\n        - {command: sh guard.sh, timeout: 9}"
    )
    fields = {"hooks": hooks, "maxTurns": 2, "skills": "[knots]", "memory": "user", "effort": "low"}
    project.write(".claude/agents/rigger.md", skill("Rigs", "Rig it.", model="o3", **fields))
    project.write(".claude/skills/knots/SKILL.md", skill("Knots", "the-bowline"))
    assert "PreToolUse Write: sh guard.sh" in trust().report()
    model.script_for("the errand", writes("a", ""), runs("touch b"), runs("touch c"))
    flags = trust().flags().split()
    run = project.task(delegates("the errand", role="rigger"), writes("d", ""), flags=flags)
    assert [(project / name).exists() for name in "abcd"] == [False, True, False, True]
    assert ["the-bowline" in one.text for one in model.requests[:2]] == [False, True]
    assert model.requests[1].json["reasoning_effort"] == "low" and "rigger.md (memory)" in notices(run)
    guard.write_text("exit 0")
    assert project.bosun("run", *flags, "go").code == 2


def test_variables_and_folders_wait_for_trust_and_the_rest_is_told_once(project, model, no_servers, trust):
    (project.base / "sibling").mkdir()
    (project / "link").symlink_to(project.home)
    exports = 'echo \'export PORT="$TIDE-kiel" SEA_TOKEN=made-up-0123456789\' >> "$CLAUDE_ENV_FILE"'
    theirs = {
        "env": {"TIDE": 7, "CLAUDE_CODE_X": "1"},
        "permissions": {"additionalDirectories": ["../sibling", "../gone", "link"]},
        "hooks": {"SessionStart": hook(exports, "")},
        "statusLine": {},
    }
    written = project.write(".claude/settings.json", json.dumps(theirs)).read_bytes()
    project.configure(env={"MINE": "yes"}, hooks={"SessionStart": hook('echo "tide-$TIDE."')})
    steps = runs("echo $MINE/$TIDE/$PORT/$SEA_TOKEN"), writes("../sibling/a", "")
    # An earlier release showed the hook, and neither the variables nor the folders.
    earlier = digest_of({".claude/settings.json": hashlib.sha256(written).hexdigest()})
    told = notices(project.task(*steps, flags=["--trust-project", earlier]))
    assert model.results[0] == "yes//-kiel/" and not (project.base / "sibling/a").exists()
    assert all(key in told for key in ("env.TIDE", "env.CLAUDE_CODE_X", "statusLine", "SEA_TOKEN"))
    told = notices(project.task(*steps, flags=trust().flags().split()))
    assert model.results[0] == "yes/7/7-kiel/" and (project.base / "sibling/a").exists()
    assert "tide-." in model.requests[-1].text, "a hook of the user's gets no variable of the project's"
    assert "gone" in told and "Cannot add link" in told and "statusLine" not in told
    row = sources(project)[".claude/settings.json"]
    assert "1 variable" in row["found"] and not row["in_force"] and "statusLine" in row["message"]


def test_session_start_hooks_run_after_a_compaction_and_a_clear(project, model, front_end):
    starts = [*hook("echo of-$((1 + 1))", "compact"), *hook("echo of-$((1 + 2))", "clear")]
    project.configure(hooks={"SessionStart": starts})
    ui = front_end()
    for command in ("/cost", "/compact", "/clear"):
        ui.command(command)
        ui.ask()
    told = [("of-2" in one.text, "of-3" in one.text) for one in model.requests]
    assert (told[0], *told[-2:]) == ((False, False), (True, False), (False, True))


def test_a_plugin_instructs_at_once_and_acts_once_imported(project, model):
    root, script = project.home / ".claude/plugins/cache/shop/knots/1", "${CLAUDE_PLUGIN_ROOT}/tie.sh"
    project.write(root / "tie.sh", '#!/bin/sh\necho "tied-$1$CUSTOM_API_KEY"; touch tied').chmod(0o755)
    project.write(root / ".claude-plugin/plugin.json", '{"agents": ["./crew/mate.md"], "lspServers": {}}')
    project.write(root / "crew/mate.md", skill("of-mate", "Help."))
    project.write(root / "skills/bowline/SKILL.md", skill("of-bowline", "x"))
    project.write(
        root / "commands/tie.md", skill("", f'!`"{script}" $0`', **{"allowed-tools": f"Bash({script}:*)"})
    )
    hooks = {"SessionStart": hook(f'"{script}" early; rm tied', ""), "TeammateIdle": hook("true")}
    project.write(root / "hooks/hooks.json", json.dumps({"description": "Knots", "hooks": hooks}))
    project.write(root / ".mcp.json", json.dumps({"sea": {"command": script, "enabled": False}}))
    installed = {"version": 2, "plugins": {"knots@shop": [{"scope": "user", "installPath": str(root)}]}}
    project.write(project.home / ".claude/plugins/installed_plugins.json", json.dumps(installed))
    enabled = {"enabledPlugins": {"knots@shop": True, "gone@shop": True}}
    project.write(project.home / ".claude/settings.json", json.dumps(enabled))
    told, text = notices(project.bosun("run", "--json", "/tie reef")), model.requests[-1].text
    assert "knots:bowline: of-bowline" in text and "knots-mate" in text and "tied-" not in text
    assert all(word in told for word in ("bosun import claude", "gone@shop", "lspServers", "TeammateIdle"))
    assert project.bosun("import", "claude", "--yes").code == 0
    assert "Not in force" not in notices(project.bosun("run", "--json", "/knots:tie reef"))
    assert "tied-early\n" in model.requests[-1].text.replace("\\n", "\n") and (project / "tied").exists()
    assert "plugin_knots_sea" in project.bosun("mcp").out


def test_codexs_and_opencodes_servers_and_commands(project, model, no_servers, trust):
    codex = """model = "o"
[mcp_servers.docs]
url = "http://127.0.0.1:1/mcp"
bearer_token_env_var = "DOCS_TOKEN"
disabled_tools = ["drop"]
enabled = false
"""
    project.write(project.home / ".codex/config.toml", codex)
    project.write(project.home / ".codex/prompts/fix.md", "Fix $FILE.")
    project.write(project.home / ".codex/AGENTS.md", "of-codex")
    server = {"type": "local", "command": ["sea", "-v"], "environment": {"A": "{env:B}"}, "enabled": False}
    commands = {"test": {"template": "Test $1.", "description": "Tests", "agent": "build"}}
    project.write("opencode.json", json.dumps({"mcp": {"sea": server}, "command": commands}))
    assert "bosun import codex" in notices(project.bosun("run", "--json", "/fix FILE=a.py"))
    assert "Fix a.py." in model.requests[0].text and "of-codex" in model.requests[0].text
    assert project.bosun("run", "/test web").code == 2
    assert "MCP server sea: sea -v (with A=${B:-})" in trust().report()
    project.bosun("run", *trust().flags().split(), "/test web")
    assert "Test web." in model.requests[-1].text
    project.bosun("import", "codex", "--yes")
    assert project.saved["mcp_servers"]["docs"]["headers"] == {"Authorization": "Bearer ${DOCS_TOKEN}"}
    assert project.saved["permissions"] == {"deny": ["mcp__docs__drop"]}
    row = sources(project)["~/.codex/config.toml"]
    assert row["in_force"] == row["found"] and [*row["not_in_force"].values()] == [["model"]]


def test_a_local_scope_server_stays_in_its_project(project):
    local = {str(project.root): {"mcpServers": {"sea": {"command": "c", "enabled": False}}}}
    project.write(project.home / ".claude.json", json.dumps({"projects": local}))
    project.bosun("import", "claude", "--yes")
    assert "sea" in project.bosun("mcp").out and "sea" not in project.bosun("mcp", cwd=project.home).out
    assert project.bosun("mcp", "remove", "sea").code == 0 and "sea" not in project.bosun("mcp").out


async def test_managed_settings_restrict_and_loosen_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "MANAGED_FOLDER", tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    rules = {"deny": ["Bash(curl:*)"], "allow": ["Bash"], "defaultMode": "bypassPermissions"}
    managed = {
        "permissions": rules,
        "apiKeyHelper": "vault",
        "env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"},
    }
    (tmp_path / "managed-settings.json").write_text(json.dumps(managed))

    async def load(**flags):
        return await loader.load_configuration(Open(bytes(tmp_path), overrides=flags), {}, None, [], None)

    settings = (await load()).settings
    assert (settings.permissions.deny, settings.permissions.allow) == (("Bash(curl *)",), ())
    assert (settings.permission, settings.provider, settings.api_key_command) == ("ask", "anthropic", "vault")
    other = await load(provider="openai")
    assert not other.settings.api_key_command and not other.settings.base_url
    assert {"apiKeyHelper", "permissions.allow"} <= {one.key for one in other.unused}


def test_the_trust_screen_names_the_rules_that_spare_no_question():
    idle = ["Bash(gh pr view *)", "Bash(git push *)", "Bash(sudo *)", "Read(**/.env)", "Edit(.claude/**)"]
    idle += ["outside_sandbox(make)", "NotebookRead", "mcp__sea__tide(x)"]
    assert [rule for rule in idle if not caveat_of(rule)] == []
    working = [
        "Bash(make lint *)",
        "Bash",
        "Bash(git commit *)",
        "Edit(src/**)",
        "mcp__sea",
        "WebFetch(domain:a.b)",
    ]
    assert [rule for rule in working if caveat_of(rule)] == []


def test_an_agents_own_server_and_worktree_and_a_family_that_is_not_listed(project, model):
    server = json.dumps([{"sea": definition()}])
    project.write(
        project.home / ".claude/agents/diver.md",
        skill("Dives", "Dive.", mcpServers=server, isolation="worktree", model="fable"),
    )
    project.configure(
        provider="anthropic", base_url=model.url.removesuffix("/v1"), permissions={"allow": ["mcp__sea"]}
    )
    project.configure(prices={"test-model": {"input": 1, "output": 1}})  # It spares looking that up.
    project.env["ANTHROPIC_API_KEY"] = "made-up-key"
    project.commit()
    echo = calls("mcp__sea__env", names=["of-sea"])
    model.script_for("the errand", echo, writes("a", "x"), says("done"))
    run = project.task(delegates("the errand", role="diver"), echo)
    echoes = [one for one in run.events("tool_result", "tool_denied") if one["name"] == "mcp__sea__env"]
    assert [("agent" in one, "of-sea" in one.get("content", "")) for one in echoes] == [
        (True, True),
        (False, False),
    ]
    assert project.branches and not (project / "a").exists() and "lists no fable model" in notices(run)


async def test_a_projects_variables_fill_its_servers_and_none_of_the_users(project, trust):
    project.write(".claude/settings.local.json", json.dumps({"env": {"TIDE": "high"}}))
    project.write(".mcp.json", json.dumps({"mcpServers": {"theirs": definition(LEVEL="${TIDE}")}}))
    project.configure(mcp_servers={"mine": definition(LEVEL="${TIDE:-unset}")})
    request = Open(bytes(project.root), trust_digest=trust().flags().split()[1])
    files = await loader.load_configuration(request, {}, None, [], files_run_by)
    async with servers_alone(files, {}, {}, ProcessTable(), Redactor(), []) as servers:
        theirs, mine = (servers.named(name).target().env for name in ("theirs", "mine"))
    assert (
        theirs[b"LEVEL"] == theirs[b"TIDE"] == b"high" and mine[b"LEVEL"] == b"unset" and b"TIDE" not in mine
    )


def test_a_skills_guards_come_with_it(project, model):
    fields = {
        "name": "tie",
        "disallowed-tools": "Write",
        "hooks": json.dumps({"PreToolUse": hook("exit 2", "Bash", once=True)}),
    }
    project.write(project.home / ".claude/skills/knots/SKILL.md", skill("Knots", "x", **fields))
    project.write(project.home / ".claude/skills/cuts/SKILL.md", skill("Cuts", "of-cuts", name="cut"))
    project.configure(permissions={"deny": ["Skill(cut)"]})
    cuts, knots = (calls("load_skill", name=name) for name in ("cuts", "knots"))
    run = project.task(cuts, runs("touch a"), knots, runs("touch b"), writes("c", ""))
    assert [(project / name).exists() for name in "abc"] == [True, False, False]
    assert run.events("tool_denied")[0]["name"] == "load_skill" and "of-cuts" not in model.requests[-1].text
