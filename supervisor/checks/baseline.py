"""The checks as they were before a turn's first change. One that has been disabled since does not pass."""

import re
from collections.abc import Mapping

import msgspec

from .results import CheckRun

_DOES_NOTHING = re.compile(r"[@-]*(?:#.*|true|:|(?:echo|printf|set)\b.*|)")
_IGNORES_ERRORS = re.compile(r"(?m)(?:\|\||;) *(?:true\b|:|exit 0|echo\b)|^\t@?-")


class Baseline(msgspec.Struct, frozen=True):
    commands: list[str]
    definitions: Mapping[str, str]  # Of the scripts and make targets that they name.
    runs: dict[str, CheckRun] = msgspec.field(default_factory=dict)  # Of those that bosun has found.

    def tests_run(self, command: str) -> int | None:
        counts = [run.tests_run for own, run in self.runs.items() if own in command.split(" && ")]
        return sum(filter(None, counts)) if any(count is not None for count in counts) else None

    def why_disabled(self, command: str, run: CheckRun, definitions: Mapping[str, str]) -> str | None:
        """For a command that has exited with 0."""
        for name, now in definitions.items():
            before = self.definitions.get(name, now)
            if _does_nothing(now) and not _does_nothing(before):
                return f"{name} has been changed to check nothing."
            ignores_more = len(_IGNORES_ERRORS.findall(now)) > len(_IGNORES_ERRORS.findall(before))
            if ignores_more and (run.failed_tests or not run.tests_run):
                return f"{name} has been changed to ignore failures."
        if (count := self.tests_run(command)) and not run.tests_run:
            return f"It ran {count:,} of the tests before this turn, and shows none now."
        return "It ran no test." if run.tests_run == 0 and count is None else None


def _does_nothing(script: str) -> bool:
    statements = (one.strip() for one in re.split(r"\n|;|&&", re.sub(r"(?m)^\s*#.*", "", script)))
    first = next((one for one in statements if not _DOES_NOTHING.fullmatch(one)), "exit 0")
    return first.lstrip("@") == "exit 0"
