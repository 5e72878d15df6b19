import hashlib
import json
from pathlib import Path

import pytest

from bosun.protocol.requests import Answer, Open
from bosun.supervisor.errors import UsageError
from bosun.supervisor.mcp.registry import servers_alone
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.secrets.redaction import Redactor
from bosun.supervisor.settings.frontmatter import FrontmatterError, split
from bosun.supervisor.settings.loader import load_configuration
from bosun.supervisor.settings.project import digest_of
from bosun.supervisor.settings.trust import flags_that_trust
from bosun.supervisor.shell_analysis.executed_files import files_run_by
from bosun.supervisor.skills.sources import sources_of
from support.hooks import hook
from support.model import calls, writes

FILES = [
    "../home/.bosun/settings.local.json",
    ".bosun/settings.json",
    ".claude/settings.json",
    "web/.claude/settings.local.json",
]
GUARD = {"hooks": {"PreToolUse": hook("exit 2", "Write")}}


@pytest.fixture(autouse=True)
def monorepo(project, monkeypatch):
    project.write("web/a")
    project.write("api/a")
    project.write(".git/HEAD", "ref: refs/heads/main\n")
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)


def ship(project, name, values):
    return project.write(name, json.dumps(values))


async def load(project, folder, digest=None, asked=None):
    """With a list for `asked`, a person is there, and says yes."""

    async def agree(question):
        asked.append(question)
        return Answer(question.id, "y")

    request = Open(bytes(project / folder), trust_digest=digest)
    return await load_configuration(request, {}, None if asked is None else agree, [], files_run_by)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "second_line",
    [
        '"deny": ["Bash"]}, "permissions": {}}',
        '"deny": ["Bash"], "d\\u0065ny": []}}',
        '"deny": ["Bash",]}}',
        '"deny": ["Bash(git push"]}}',
        '"ask": ["git push"]}}',
    ],
)
async def test_a_rule_that_would_be_lost_stops_the_start_at_its_line(project, name, second_line):
    project.write(name, '\ufeff{"permissions": {\r\n' + second_line)
    with pytest.raises(UsageError, match=f"{Path(name).name}:2:"):
        await load(project, "web")


@pytest.mark.parametrize(
    "values",
    [
        {"permissions": ["Bash"]},
        {"permissions": {"deny": "Bash"}},
        {"permissions": {"deny": ["Bash", 1]}},
        {"permissions": {"Deny": ["Bash"]}},
        {"hooks": {"PreToolUse": {"command": "guard"}}},
    ],
)
async def test_so_does_a_guard_of_the_wrong_shape_in_claudes_file(project, values):
    ship(project, ".claude/settings.json", values)
    with pytest.raises(UsageError, match=r"settings\.json:1:"):
        await load(project, "web")


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ({"permissions": {"denny": []}}, "there is no setting permissions.denny. Did you mean deny?"),
        ({"permissions": {"deny": ["Bash(git push"]}}, "which is no rule"),
        ({"sandbox": "requier"}, "Did you mean require?"),
    ],
)
async def test_so_does_a_misspelt_guard(project, values, advice):
    path = ship(project, ".bosun/settings.json", values)
    with pytest.raises(UsageError) as caught:
        await load(project, ".")
    assert advice in str(caught.value) and str(path) in str(caught.value)


async def test_comments_and_keys_of_different_objects_may_repeat(project):
    text = r'{"//": "a \"}\": {", "//": "b", "network": {"deny": ["x"]}, "permissions": {"deny": ["Bash"]}}'
    project.write(".bosun/settings.json", text)
    assert (await load(project, "web")).settings.permissions.deny == ("Bash",)


def test_frontmatter_may_not_repeat_a_limit():
    with pytest.raises(FrontmatterError, match="disallowedTools twice, on lines 2 and 4"):
        split(b"---\r\ndisallowedTools: Bash\r\nname: a\r\ndisallowedTools: Write\r\n---\r\nGo.")
    assert split(b"---\ndescription: As in\nuser: a\nuser: b\ntools: Read\n---\nGo.")[0]["tools"] == "Read"


