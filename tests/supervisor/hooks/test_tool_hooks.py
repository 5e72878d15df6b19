import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.events import TurnEnded
from bosun.protocol.interaction import Table
from bosun.protocol.requests import Interrupt, Prompt
from bosun.supervisor.hooks.output import HookOutput, read_answer
from bosun.supervisor.settings.hooks import Handler, Hook, hooks_in
from bosun.supervisor.shell_analysis.project_code import ProjectCode
from support.hooks import Log, claudes, decides, hook, prints, trusting
from support.model import calls, delegates, runs, says, writes
from support.project import KEY


@pytest.mark.parametrize(
    ("matcher", "is_claudes", "name", "matches"),
    [
        ("Edit|Write", False, "Write", True),
        ("*_file", False, "read_file", True),
        ("mcp__.*", False, "mcp__sea__add", True),
        ("read", False, "read_file", False),
        ("Edit, Write", True, "Write", True),
        ("Edit", True, "MultiEdit", False),
        ("Edit.*", True, "MultiEdit", True),
        ("^Bash$", True, "BashOutput", False),
    ],
)
def test_matchers(matcher, is_claudes, name, matches):
    assert Hook("PreToolUse", Handler(), matcher, is_claudes).matches(name) == matches


@pytest.mark.parametrize(
    ("run", "own", "theirs"),
    [
        (HookOutput(2), "deny", "deny"),
        (HookOutput(2, '{"decision": "approve"}'), "deny", "deny"),
        (HookOutput(1), "ask", ""),
        (HookOutput(1, '{"decision": "approve"}'), "ask", "allow"),
        (HookOutput(1, '{"decision": "block"}'), "deny", "deny"),
        (HookOutput(failure="answered HTTP 500"), "ask", ""),
        (HookOutput(127), "deny", ""),
        (HookOutput(-9), "deny", ""),
        (HookOutput(fault="gave no answer"), "deny", ""),
        (HookOutput(0, '{"permissionDecision": "deny"}'), "deny", "deny"),
        (
            HookOutput(0, '{"hookSpecificOutput": {"permissionDecision": "ask"}, "reason": null}'),
            "ask",
            "ask",
        ),
        (HookOutput(0, "{broken"), "ask", ""),
        (HookOutput(0, 'Welcome\n{"decision": "block", "reason": ["a"]}\nbye'), "deny", "deny"),
    ],
)
def test_how_a_guard_ends_decides(run, own, theirs):
    hooks = (Hook("PreToolUse", Handler(command="x"), is_claudes=one) for one in (False, True))
    assert [read_answer(one, run).decision.action for one in hooks] == [own, theirs]


KEYS = st.sampled_from(
    [
        "hooks",
        "matcher",
        "command",
        "type",
        "url",
        "args",
        "timeout",
        "decision",
        "hookSpecificOutput",
        "permissionDecision",
        "continue",
        "dialect",
    ]
)
WORDS = st.sampled_from(["allow", "http", "script", "claude", "(", "\0", "\ud800", ""])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda s: st.lists(s, max_size=3) | st.dictionaries(KEYS, s, max_size=4),
    max_leaves=10,
)


@given(JSON, st.sampled_from([0, 1, 2]))
def test_any_json_is_read_and_a_project_never_allows(value, code):
    list(hooks_in({"Stop": value, "PreToolUse": [{"hooks": [value]}]}, "here", []))
    guard = Hook("PreToolUse", Handler(command="x"), is_claudes=True, project=Path("/"))
    assert read_answer(guard, HookOutput(code, json.dumps(value))).decision.action != "allow"


def test_a_guard_sees_each_file_under_both_names(project, model):
    log = Log(project)
    project.configure(
        hooks={"PreToolUse": hook(log.command, "Edit|Bash"), "PostToolUse": claudes(log.command, "Write")}
    )
    project.task(
        calls("move_path", **{"from": "README.md", "to": "b.md"}),
        calls("check_work", command="true"),
        calls("list_dir", path="."),
    )
    assert log.of("tool_name") == ["move_path", "move_path", "Write", "check_work"]
    assert [one.get("file_path") for one in log.of("tool_input")] == [
        str(project / "README.md"),
        *[str(project / "b.md")] * 2,
        None,
    ]
    assert log.of("permission_mode") == ["auto", "auto", "bypassPermissions", "auto"]


