"""What a check's output shows: which tests fail, and how many ran."""

import re
from collections import Counter

import msgspec

_FAILED_TEST = re.compile(
    r"""^[ ]*(?:
        (?:FAILED|ERROR)[ ](\S+\.\w+(?:::.*?)?)(?:[ ]-[ ].*)?  # pytest
      | (?:FAIL|ERROR):[ ](.+)                                # unittest
      | test[ ](.+)[ ]\.\.\.[ ]FAILED                         # cargo
      | ---[ ]FAIL:[ ](\S+).*                                 # go
      | not[ ]ok[ ](?:\d+[ ])?(.*)                            # TAP
      | (?:FAIL(?:ED)?\b|[●✕✖✗×]|\d+\)[ ])(.+)                 # Jest, Vitest, Mocha, and many a script
    )$""",
    re.MULTILINE | re.VERBOSE,
)
# Of compilers and linters. The place is left out, since an edit above moves it.
_DIAGNOSTIC = re.compile(r"(?m)^(\S*?)(?::\d+:\d+:|:\d+:(?= error)|\(\d+,\d+\):| +\d+:\d+ +(?=error))(.*)")
_DURATION = re.compile(r"\(?\b\d+(?:\.\d+)? ?m?s\b\)?")
_INCIDENTAL = re.compile(r"\S*\d\S*|/tmp/\S+")
_SUMMARY = re.compile(r"(?m)^(?:=+ )?(?:no tests ran|\d+ [a-z]).* in \d[\d.]*s.*|^\s*Tests:? +\d.*")
_UNITTEST = re.compile(r"Ran (\d+) tests? in .*\n\n(?:.*skipped=(\d+))?")
# These also report none for a package without tests, whose check is that it compiles.
_OTHER_COUNTS = re.compile(
    r"(?m)^test result: .*?(\d+) passed; (\d+) failed|^[#\u2139] (?:pass|fail) (\d+)|(\d+) passing"
)
_GO_PACKAGE = re.compile(r"(?m)^(?:ok  |FAIL)\t(?!.*no tests to run)")


class CheckRun(msgspec.Struct, frozen=True):
    is_error: bool
    failed_tests: Counter[str]
    diagnostics: Counter[str]
    lines: frozenset[str]  # Without what differs from run to run.
    tests_run: int | None  # None if the output does not say.

    @classmethod
    def of(cls, output: str, *, is_error: bool) -> "CheckRun":
        names = ("".join(groups) for groups in _FAILED_TEST.findall(output))
        return cls(
            is_error,
            Counter(_DURATION.sub("", name).strip() for name in names if not name.startswith(" (")),
            Counter("".join(groups).strip() for groups in _DIAGNOSTIC.findall(output)),
            frozenset(_INCIDENTAL.sub("", line).strip() for line in output.split("\n")),
            _tests_run(output),
        )

    def fails_only_as(self, before: "CheckRun") -> bool:
        if not (self.is_error and before.is_error):
            return False
        if self.failed_tests or before.failed_tests:
            return bool(self.failed_tests) and self.failed_tests <= before.failed_tests
        if self.diagnostics:
            return self.diagnostics <= before.diagnostics
        return self.lines <= before.lines

    def newly_failed(self, before: "CheckRun") -> list[str]:
        return list(self.failed_tests - before.failed_tests)


def _tests_run(output: str) -> int | None:
    counts = [
        sum(map(int, re.findall(r"(\d+) (?:passed|failed|xfailed|xpassed)", line)))
        for line in _SUMMARY.findall(output)
        if re.search(r"passed|failed|skipped|deselected|collected|no tests ran", line)
    ]
    counts += (max(int(ran) - int(skipped or 0), 0) for ran, skipped in _UNITTEST.findall(output))
    others = sum(int(count or 0) for groups in _OTHER_COUNTS.findall(output) for count in groups)
    others += len(_GO_PACKAGE.findall(output))
    return sum(counts) + others if counts or others else None
