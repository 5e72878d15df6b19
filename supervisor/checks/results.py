"""What a check's output shows: which tests fail, and how many ran or were skipped."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from .steps import stopped_early

_FAILED_TEST = re.compile(
    r"""^(?:
        (?:FAILED|ERROR)[ ](\S+\.py|\S+\.\w+::.*?)(?:[ ]-[ ].*)?  # pytest
      | ={20,}\n(?:FAIL|ERROR|UNEXPECTED[ ]SUCCESS):[ ](.+)      # unittest
      | test[ ](.+)[ ]\.\.\.[ ]FAILED                            # cargo
      | [ ]*---[ ]FAIL:[ ](\S+).* | FAIL\t(.+)                   # go
    )$""",
    re.MULTILINE | re.VERBOSE,
)
# A log line could look like one of these, so they count only where none of the above is found.
_MARKED_TEST = re.compile(
    r"""^[ ]*(?:
        not[ ]ok[ ](?:\d+[ ])?(.*)                               # TAP
      | FAIL[ ]+((?:\S+[ ]+)?\S+\.[cm]?[jt]sx?\b.*)              # Jest, Vitest
      | (?:[●✕✖✗×]|[ ]\d+\))[ ](?!Console$|\d+[ ]problems?)(.+)  # Also Mocha
    )$""",
    re.MULTILINE | re.VERBOSE,
)
_CAPTURED = re.compile(r"(?m)^-+ Captured .* -+\n(?:(?!_+ .* _+$|=+ .* =+$|\d+ \w.* in \d[\d.]*s).*\n)*")
# Of compilers and linters. The place is left out, since an edit above moves it.
_DIAGNOSTIC = re.compile(r"(?m)^(\S*?)(?::\d+:\d+:|:\d+:(?= error)|\(\d+,\d+\):| +\d+:\d+ +(?=error))(.*)")
_DURATION = re.compile(r"\(?\b\d+(?:\.\d+)? ?m?s\b\)?")
_SUMMARY = re.compile(r"(?m)^(?:=+ )?(?:no tests ran|\d+ [a-z]).* in \d[\d.]*s.*|^\s*Tests:? +\d.*")
_UNITTEST = re.compile(r"Ran (\d+) tests? in .*\n\n(.*)")
# These also report none for a package without tests, whose check is that it compiles.
_OTHER_COUNTS = re.compile(
    r"(?m)^test result: .*?(\d+) passed; (\d+) failed|^[#\u2139] (?:pass|fail) (\d+)"
    r"|(\d+) (?:passing|failing)"
)
_OTHER_SKIPS = re.compile(
    r"(?m)^test result: .*?(\d+) ignored(?:.*?(\d+) filtered out)?|^[#\u2139] (?:skipped|todo) (\d+)"
    r"|^ +(\d+) pending$"
)
_NOT_INSTALLED = re.compile(r"(?m): (?:command )?not found$|^make.*\] Error 127$")
_GO_PACKAGE = re.compile(r"(?m)^(?:ok  |FAIL)\t(?!.*no tests to run)")


class CheckRun(msgspec.Struct, frozen=True):
    is_error: bool
    failed_tests: Counter[str]
    diagnostics: Counter[str]
    tests_run: int | None  # None if the output does not say.
    tests_skipped: int  # Or deselected, or expected to fail.
    is_partial: bool  # It failed, and may have left out tests that would fail too.
    lacks_a_program: bool

    @classmethod
    def of(cls, output: str, *, is_error: bool, steps: Sequence[str] = ()) -> "CheckRun":
        output = _CAPTURED.sub("", output)
        found = _FAILED_TEST.findall(output) or _MARKED_TEST.findall(output)
        failed = Counter(_DURATION.sub("", "".join(groups)).strip() for groups in found)
        diagnostics = Counter("".join(groups).strip() for groups in _DIAGNOSTIC.findall(output))
        tests_run = _tests_run(output)
        ran_tests = bool(failed or tests_run)
        return cls(
            is_error,
            failed,
            diagnostics,
            tests_run,
            _tests_skipped(output),
            is_partial=is_error and stopped_early(steps, output, ran_tests=ran_tests),
            lacks_a_program=is_error and not ran_tests and bool(_NOT_INSTALLED.search(output)),
        )

    def fails_only_as(self, before: "CheckRun", *, is_linter: bool = False) -> bool:
        """A linter lists all that it finds. Elsewhere a compiler's message means that tests did not run."""
        if not (self.is_error and before.is_error) or self.is_partial:
            return False
        if is_linter and self.diagnostics:
            return self.diagnostics <= before.diagnostics
        has_crashed = self.tests_run is None and before.tests_run is not None
        return bool(self.failed_tests) and self.failed_tests <= before.failed_tests and not has_crashed

    def newly_failed(self, before: "CheckRun") -> list[str]:
        return list(self.failed_tests - before.failed_tests)


def _tests_run(output: str) -> int | None:
    counts = [
        _total(re.findall(r"(\d+) (?:passed|failed|xpassed)", line))
        for line in _SUMMARY.findall(output)
        if re.search(r"passed|failed|skipped|deselected|collected|no tests ran", line)
    ]
    counts += (max(int(ran) - _unittest_skips(verdict), 0) for ran, verdict in _UNITTEST.findall(output))
    others = sum(map(_total, _OTHER_COUNTS.findall(output))) + len(_GO_PACKAGE.findall(output))
    return sum(counts) + others if counts or others else None


def _tests_skipped(output: str) -> int:
    summaries = "\n".join(_SUMMARY.findall(output))
    return (
        _total(re.findall(r"(\d+) (?:skipped|deselected|xfailed|todo)", summaries))
        + sum(_unittest_skips(verdict) for _, verdict in _UNITTEST.findall(output))
        + sum(map(_total, _OTHER_SKIPS.findall(output)))
    )


def _unittest_skips(verdict: str) -> int:
    return _total(re.findall(r"(?:skipped|expected failures)=(\d+)", verdict))


def _total(counts: Iterable[str]) -> int:
    return sum(int(count or 0) for count in counts)
