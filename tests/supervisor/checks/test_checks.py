import json

import pytest

from bosun.protocol.events import Verify
from bosun.supervisor.checks.finding import checks_of
from bosun.supervisor.settings.schema import Settings
from support.model import calls, runs, says

WRITE = calls("write_file", path="a", content="x")


def statuses(run):
    return [event["status"] for event in run.events("verify")]


def test_a_failure_goes_back_three_times_and_then_fails_the_run(project, model):
    project.configure(check_command="echo the reason; false")
    run = project.task(WRITE)
    assert (run.code, run.result["outcome"]) == (7, "check_work_failed") and statuses(run) == ["failed"] * 4
    assert len(model.requests) == 5 and "the reason" in model.requests[2].messages[-1]["content"]


def test_checks_run_only_after_a_change_and_not_again_after_the_models_own_run(project, model):
    project.configure(check_command="test -e a")
    assert statuses(project.task(runs("touch /tmp/scratch"), calls("read_file", path="README.md"))) == []
    assert statuses(project.task(WRITE, calls("check_work"))) == ["passed"]
    run = project.task(calls("check_work"), runs("rm a"), says("Gone."), WRITE)
    assert run.code == 0 and statuses(run) == ["passed", "failed", "passed"]


def test_checks_pass_the_gate_and_a_missing_approval_blocks_no_change(project, front_end, model):
    project.configure(check_command="touch checked")
    run = project.task(WRITE, calls("check_work"), mode="accept-edits")
    assert run.code == 0 and statuses(run) == ["not_run"] and not (project / "checked").exists()
    project.configure(permissions={"deny": ["Bash(touch *)"]})
    assert statuses(project.task(runs("rm a"))) == ["not_run"] and not (project / "checked").exists()
    project.configure(permissions=None)
    model.script(WRITE)
    ui = front_end(permission="accept-edits")
    [question] = ui.ask_and_answer("y")
    assert question.subject == "touch checked" and ui.seen(Verify)[0].status == "passed"


@pytest.mark.parametrize(
    ("check", "code", "last"),
    [("false", 0, "failed_before"), ("test ! -e a", 7, "failed"), ("true", 0, "passed")],
)
def test_a_found_check_fails_the_run_only_if_it_passed_before(project, check, code, last):
    project.write("go.mod")
    project.install("go", check)
    run = project.task(WRITE)
    assert (run.code, statuses(run)[-1]) == (code, last)


def test_found_checks_are_left_alone_when_a_person_is_there_or_they_are_switched_off(
    project, model, front_end
):
    project.write("go.mod")
    project.install("go", "touch checked")
    model.script(WRITE)
    front_end(permission="auto").ask()
    project.configure(find_checks=False)
    project.task(runs("touch b"))
    assert (project / "b").exists() and not (project / "checked").exists()


def test_legacy_exit_codes_forgive_stopping_short_but_not_failing(project, model):
    flags = ["--legacy-exit-codes"]
    run = project.task(WRITE, mode="ask", flags=flags)
    assert (run.code, run.result["outcome"], run.result["exit_code"]) == (0, "approval_blocked", 0)
    assert project.task(calls("no_such_tool"), flags=flags).code == 0
    assert project.task(says(""), says(""), says(""), flags=flags).code == 1
    project.env["BOSUN_LEGACY_EXIT_CODES"] = "1"
    assert project.task(WRITE, flags=["--max-steps", "1"]).code == 0


SCRIPTS = json.dumps({"scripts": {"test": "jest", "lint": "eslint", "start": "node ."}})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/test_a.py": "", "Makefile": "test:"}, ["pytest -q"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, ["uv run pytest -q"]),
        ({"test_a.py": "", ".venv/bin/pytest": ""}, [".venv/bin/python -m pytest -q"]),
        ({"pyproject.toml": "[project]"}, []),
        ({"package.json": f"\ufeff{SCRIPTS}", "Cargo.toml": ""}, ["npm run lint", "npm test", "cargo test"]),
        ({"package.json": SCRIPTS, "yarn.lock": ""}, []),
        ({"package.json": '{"scripts": {"test": "echo no test specified; exit 1"}}'}, []),
        ({"package.json": "[broken"}, []),
        ({"Makefile": "test := 1\r\ncheck: all\r\n"}, ["make check"]),
    ],
)
def test_the_checks_that_are_found(project, files, expected):
    for name, content in files.items():
        project.write(name, content)
    for program in ("pytest", "uv", "npm", "cargo", "make"):
        project.install(program, "")
    assert checks_of(project.root, Settings(), {"PATH": str(project.base / "bin")}) == expected


def test_the_models_own_failing_run_fails_a_turn_that_changed_nothing(project):
    project.configure(check_command="false")
    run = project.task(calls("check_work"))
    kinds = [event["type"] for event in run.events("tool_result", "verify")]
    assert run.code == 7 and kinds == ["tool_result", "verify"]


def test_a_found_check_that_is_gone_or_finds_no_test_is_reported(project):
    project.write("go.mod")
    project.install("go", "")
    run = project.task(runs("rm go.mod"))
    assert run.code == 0 and "removed" in run.events("verify")[0]["report"]
    project.install("pytest", "exit 5")
    run = project.task(runs("touch test_a.py"))
    assert run.code == 0 and statuses(run) == ["not_run"]


def test_piped_lines_have_the_exit_codes_of_a_run(project, model):
    model.script(WRITE)
    assert project.bosun("--plain", "--legacy-exit-codes", piped=b"go\n").code == 0
    assert project.bosun("--plain", piped=b"/review\n").code == 2


def test_a_check_ends_after_check_timeout_secs(project, model):
    project.configure(check_command="sleep 600", check_timeout_secs=0.2)
    assert project.task(calls("check_work")).code == 7 and "check_timeout_secs" in model.results[0]
