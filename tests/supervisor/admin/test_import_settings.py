import json

from support.hooks import claudes, hook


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