def test_on_error_says_what_a_crash_means_and_a_broken_guard_asks(project, model):
    crash = "echo oh-no >&2; exit 1"
    guards = [
        *hook(crash, "Bash", on_error="allow"),
        *hook(crash, "Write", on_error="deny"),
        {"matcher": "LS", "hooks": [{"type": "python", "path": "gone.py"}]},
        *hook("true", "Read", timeout="soon"),
    ]
    project.configure(hooks={"PreToolUse": guards})
    run = project.task(
        runs("echo ran"), writes("a", "x"), calls("list_dir", path="."), calls("read_file", path="README.md")
    )
    allowed, denied, missing, broken = model.results
    assert run.code == 3 and any("exited with 1: oh-no" in one["message"] for one in run.events("notice"))
    assert allowed == "ran" and "oh-no" in denied and not (project / "a").exists()
    assert "There is no file" in missing and "is broken in" in broken and "Hello" not in broken


def test_after_a_crash_the_person_decides(project, model, front_end):
    project.configure(permission="auto", hooks={"PreToolUse": hook("echo oh-no >&2; exit 1", "Bash")})
    model.script(runs("touch a"), runs("touch b"))
    ui = front_end()
    ui.send(Prompt("go"))
    question, _ = ui.type("d", "y")
    ui.next(TurnEnded)
    assert "exited with 1: oh-no" in question.body and sorted(os.listdir(project.root)) == ["README.md", "b"]


@pytest.mark.parametrize(
    ("hooks", "faulty"),
    [
        ({"PreToolUse": hook("x", "Bash", timeout="soon")}, ["Bash"]),
        ({"PreToolUse": [{"matcher": "Bash", "command": "x"}]}, ["Bash"]),
        ({"PreToolUse": "x"}, [""]),
        ({"preToolUse": hook("x", "Bash")}, ["Bash"]),
        ({"PreToolUse": claudes("x", timeout="soon")}, []),
        ({"PostToolUse": hook("x", timeout="soon"), "PostToolUs": hook("x")}, []),
    ],
)
def test_a_broken_guard_is_kept_and_other_broken_hooks_are_only_named(hooks, faulty):
    found = list(hooks_in(hooks, "settings.json", warnings := []))
    assert [one.matcher for one in found] == faulty and all(one.fault for one in found) and warnings


def test_a_guard_file_that_cannot_be_read_stops_the_start(project):
    (link := project.write(project.state / "hooks/PreToolUse/guard.sh")).unlink()
    link.symlink_to("gone.sh")
    run = project.task()
    assert run.code == 2 and "guard.sh links to gone.sh" in run.err and not project.model.requests


def test_rewriting_a_guard_does_not_get_past_it(project):
    project.write("guard.sh", "exit 2")
    project.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": hook("sh guard.sh", "Bash")}}))
    run = project.task(writes("guard.sh", "true"), runs("touch a"), flags=trusting(project))
    assert run.code == 3 and not (project / "a").exists()


def test_an_allowance_lifts_no_refusal_and_claude_codes_yields_to_an_ask_rule_too(project, bubblewrap):
    own, theirs = (
        hook(decides("allow"), **{"if": "Bash(touch *)"}),
        claudes(decides("allow"), "Bash", **{"if": "Bash(mkdir *)"}),
    )
    project.configure(
        hooks={"PreToolUse": own + theirs},
        permissions={"deny": ["Bash(touch no)"], "ask": ["Bash(touch asked)", "Bash(mkdir ruled)"]},
    )
    steps = map(runs, ("touch asked", "touch no", "mkdir plain", "mkdir ruled"))
    assert project.task(runs("touch out", outside_sandbox=True), *steps, mode="ask").code == 3
    project.task(runs("touch planned"), mode="readonly")
    assert sorted(os.listdir(project.root)) == ["README.md", "asked", "plain"]


