import json
from pathlib import Path

import pytest

from bosun.supervisor.permissions.decide import decide
from bosun.supervisor.permissions.rules import read_rules
from bosun.supervisor.permissions.types import Effects, Facts, Level, Policy
from bosun.supervisor.settings.claude_code import from_claude_settings
from bosun.supervisor.settings.layers import Layer
from bosun.supervisor.settings.schema import Settings
from bosun.supervisor.shell_analysis.analysis import inspect_command
from bosun.supervisor.workspace.credentials import Credentials
from bosun.supervisor.workspace.paths import Workspace
from support.model import calls, runs

ROOT = Path("/nonexistent/[app]")  # A folder's own name is no pattern.
ALLOW, ASK, _, DENY = Level


def facts_of(tool, subject):
    if tool == "run_command":
        return Facts(tool, Effects(command=subject), script=inspect_command(subject, ROOT, {}))
    effect = {"read_file": "reads", "remove_path": "removes"}.get(tool, "writes")
    return Facts(tool, Effects(**{effect: (ROOT / subject,)}))


def translated(action, rule, warnings):
    return from_claude_settings(
        json.dumps({"permissions": {action: [rule]}}).encode(), Path("theirs"), warnings, [], Settings()
    )


@pytest.mark.parametrize(
    ("action", "rule", "tool", "subject", "level"),
    [
        ("deny", "Read(private/**)", "read_file", "svc/private/a.txt", DENY),
        ("ask", "Read(./private/**)", "read_file", "svc/private/a.txt", ASK),
        ("deny", "Read(/private/**)", "read_file", "svc/private/a.txt", ALLOW),
        ("deny", "Read(a/private/**)", "read_file", "svc/a/private/a.txt", ALLOW),
        ("deny", "Read(k[0-9].txt)", "read_file", "deep/k1.txt", DENY),
        ("deny", "Read(k[0-9].txt)", "run_command", "cat k1.txt", DENY),
        ("deny", "Read(k[0-9].txt)", "read_file", "kx.txt", ALLOW),
        ("deny", r"Read(app/\[id\]/**)", "read_file", "app/[id]/page.ts", DENY),
        ("deny", "Read(keys/*)", "read_file", "keys/.old/a", DENY),
        ("deny", "Read(//etc/*.conf)", "read_file", "/etc/a.conf", DENY),
        ("deny", "Read(~/notes/*.txt)", "read_file", Path.home() / "notes/a.txt", DENY),
        ("deny", "Read(**)", "read_file", "a/b", DENY),
        ("deny", "Edit(db/*.sql)", "remove_path", "db", DENY),
        ("deny", "Edit", "write_file", "a", DENY),
        ("deny", "Write(a)", "write_file", "a", DENY),
        ("allow", "Edit(docs/*.md)", "write_file", "docs/new.md", ALLOW),
        ("allow", "Edit(docs/*.md)", "remove_path", "docs/deep/a.md", ASK),
        ("allow", "Edit(docs/*.md)", "remove_path", "docs", ASK),
        ("allow", "Edit(src/**)", "edit_file", "src/a/b.py", ALLOW),
        ("allow", "Edit(src/**)", "edit_file", "vendor/src/b.py", ASK),
        ("allow", "Bash(mk:*)", "run_command", "mkfifo a", ASK),
        ("allow", "Bash(make:*)", "run_command", "make", ALLOW),
        ("deny", "Bash(rm:*)", "run_command", "rm a", DENY),
        ("deny", "Bash(rm:*)", "run_command", "rmdir a", ASK),
    ],
)
def test_a_rule_means_what_it_means_there(action, rule, tool, subject, level):
    rules = read_rules([Layer("theirs", translated(action, rule, []), ROOT)], ROOT)
    policy = Policy("ask", Workspace(ROOT), rules, frozenset(), Credentials({}, Path("/nonexistent/home")))
    assert decide(facts_of(tool, subject), policy).level == level


@pytest.mark.parametrize(
    ("action", "rule"), [("allow", "Write(a)"), ("allow", "Bash(a"), ("deny", "Read(!a)")]
)
def test_a_rule_that_could_only_loosen_is_skipped_and_named(action, rule):
    assert translated(action, rule, warnings := []) == {} and rule in warnings[0]


def test_an_imported_rule_keeps_its_meaning_in_searches_and_diffs(project, model):
    theirs = {"permissions": {"deny": ["Read(private/**)", "Read(k[0-9].txt)"]}}
    project.write(project.home / ".claude/settings.json", json.dumps(theirs))
    assert project.bosun("import", "claude", "--yes").code == 0
    files = [project.write(name) for name in ("svc/private/a.txt", "svc/k1.txt", "kx.txt")]
    project.commit()
    for number, file in enumerate(files):
        file.write_text(f"walrus-{number}\n")
    project.task(calls("grep_files", pattern="walrus"), runs("git diff"))
    shown = [[f"walrus-{number}" in result for number in range(3)] for result in model.results]
    assert shown == [[False, False, True]] * 2
