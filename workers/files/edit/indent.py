"""Reindenting new lines, from the indentation that the model assumed to the file's own."""

import itertools
from collections import Counter
from collections.abc import Sequence

_TAB_COLUMNS = 4
_NEARBY_LINES = 200


def reindent(new: Sequence[str], quoted: Sequence[str], file: Sequence[str], start: int) -> list[str]:
    """Indent `new` as the file does, given that `quoted` matched its lines from `start` on."""
    found = file[start : start + len(quoted)]
    pairs = [(ours, _indent(theirs)) for ours, theirs in zip(quoted, found, strict=True) if ours.strip()]
    if all(_indent(line) == indent for line, indent in pairs):
        return list(new)
    by_line = dict(reversed(pairs))
    by_width = {_width(line): indent for line, indent in reversed(pairs)}
    nearby = file[max(0, start - _NEARBY_LINES) : start + len(quoted) + _NEARBY_LINES]
    tabs = _uses_tabs(found if any(by_width.values()) else nearby)
    if _step(quoted) and _step(found):
        scale = _step(found) / _step(quoted)
    else:
        scale = (_TAB_COLUMNS if tabs else _step(nearby) or _TAB_COLUMNS) / (_step(new) or _TAB_COLUMNS)

    def indent_for(line: str) -> str:
        width = _width(line)
        if (known := by_line.get(line, by_width.get(width))) is not None:
            return known
        nearest = min(by_width, key=lambda other: abs(other - width))
        columns = max(0, _width(by_width[nearest]) + round((width - nearest) * scale))
        return "\t" * (columns // _TAB_COLUMNS) + " " * (columns % _TAB_COLUMNS) if tabs else " " * columns

    return [indent_for(line) + line.lstrip(" \t") if line.strip() else "" for line in new]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _width(line: str) -> int:
    return len(_indent(line).expandtabs(_TAB_COLUMNS))


def _uses_tabs(lines: Sequence[str]) -> bool:
    first_characters = Counter(line[0] for line in lines if line.strip())
    return first_characters["\t"] > first_characters[" "]


def _step(lines: Sequence[str]) -> int:
    """The usual width of one level, or 0 if the lines do not show it."""
    widths = [_width(line) for line in lines if line.strip()]
    # A step of one column aligns something, such as the stars of a block comment.
    steps = Counter(step for a, b in itertools.pairwise(widths) if (step := abs(a - b)) > 1)
    return min(steps, key=lambda step: (-steps[step], step), default=0)
