"""The few lines that stand for a call's output, which the TUI and line mode share."""

import math
import re
from typing import NamedTuple

from ..protocol import events

NO_OUTPUT = "(no output)"
SAME_FAILURE = "fails just as it did above"
_HARMLESS = re.compile(r"\x1b\[(?:[\d;]*[mK]|\?25[hl])")  # Any other sequence is shown for what it is.
# What the supervisor puts in place of the middle of a long output. After a flood it has no line numbers.
_CUT = re.compile(r"^\[\.\.\. [\d,]+ bytes cut(?:, lines \d+ to (\d+))?\. .*?\.\.\.\]\n", re.M | re.S)
_FILLER = re.compile(r"(?<=\S) {4,}|([-=_*#~─━])\1{7,}")
_MIN_FILLER = 3
_VARYING = re.compile(r"\d+\.\d+ ?(?:m?s|seconds)\b|\d+ ?ms\b|0x[0-9a-f]+")  # Times and addresses.


class Excerpt(NamedTuple):
    lines: list[str]
    left_out: int | None  # Of all that was printed. None if those lines were not counted.


def as_seen(output: str) -> list[str]:
    """Of a line that a progress bar has drawn over and over, only the last version counts."""
    text = _HARMLESS.sub("", output).rstrip()
    return [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")] if text else []


def excerpt(output: str, most: int, *, from_end: bool) -> Excerpt:
    """Without blank lines. One more is given if that is all, as it takes no more room than a count."""
    cut = _CUT.search(output)
    kept = (output[cut.end() :] if from_end else output[: cut.start()]) if cut else output
    lines = [line for line in as_seen(kept) if line.strip()]
    if not cut and len(lines) <= most + 1:
        return Excerpt(lines, 0)
    shown = lines[-most:] if from_end else lines[:most]
    if cut and not cut[1]:
        return Excerpt(shown, None)
    total = int(cut[1]) + len(as_seen(output[cut.end() :])) if cut else len(as_seen(output))
    return Excerpt(shown, total - len(shown))


def squeezed(line: str, width: int) -> str:
    """Test runners pad their lines to 80 columns. That gives way first, so that the words stay on one row."""
    excess = len(line) - width
    runs = list(_FILLER.finditer(line)) if 0 < excess < width else []
    if not runs or excess > sum(len(run[0]) - _MIN_FILLER for run in runs):
        return line
    while runs:  # From the right, so that the places of the others hold.
        share, run = math.ceil(excess / len(runs)), runs.pop()
        cut = min(share, len(run[0]) - _MIN_FILLER)
        line, excess = line[: run.start()] + line[run.start() + cut :], excess - cut
    return line


class CheckFailures:
    """Those of one turn, so that the same output is not shown after every round of fixing."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def repeated_by(self, event: events.Event) -> str | None:
        """Give it every event. For a check that fails as one did before, it gives the call's id."""
        match event:
            case events.Said() | events.TurnEnded():
                self._seen.clear()
            case events.CallFinished(name="check_work", is_error=True) if event.content.count("\n") > 1:
                is_known = (failure := _VARYING.sub("", event.content)) in self._seen
                self._seen.add(failure)
                return event.id if is_known else None
        return None
