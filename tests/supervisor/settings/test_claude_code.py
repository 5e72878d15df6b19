import json

from support.model import calls, runs, writes


def test_a_projects_claude_settings_tighten_at_once_and_loosen_with_trust(project, model):
    rules = {"allow": ["Bash(touch:*)"], "deny": ["Read(*.log)"]}
    project.write(".claude/settings.json", json.dumps({"permissions": rules}))
    project.write("deep/a.log", "x")
    run = project.task(runs("touch a"), calls("read_file", path="deep/a.log"), mode="ask")
    assert len(run.events("tool_denied")) == 2 and "permissions.allow" in run.events("notice")[0]["message"]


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
