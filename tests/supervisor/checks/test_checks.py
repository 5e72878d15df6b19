import json
import shutil
import sys

import pytest

from bosun.protocol.events import CallFinished, CallOutput, Verify
from bosun.protocol.requests import Detach, Prompt
from bosun.supervisor.checks.detect import checks_of
from bosun.supervisor.settings.schema import Settings
from support.model import calls, runs, says, writes

WRITE = calls("write_file", path="a", content="x")


def statuses(run):
    return [event["status"] for event in run.events("verify")]


def verdicts_of_a_turn(ui):
    ui.events.clear()
    return ui.ask().outcome, [one.status for one in ui.seen(Verify)]


def test_a_failure_goes_back_three_times_or_until_the_model_stops_trying(project, model, front_end):
    ui = front_end(attendance="nobody", permission="auto", check_command="echo the reason; false")
    model.script(runs("touch a"), *[says("Fixed."), runs("cat a")] * 4)
    assert verdicts_of_a_turn(ui) == ("check_work_failed", ["failed"] * 4)
    assert len(model.requests) == 8 and "the reason" in model.requests[2].messages[-1]["content"]
    model.script(runs("touch b"), says("Done."), says("I cannot fix that."))
    assert verdicts_of_a_turn(ui) == ("check_work_failed", ["failed"]) and len(model.requests) == 11


def test_a_run_that_may_edit_is_checked_even_if_it_changes_nothing(project, model):
    project.configure(check_command="test -e a")
    run = project.task(runs("touch /tmp/scratch"), says("They pass."))
    assert (run.code, statuses(run), run.result["answer"]) == (7, ["failed"], "They pass.")
    assert "nothing was changed" in run.out and len(model.requests) == 2
    assert statuses(project.task(mode="ask")) == []
    project.configure(permissions={"allow": ["Edit(src/**)"]})
    assert project.task(mode="ask").code == 7
    session = project.bosun("run", "--background", "Make them pass.").out.strip()
    assert project.bosun("wait", session).code == 7
    project.bosun("stop", session)


def test_checks_do_not_run_again_after_the_models_own_run(project, model, front_end):
    ui = front_end(attendance="nobody", permission="auto", check_command="test -e a")
    model.script(runs("touch a"), calls("check_work"))
    assert verdicts_of_a_turn(ui) == ("success", ["passed"])
    model.script(calls("check_work"), runs("rm a"), says("Gone."), runs("touch a"))
    assert verdicts_of_a_turn(ui) == ("success", ["passed", "failed", "passed"])


def test_the_users_check_needs_no_approval_but_is_held_to_rules(project, front_end, model):
    project.configure(check_command="touch checked", permissions={"deny": ["Bash(touch *)"]})
    run = project.task(WRITE)
    assert run.code == 7 and statuses(run) == ["not_run"] and not (project / "checked").exists()
    project.configure(permissions=None)
    run = project.task(writes("b", ""), calls("check_work", command="touch other"), mode="accept-edits")
    assert run.code == 0 and statuses(run) == ["passed"] and not (project / "other").exists()
    project.configure(permissions={"ask": ["Bash(touch *)"]})
    model.script(writes("c", ""))
    ui = front_end(permission="accept-edits")
    [question] = ui.ask_and_answer("y")
    assert question.subject == "touch checked" and ui.seen(Verify)[0].status == "passed"


def test_a_check_runs_with_pipefail_but_sigpipe_does_not_fail_it_or_cut_it_short(project):
    project.configure(check_command="seq 200000 | head -3 && cat a | head -1")
    run = project.task(calls("check_work"), runs("echo x > a"))
    assert run.code == 0 and statuses(run) == ["failed", "passed"]


def test_a_found_pytest_runs_past_an_old_failure(project):
    project.install("pytest", f'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 exec {sys.executable} -B -m pytest "$@"')
    project.write("test_m.py", "import os\ndef test_it(): assert not os.path.exists('a')\n")
    project.write("pytest.ini", "[pytest]\naddopts = -x -q -rs\n")
    project.write("test_broken.py", "import not_installed\n")
    assert statuses(project.task(runs("touch a"), says("Done."), runs("rm a"))) == ["failed", "failed_before"]


def test_deselecting_a_test_does_not_pass_the_users_check(project, model):
    project.install("pytest", "cat pytest.ini 2>/dev/null || echo '2 passed in 0.1s'")
    project.configure(check_command="pytest -q")
    deselect = runs("echo '1 passed, 1 deselected in 0.1s' > pytest.ini")
    run = project.task(deselect, says("Done."), runs("rm pytest.ini"))
    assert statuses(run) == ["failed", "passed"] and "deselects 1 test more" in model.requests[-1].text


