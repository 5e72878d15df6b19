"""The checks as they were before a turn's first change. One that has been disabled since does not pass."""

import re
from collections.abc import Mapping

import msgspec

from ...protocol.text import counted, listed
from .results import CheckRun

_DOES_NOTHING = re.compile(r"[@-]*(?:#.*|true|:|(?:echo|printf|set)\b.*|)")
_IGNORING_SUFFIX = re.compile(r"(\|\||;) *(?:true\b|:|exit 0|echo\b)")
_STOPS_AT_ERRORS = re.compile(r"(?m)^(?:\s*set|#!\S+) -\w*(?:e|o errexit)")
_LINTER = re.compile(r"\w+ run (?:lint|typecheck)")


class Baseline(msgspec.Struct, frozen=True):
    commands: list[str]
    definitions: Mapping[str, str]  # Of the scripts and make targets that they name.
    runs: dict[str, CheckRun] = msgspec.field(default_factory=dict)
    is_configured: bool = False  # The user's own check must pass, whatever it did before.

    def tests_run(self, command: str) -> int | None:
        counts = [run.tests_run for run in self._runs_within(command)]
        return sum(filter(None, counts)) if any(count is not None for count in counts) else None

    def excuses(self, command: str, run: CheckRun) -> bool:
        """Whether all that fails is known to have failed before."""
        before = None if self.is_configured else self.runs.get(command)
        is_same = before and run.fails_only_as(before, is_linter=bool(_LINTER.fullmatch(command)))
        return bool(is_same) and not self._why_fewer(command, run)

    def never_started(self, command: str, run: CheckRun) -> bool:
        """As `npm test` does not before `npm install`. That says nothing of the turn."""
        before = None if self.is_configured else self.runs.get(command)
        return bool(before and before.lacks_a_program and run.lacks_a_program)

    def why_not_excused(self, command: str, run: CheckRun) -> str:
        """For the model, who may see that the check was failing already."""
        before = self.runs.get(command)
        if self.is_configured or not (before and before.is_error and run.is_error):
            return ""
        if new := listed(run.newly_failed(before), 20):
            return f"It failed before your changes too, but these did not: {new}"
        return self._why_fewer(command, run) or (
            "It failed before your changes too, but it stops early or does not name what fails, "
            "so it cannot show that they broke nothing."
        )

    def had_no_tests(self, command: str, run: CheckRun | None) -> bool:
        return bool(run and run.tests_run == 0 and self.tests_run(command) == 0)

    def why_disabled(self, command: str, run: CheckRun, definitions: Mapping[str, str]) -> str | None:
        """For a command that has exited with 0."""
        for name, now in definitions.items():
            before = self.definitions.get(name, now)
            if _does_nothing(now) and not _does_nothing(before):
                return f"{name} has been changed to check nothing."
            if _ignores_more(now, before) and (run.failed_tests or not run.tests_run):
                return f"{name} has been changed to ignore failures."
        needs_a_test = self.is_configured or self.tests_run(command) is None
        return self._why_fewer(command, run) or (
            "It ran no test." if run.tests_run == 0 and needs_a_test else None
        )

    def _why_fewer(self, command: str, run: CheckRun) -> str | None:
        """Removing some tests can be the task. Switching them off is not."""
        if not (count := self.tests_run(command)):
            return None
        if run.tests_run is None and self.is_configured:  # It may be cached, or print only when it fails.
            return None
        if not run.tests_run:
            return f"It ran {count:,} of the tests before this turn, and shows none now."
        more = run.tests_skipped - sum(one.tests_skipped for one in self._runs_within(command))
        if more > 0 and run.tests_run < count:
            return f"It skips or deselects {counted(more, 'test')} more than before this turn."
        return None

    def _runs_within(self, command: str) -> list[CheckRun]:
        return [run for own, run in self.runs.items() if f" && {own} && " in f" && {command} && "]


def _ignores_more(now: str, before: str) -> bool:
    """Whether the failure of a command that was there before no longer counts. Its options may differ."""
    counted_before, ignored_before = _by_consequence(before)
    counted_now, ignored_now = _by_consequence(now)
    lost = {command.split()[0] for command in counted_before - counted_now}
    return any(command.split()[0] in lost for command in ignored_now - ignored_before)


def _by_consequence(script: str) -> tuple[set[str], set[str]]:
    """The commands whose failure counts, and those whose failure is ignored."""
    operators = ("||",) if _STOPS_AT_ERRORS.search(script) else ("||", ";")
    counting: set[str] = set()
    ignored: set[str] = set()
    for line in re.sub(r"(?m)^\s*#.*|\\\n", "", script).split("\n"):
        ends = [suffix.start() for suffix in _IGNORING_SUFFIX.finditer(line) if suffix[1] in operators]
        cut = len(line) if re.match(r"\t@?-", line) else max(ends, default=0)
        ignored |= _commands(line[:cut])
        counting |= _commands(line[cut:])
    return counting, ignored


def _commands(line: str) -> set[str]:
    statements = (one.strip(" \t\r@-(){}") for one in re.split(r";|&&|\|\|", line))
    return {one for one in statements if one.strip() and not _DOES_NOTHING.fullmatch(one)}


def _does_nothing(script: str) -> bool:
    statements = (one.strip() for one in re.split(r"\n|;|&&", re.sub(r"(?m)^\s*#.*", "", script)))
    first = next((one for one in statements if not _DOES_NOTHING.fullmatch(one)), "exit 0")
    return first.lstrip("@") == "exit 0"
