"""The few lines that stand for a call's output, which the TUI and line mode share."""

import re
from typing import NamedTuple

_HARMLESS = re.compile(r"\x1b\[(?:[\d;]*[mK]|\?25[hl])")  # Any other sequence is shown for what it is.
# What the supervisor puts in place of the middle of a long output. After a flood it has no line numbers.
_CUT = re.compile(r"^\[\.\.\. [\d,]+ bytes cut(?:, lines \d+ to (\d+))?\. .*?\.\.\.\]\n", re.M | re.S)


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