async def test_one_question_covers_every_folder_and_is_not_repeated_for_a_sibling(project):
    ship(project, ".claude/settings.json", GUARD)
    project.write(".claude/commands/ship.md", "Ship it.")
    ship(project, "web/.bosun/settings.json", {"model": "theirs"})
    ship(project, "api/.claude/settings.local.json", {"permissions": {"deny": ["Bash"]}})
    web = await load(project, "web", asked=(asked := []))
    assert web.settings.model == "theirs" and [one.name for one in sources_of(web, [])] == ["ship"]
    for folder in ("api", ".", "web"):
        assert (await load(project, folder, asked=asked)).settings.hooks
    [question] = asked
    assert "exit 2" in question.body and "web/.bosun/settings.json" in question.body


async def test_an_untrusted_package_does_not_switch_off_the_trusted_top(project):
    ship(project, ".claude/settings.json", GUARD)
    await load(project, ".", asked=[])
    ship(project, "web/.claude/settings.local.json", {"permissions": {"allow": ["Bash"]}})
    web = await load(project, "web")
    assert web.settings.hooks and not web.settings.permissions.allow and "not trusted" in web.warnings[0]


@pytest.mark.parametrize("folder", [".", "web"])
async def test_trust_in_a_single_folder_keeps_its_form(project, folder):
    path = ship(project, f"{folder}/.claude/settings.json", GUARD)
    files = {".claude/settings.json": hashlib.sha256(path.read_bytes()).hexdigest()}
    assert (await load(project, "web", digest_of(files))).settings.hooks
    ship(project, project.state / "trust.json", {str(project / folder): {"files": files, "named_keys": []}})
    assert (await load(project, "web")).settings.hooks


async def test_the_tops_digest_serves_until_a_package_needs_trust(project):
    ship(project, ".claude/settings.json", GUARD)
    digest = flags_that_trust((await load(project, ".")).project).split()[1]
    ship(project, "web/.bosun/settings.json", {"permissions": {"deny": ["Bash"]}})
    settings = (await load(project, "web", digest)).settings
    assert settings.hooks and settings.permissions.deny
    ship(project, "web/.bosun/settings.json", {"permissions": {"allow": ["Bash"]}})
    with pytest.raises(UsageError, match="something has changed"):
        await load(project, "web", digest)


@pytest.mark.parametrize("name", ["../home/.claude/settings.json", *FILES[2:]])
async def test_a_server_that_claude_code_has_rejected_stays_off(project, name):
    ship(project, ".mcp.json", {"mcpServers": {"on": {"command": "a"}, "off": {"command": "b"}}})
    ship(project, name, {"disabledMcpjsonServers": ["off"]})
    servers = (await load(project, "web", asked=[])).settings.mcp_servers
    assert servers == {"on": {"command": "a"}, "off": {"command": "b", "enabled": False}}


async def test_a_server_runs_in_the_folder_of_its_file(project):
    ship(project, ".mcp.json", {"mcpServers": {"sea": {"command": "a"}}})
    files = await load(project, "web", asked=[])
    async with servers_alone(files, {}, {}, ProcessTable(), Redactor(), []) as servers:
        assert servers.named("sea").target().cwd == bytes(project.root)


def test_each_files_hooks_and_paths_belong_to_its_folder_also_in_a_worktree(project, model):
    log = project.base / "log"
    for folder in (".", "web"):
        project.write(f"{folder}/guard.sh", f'echo "{folder} $PWD $CLAUDE_PROJECT_DIR" >> {log}')
        rules = {"deny": ["Read(/web/a)"] if folder == "." else ["Read(/b)"]}
        hooks = {"PreToolUse": hook("sh guard.sh", "Write", sandbox=False)}
        ship(project, f"{folder}/.claude/settings.json", {"hooks": hooks, "permissions": rules})
    project.write(".claude/rules/style.md", "---\npaths: web/*.ts\n---\nName it after a fish.")
    project.commit()
    top = project / ".bosun/worktrees/side"
    project.root /= "web"
    trusting = project.bosun("trust", "--print").out.splitlines()[-1].split()
    steps = writes("c.ts", "x"), calls("read_file", path="a"), calls("read_file", path="b")
    assert project.task(*steps, flags=["--worktree", "side", *trusting]).result["denied"] == 2
    assert sorted(log.read_text().splitlines()) == [
        f". {top} {top}",
        f"web {top}/web {top}/web",
    ]
    assert "after a fish" in model.requests[-1].text
