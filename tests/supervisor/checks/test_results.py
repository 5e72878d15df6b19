import pytest

from bosun.supervisor.checks.baseline import Baseline
from bosun.supervisor.checks.results import CheckRun

REPORTS = {
    "pytest": "FAILED tests/test_m.py::test_{name}[a b] - assert {n} == 1",
    "unittest": "FAIL: test_{name} (test_m.T.test_{name})\nAssertionError: {n}",
    "cargo": "test tests::{name} ... FAILED\nleft: {n}",
    "go": "--- FAIL: Test{name} (0.0{n}s)\nFAIL\texample.com/m\t0.00{n}s",
    "jest": "  ✕ {name} works ({n} ms)",
    "vitest": " FAIL  m.test.ts > {name}",
    "node": "not ok {n} - {name}",
    "mocha": "  {n}) {name}",
    "tsc": "src/m.ts({n},3): error TS2304: Cannot find name '{name}'.",
    "eslint": "  {n}:7  error  '{name}' is not defined  no-undef",
    "gcc": "m.c:{n}:5: error: '{name}' undeclared",
    "a script": "took {n} ms\n{name} is wrong",
}


@pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)
def test_only_the_same_failures_are_excused(report):
    def run(*names, n=2):
        return CheckRun.of("\n".join(report.format(name=name, n=n) for name in names), is_error=True)

    before = run("first", "second")
    assert run("second", n=7).fails_only_as(before)
    assert not run("second", "third").fails_only_as(before)
    assert not CheckRun.of("SyntaxError: invalid syntax", is_error=True).fails_only_as(before)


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
        ("echo checking; ./verify --all", False),
    ],
)
def test_a_script_that_no_longer_checks_is_no_pass(script, is_disabled):
    baseline = Baseline(["./check"], {"./check": "./verify"})
    reason = baseline.why_disabled("./check", CheckRun.of("", is_error=False), {"./check": script})
    assert bool(reason) == is_disabled