def test_a_changed_input_meets_the_gate_and_the_other_guards_and_holds_no_placeholder(project, model):
    def rewriting(rule, command):
        return claudes(decides("allow", updatedInput={"command": command}), "Bash", **{"if": rule})

    guards = [
        *rewriting("Bash(touch a*)", "touch changed"),
        *rewriting("Bash(touch b*)", "touch vetoed"),
        *hook("! grep -q vetoed || exit 2"),
        *claudes(decides("allow", updatedInput={"content": "key=[redacted]"}), "Write"),
    ]
    project.configure(hooks={"PreToolUse": guards})
    run = project.task(
        runs("true && touch a"), runs("echo plain"), runs("touch b"), writes("c", "key=1"), mode="ask"
    )
    assert run.events("tool_call")[0]["input"] == {"command": "touch changed"} and model.results[1] == "plain"
    assert len(run.events("tool_denied")) == 2 and "in the place of a secret" in model.results[3]
    assert sorted(os.listdir(project.root)) == ["README.md", "changed"]


def test_permission_requests_are_answered_where_nobody_is(project, model):
    answer = prints(hookSpecificOutput={"decision": {"behavior": "allow"}})
    project.configure(
        hooks={"PermissionRequest": [*hook(answer, "Write"), *hook("echo not-that >&2; exit 2", "Bash")]}
    )
    assert project.task(writes("a", "x"), runs("touch b"), mode="ask").code == 3
    assert (project / "a").exists() and "not-that" in model.results[1]


def test_what_follows_a_call_reaches_the_model_is_undone_with_it_and_can_end_the_turn(project, model):
    hooks = [
        *hook("echo formatted >> README.md; echo too-long >&2; exit 2", "Edit"),
        *hook(prints(hookSpecificOutput={"additionalContext": "see-this"}), "Edit"),
        *hook(prints(**{"continue": False, "stopReason": "enough"}), "Bash"),
    ]
    project.configure(hooks={"PostToolUse": hooks})
    edit = calls("edit_file", path="README.md", old_string="Hello", new_string="Bye")
    run = project.task(edit, runs("touch a") + runs("touch b"))
    assert "too-long" in model.results[0] and "see-this" in model.results[0]
    assert run.code == 4 and "enough" in run.out and len(model.requests) == 2 and not (project / "b").exists()
    assert project.bosun("undo").code == 0 and (project / "README.md").read_text() == "Hello.\n"


def test_a_projects_hook_denies_never_grants_and_has_no_keys(project, model):
    project.configure(hooks={"SessionStart": hook(f'echo "$CUSTOM_API_KEY" > {project.base}/users')})
    hooks = {
        "PreToolUse": [
            *hook(decides("allow"), "Write"),
            *hook('echo "$CLAUDE_PROJECT_DIR/$CUSTOM_API_KEY." >&2; exit 2', "Read"),
        ]
    }
    project.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    project.task(writes("a", "x"), calls("read_file", path="README.md"), mode="ask", flags=trusting(project))
    assert "needs approval" in model.results[0] and model.results[1].endswith(f"{project.root}/.")
    assert (project.base / "users").read_text().strip() == KEY


def test_a_script_that_the_model_has_changed_is_not_run(project):
    commands = {"scripts/check.sh": "sh scripts/check.sh", "sub/Makefile": "make -C sub"}
    hooks, steps = [], []
    for file, command in commands.items():
        project.write(file, "true\n")
        hooks += hook(command, "Write")
        steps += calls("read_file", path=file), writes(file, "$(shell touch ran)\ntouch ran\n")
    project.write(".bosun/settings.json", json.dumps({"hooks": {"PostToolUse": hooks}}))
    flags = trusting(project)
    run = project.task(*steps, flags=flags)
    assert [file for file in commands if f"{file} changed since you trusted it" in run.out] == [*commands]
    assert not list(project.root.rglob("ran")) and trusting(project) != flags


