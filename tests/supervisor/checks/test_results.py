import pytest

from bosun.supervisor.checks.baseline import Baseline
from bosun.supervisor.checks.results import CheckRun
from bosun.supervisor.checks.steps import may_run_tests, steps_of

REPORTS = {
    "pytest": "FAILED tests/test_m.py::test_{name}[a b] - assert {n} == 1",
    "unittest": "=" * 70 + "\nFAIL: test_{name} (test_m.T.test_{name})\nAssertionError: {n}",
    "cargo": "test tests::{name} ... FAILED\nleft: {n}",
    "go": "--- FAIL: Test{name} (0.0{n}s)\nFAIL\texample.com/m\t0.00{n}s",
    "jest": "  ✕ {name} works ({n} ms)",
    "vitest": " FAIL  m.test.ts > {name}",
    "node": "not ok {n} - {name}",
    "mocha": "  {n}) {name}",
}
LINTERS = {
    "tsc": "src/m.ts({n},3): error TS2304: Cannot find name '{name}'.",
    "eslint": "  {n}:7  error  '{name}' is not defined  no-undef\n✖ {n} problems",
    "gcc": "m.c:{n}:5: error: '{name}' undeclared",
}


@pytest.mark.parametrize("report", [*REPORTS.values(), *LINTERS.values()], ids=[*REPORTS, *LINTERS])
def test_only_the_same_failures_are_excused(report):
    is_linter = report in LINTERS.values()

    def run(*names, n=2):
        return CheckRun.of("\n".join(report.format(name=name, n=n) for name in names), is_error=True)

    before = run("first", "second")
    assert run("second", n=7).fails_only_as(before, is_linter=is_linter)
    assert not run("second", "third").fails_only_as(before, is_linter=is_linter)
    assert not CheckRun.of("SyntaxError: invalid syntax", is_error=True).fails_only_as(
        before, is_linter=is_linter
    )


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("1 failed, 2 passed, 4 skipped in 0.12s", 3),
        ("===== 4 skipped in 0.12s =====", 0),
        ("4 tests collected in 0.01s", 0),
        ("no tests ran in 0.01s", 0),
        ("Ran 3 tests in 0.000s\n\nOK (skipped=1)", 2),
        ("Tests:       1 skipped, 2 passed, 3 total", 2),
        ("test result: ok. 2 passed; 0 failed; 1 ignored", 2),
        ("test result: ok. 0 passed; 0 failed; 0 ignored", None),
        ("# pass 2\n# fail 1", 3),
        ("All checks passed!", None),
    ],
)
def test_how_many_tests_ran(output, count):
    assert CheckRun.of(output, is_error=False).tests_run == count


@pytest.mark.parametrize(
    ("script", "is_disabled"),
    [
        ("true", True),
        ("#!/bin/sh\nset -e\nexit 0\n./verify", True),
        ("./verify || true", True),
        ("./verify --all; echo ok", True),
        ("\t-./verify", True),
        ("set -e\n./verify; echo ok", False),
        ("set -e\n./verify\nif [ -f x ]; then cat x; fi; echo ok", False),
        ("rm -r build || true\n./verify", False),
        ("./verify --slow || true\n./verify", False),
        ("echo checking; ./verify --all", False),
    ],
)
def test_a_script_that_no_longer_checks_is_no_pass(script, is_disabled):
    baseline = Baseline(["./check"], {"./check": "./verify"})
    reason = baseline.why_disabled("./check", CheckRun.of("", is_error=False), {"./check": script})
    assert bool(reason) == is_disabled


OLD = "FAILED t.py::test_old - assert 0\n1 failed, 2 passed in 0.1s\n"


def is_excused(before, now, command="pytest -q", steps=(), **fields):
    before, now = (CheckRun.of(output, is_error=True, steps=steps) for output in (before, now))
    return Baseline([command], {}, {command: before}, **fields).excuses(command, now)