def test_an_attempt_may_add_a_fixture_and_the_projects_first_test(project, model):
    no_test = "{ echo 'no tests ran in 0.1s'; exit 5; }"
    project.install("pytest", f"test -e tests/test_new.py || {no_test}; cat tests/conftest.py")
    project.write("test_m.py")
    project.commit()
    add = "mkdir tests; echo '1 passed in 0.1s' > tests/conftest.py; touch tests/test_new.py"
    model.script_for("do the task", runs(add))
    run = project.task(flags=["--attempts", "1"])
    assert run.code == 0 and (project / "tests/test_new.py").exists()


CASE = "import unittest, m\nclass T(unittest.TestCase):\n    def test_it(self): self.assertEqual(m.{}, 1)\n"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_test_that_was_failing_excuses_nothing_else(project, model, front_end):
    ui = front_end(attendance="nobody", permission="auto")
    for change, status, words in [
        ("echo c = 1 >> m.py", "failed_before", "FAILED"),
        ("echo a = 0 >> m.py", "failed", "but these did not: test_it (test_a.T"),
        ("rm Makefile", "failed", "No rule"),
        ("rm spec/*", "failed", "Ran 0 tests"),
        ("sed -i '2s/$/ || true/' Makefile", "failed", "ignore failures"),
    ]:
        project.write("m.py", "a, b = 1, 0\n")
        for name in "ab":
            project.write(f"spec/test_{name}.py", CASE.format(name))
        project.write("Makefile", f"test:\n\t{sys.executable} -BS -m unittest discover -s spec\n")
        model.script(runs(change))
        outcome, verdicts = verdicts_of_a_turn(ui)
        is_failure = status == "failed"
        told = model.requests[-1].messages[-1]["content"] if is_failure else ui.seen(Verify)[-1].report
        assert (outcome, verdicts[-1]) == ("check_work_failed" if is_failure else "success", status), change
        assert words in told, change


def test_a_found_check_fails_the_run_unless_the_same_tests_failed_before(project, model, front_end):
    project.write("go.mod")
    project.install("go", "")
    ui = front_end(attendance="nobody", permission="auto")
    for check, expected in {
        "echo '--- FAIL: TestOld'; false": ("success", "failed_before"),
        "false": ("check_work_failed", "failed"),
        "no-such-runner": ("success", "not_run"),
        "test ! -e a": ("check_work_failed", "failed"),
        "true": ("success", "passed"),
    }.items():
        project.install("go", check)
        model.script(runs("touch a"))
        outcome, verdicts = verdicts_of_a_turn(ui)
        assert (outcome, verdicts[-1]) == expected, check
        (project / "a").unlink()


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
    assert project.task(calls("scratchpad", text="x"), flags=["--max-steps", "1"]).code == 0


SCRIPTS = json.dumps({"scripts": {"test": "jest", "lint": "eslint", "start": "node ."}})


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"tests/test_a.py": "", "Makefile": "test:"}, ["pytest -q"]),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, ["uv run pytest -q"]),
        ({"test_a.py": "", ".venv/bin/pytest": ""}, [".venv/bin/python -m pytest -q"]),
        ({"pyproject.toml": "[project]"}, []),
        (
            {"package.json": f"\ufeff{SCRIPTS}", "Cargo.toml": ""},
            ["npm run lint", "npm test", "cargo test --no-fail-fast"],
        ),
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
    assert checks_of(project.root, Settings(), {"PATH": str(project.base / "bin")}, ()) == expected


def test_the_models_own_failing_run_fails_a_turn_that_changed_nothing(project):
    project.configure(check_command="false")
    run = project.task(calls("check_work"))
    kinds = [event["type"] for event in run.events("tool_result", "verify")]
    assert run.code == 7 and kinds == ["tool_result", "verify"]


def test_a_new_check_that_finds_no_test_is_reported(project):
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


def test_a_check_that_is_sent_to_the_background_names_its_job(model, front_end):
    model.script(calls("check_work", command="echo begun; sleep 60"))
    ui = front_end(permission="auto")
    ui.send(Prompt("go"))
    ui.next(CallOutput)
    ui.send(Detach())
    ended = ui.next(CallFinished)
    assert ended.is_error and ended.job == "job-1"