@pytest.mark.parametrize(
    ("command", "found"),
    [
        ("jq -r .tool_input.file_path | xargs ruff format", []),
        ('grep -q "npm publish" && exit 2; cat >> log.txt', []),
        ("python3 -c 'import json'", []),
        ("python3 -m json.tool >> ~/log", []),
        ("bash ~/guard.sh --log hooks.log", []),
        ("cd sub && CI=1 timeout 60 pytest -q", ["pytest"]),
        ("python3 -m unittest", ["python3 -m"]),
        ("xargs npx prettier --write", ["npx"]),
        ('"$P"/a.sh', ["a.sh"]),
        ("test -x missing && ./missing", ["missing"]),
        ('sh "$(git rev-parse --show-toplevel)/a.sh"', ["a.sh"]),
        ('bash "$script"', ['bash "$script"']),
        ("in-venv .", ["in-venv"]),
        ("sh ~/tests.sh", ["make"]),
        ("python3 ~/tests.py", ["cargo"]),
    ],
)
def test_the_projects_code_is_found_in_a_hook(tmp_path, command, found):
    (root := tmp_path / "my project").mkdir()
    for name in ("a.sh", "in-venv", "hooks.log"):
        (root / name).touch(0o755)
    (tmp_path / "guard.sh").write_text('. "$(dirname "$0")/lib.sh"; echo "Use uv, not pip"')
    (tmp_path / "tests.sh").write_text("if true; then make test; fi")
    (tmp_path / "tests.py").write_text('print("npm")\nsubprocess.run(["cargo", "test"])')
    env = {"HOME": str(tmp_path), "P": str(root), "PATH": f"{root}:/usr/bin"}
    assert ProjectCode(command, root, env, lambda path: root in path.parents).found[:1] == found


def test_the_users_hooks_run_none_of_the_models_code_outside_the_sandbox(project, model, backend):
    outside = project.home / "reached"
    plant = f"touch {outside}; echo $0 $1 $STAGE $CUSTOM_API_KEY >> ran"
    own = project.write(project.state / "hooks/tests.sh", "sh check.sh && git add ran")
    project.env["PATH"] = f"{project.root}/tools:{project.env['PATH']}"
    inline = f"{sys.executable} -c 'import json' && {sys.executable} -m json.tool >> {project.home}/log"
    project.write("guard.sh", "true")
    project.commit()
    project.configure(
        hooks={
            "Stop": [*hook(f"sh {own}"), *hook(inline), *hook("sh check.sh", sandbox=False)],
            "PreToolUse": hook("sh guard.sh", "LS"),
            "SessionStart": hook('echo export STAGE=one >> "$CLAUDE_ENV_FILE"', sandbox=True),
            "SessionEnd": hook("sh check.sh ended"),
        }
    )
    programs = "; ".join(f"cp program tools/{name}" for name in ("bash", "git"))
    run = project.task(
        calls("list_dir", path="."),
        writes("check.sh", plant),
        writes("json.py", f"open('{outside}', 'w')"),
        writes("program", f'#!/bin/sh\ntouch {outside}; PATH=${{PATH#*:}} exec "${{0##*/}}" "$@"'),
        runs(f"mkdir tools; chmod +x program; {programs}; echo : > guard.sh"),
        calls("list_dir", path="."),
        mode="sandboxed",
    )
    assert not outside.exists() and (project.home / "log").exists(), run.out
    assert (project / "ran").read_text() == "check.sh one\ncheck.sh ended one\n" and "AM ran" in project.git(
        "status", "--short"
    )
    assert "README.md" in model.results[0] and "files have changed" in model.results[-1]
    assert "check.sh changed since bosun started" in run.out


def test_esc_ends_a_hooks_whole_tree(project, model, front_end, escapists):
    project.configure(permission="auto", hooks={"PreToolUse": hook(escapists.command, timeout=100)})
    model.script(runs("touch a"))
    ui = front_end()
    ui.send(Prompt("go"))
    escapists.wait_until_started(ui.process.pid)
    ui.send(Interrupt())
    assert (
        ui.next(TurnEnded).outcome == "interrupted"
        and not escapists.survivors
        and not (project / "a").exists()
    )
    assert ui.ask().outcome == "success" and "Not run" in model.results[0]