@pytest.mark.parametrize(
    "output",
    [
        "ERROR t.py\n!!!!! Interrupted: 1 error during collection !!!!!\n1 error in 0.1s",
        f"{OLD}!!!!! stopping after 1 failures !!!!!",
        "not ok 1 - old\nBail out!",
        "not ok 1 - old\n[Timed out after 600 s, and all its processes were ended.]",
        "--- FAIL: TestOld (0.00s)\npanic: nil map",
        "test old ... FAILED\nerror: test failed, to rerun pass `--lib`",
        "m.c:1:5: error: 'x' undeclared",
        "AssertionError: bad",
    ],
)
def test_a_run_that_stopped_early_or_names_no_test_is_not_excused(output):
    assert not is_excused(output, output)


def test_an_old_failure_excuses_only_a_found_check_that_skips_no_more():
    assert is_excused(OLD, OLD)
    assert not is_excused(OLD, OLD, is_configured=True)
    assert not is_excused(OLD, OLD.replace("2 passed", "1 passed, 1 skipped"))


@pytest.mark.parametrize(
    ("rules", "printed", "expected"),
    [
        ("test:\n\t@cd sub && pytest\n\t@echo done", "", True),
        ("test: lint\n\t@pytest\nlint:\n\truff check", "", True),
        ("test:\n\tpython lint.py\n\tpytest", "python lint.py\npytest\n", True),
        ("test:\n\tpytest\n\tpython lint.py", "pytest\n", False),
        ("test: unit lint\nunit:\n\tpytest\nlint:\n\truff check", "pytest\n", False),
        ("test:\n\tpytest a && pytest b", "pytest a && pytest b\n", False),
        ("test:\n\tsh two.sh", "sh two.sh\n", False),
        ("test:\n\tnpm test", "npm test\n> jest && eslint .\n", False),
        ("test:\n\tpython -m unittest -f", "", False),
    ],
)
def test_an_old_failure_is_excused_only_in_the_last_step(tmp_path, rules, printed, expected):
    (tmp_path / "Makefile").write_text(rules)
    (tmp_path / "two.sh").write_text("set -e\npytest a\npytest b\n")
    (tmp_path / "package.json").write_text('{"scripts": {"test": "jest && eslint ."}}')
    assert is_excused(printed + OLD, printed + OLD, "make test", steps_of("make test", tmp_path)) is expected


@pytest.mark.parametrize(
    "log",
    [
        "ERROR: connection refused port {}",
        "FAIL: retry {}",
        "FAILED to connect to port {}",
        "ERROR db{}.example.com - refused",
        "  1) attempt {}",
        "--- Captured stdout call ---\nFAILED inner.py::test_{}\n=== short test summary info ===",
    ],
)
def test_a_log_line_is_no_failed_test(log):
    assert is_excused(f"{log.format(1234)}\n{OLD}", f"{log.format(5678)}\n{OLD}")


@pytest.mark.parametrize(
    ("now", "is_disabled"),
    [
        ("2 passed, 1 skipped in 0.1s", True),
        ("2 passed, 1 deselected in 0.1s", True),
        ("2 passed, 1 xfailed in 0.1s", True),
        ("Ran 3 tests in 0.0s\n\nOK (expected failures=1)", True),
        ("Tests:       1 skipped, 2 passed, 3 total", True),
        ("test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out", True),
        ("# pass 2\n# fail 0\n# skipped 1", True),
        ("  2 passing\n  1 pending", True),
        ("3 passed, 1 skipped in 0.1s", False),
        ("2 passed in 0.1s", False),
    ],
)
def test_switching_a_test_off_is_no_pass(now, is_disabled):
    command = "run && lint"
    baseline = Baseline([command], {}, {command: CheckRun.of("3 passed in 0.1s", is_error=False)})
    assert bool(baseline.why_disabled(command, CheckRun.of(now, is_error=False), {})) == is_disabled


def test_a_check_without_tests_has_nothing_to_count(tmp_path):
    assert not may_run_tests(steps_of("ruff check && test -e built", tmp_path))
    assert may_run_tests(steps_of("ruff check && python verify.py", tmp_path))


def test_the_users_check_may_be_silent_when_it_passes():
    baseline = Baseline(["check"], {}, {"check": CheckRun.of(OLD, is_error=True)}, is_configured=True)
    assert baseline.why_disabled("check", CheckRun.of("", is_error=False), {}) is None