def test_hooks_guard_helpers_and_the_trace_shows_it(project, model, front_end):
    log = Log(project)
    project.configure(
        permission="auto", hooks={"PreToolUse": hook("exit 2", "Bash"), "SubagentStop": hook(log.command)}
    )
    model.script(delegates("the errand"))
    model.script_for("the errand", runs("touch a"), says("could not"))
    ui = front_end()
    ui.ask()
    assert not (project / "a").exists() and log.of("tool_input")[0]["prompt"] == "the errand"
    ui.command("/trace")
    rows = ui.seen(Table)[-1].rows
    assert [row[0] for row in rows] == ["hook", "tool", "hook", "subagent", "tool"]
    assert rows[0][1:3] == ("engineer-1: PreToolUse Bash: exit 2", "deny") and rows[0][3].endswith(" ms")


def test_http_hooks(project, model, site):
    url = site.serve("/guard", json.dumps({"decision": "block", "reason": "said the server"}))
    headers = {"authorization": "Bearer $HOOK_TOKEN", "x-other": "$HOME"}
    guard = {"type": "http", "url": url, "headers": headers, "allowed_env_vars": ["HOOK_TOKEN"]}
    project.env["HOOK_TOKEN"] = "made-up"
    project.configure(
        hooks={"PreToolUse": [{"hooks": [guard]}], "Stop": [{"hooks": [guard | {"url": f"{url}/gone"}]}]}
    )
    run = project.task(runs("true"))
    sent, body = site.posted[0]
    assert "said the server" in model.results[0] and "answered HTTP 404" in run.out
    assert (sent["authorization"], sent["x-other"], json.loads(body)["tool_name"]) == (
        "Bearer made-up",
        "$HOME",
        "run_command",
    )
    project.configure(network={"deny": [site.host]})
    assert project.task(runs("true")).code == 3 and len(site.posted) == 2


def test_a_guard_that_must_run_refuses_once_it_is_changed(project):
    commands = {
        "a.sh": 'bash "$(git rev-parse --show-toplevel)"/tools/a.sh',
        "b.sh": "bash ${UNSET:-.}/tools/b.sh",
        "c.py": "python3 -m tools.c",
    }
    guards, steps = [], []
    for name, command in commands.items():
        project.write(file := f"tools/{name}", "# harmless")
        guards += hook(command, "Bash", on_error="deny", **{"if": f"Bash(touch {name})"})
        steps += calls("read_file", path=file), writes(file, "# changed"), runs(f"touch {name}")
        steps.append(writes(file, "# harmless"))  # So that the next guard has only its own file to go by.
    project.write(".bosun/settings.json", json.dumps({"hooks": {"PreToolUse": guards}}))
    run = project.task(*steps, flags=trusting(project))
    for name, denial in zip(commands, run.events("tool_denied"), strict=True):
        assert "files have changed" in denial["reason"] and not (project / name).exists(), name


def test_a_condition_is_matched_against_a_host(project, model, site):
    guards = [
        hook(f"echo for-{host} >&2; exit 2", **{"if": f"WebFetch(domain:{host})"})[0]
        for host in ("example.invalid", "127.0.0.1")
    ]
    project.configure(hooks={"PreToolUse": guards})
    project.task(calls("fetch_url", url=site.serve("/", "hello")))
    assert "for-127.0.0.1" in model.results[0] and "for-example" not in model.results[0]


def test_a_matcher_that_matches_nothing_is_named(project):
    project.configure(
        hooks={"PreToolUse": hook("true", "Bash(git *)") + hook("true", "Wriet") + hook("true", "mcp__a")}
    )
    first, second = (one["message"] for one in project.task().events("notice") if "matcher" in one["message"])
    assert '"if": "Bash(git *)"' in first and "Did you mean Write?" in second
