"""A diff with line numbers, tinted rows, and the changed words of a changed line marked."""

import difflib
import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.segment import Segment

from ....protocol.events import Diff
from .code import highlighted
from .palette import Palette
from .rows import Row, clipped, indented, restyled, wrap

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_WORD = re.compile(r"\w+|\s+|.")
_MAX_COMPARED_CHARS = 500
_MAX_PAIRED_LINES = 100
_LOOKAHEAD = 4
_MIN_LIKENESS = 0.6

_Ranges = list[tuple[int, int]]


class _Line(NamedTuple):
    sign: str  # "@" stands for a remark, or without one for lines that are left out.
    text: str = ""
    old: int | None = None
    new: int | None = None


def diff_rows(diff: Diff, width: int, palette: Palette) -> Iterator[Row]:
    """Lazily, so a folded diff costs only what is shown."""
    lines = list(_numbered(diff.hunks))
    digits = len(str(max((max(line.old or 0, line.new or 0) for line in lines), default=0)))
    language = os.path.splitext(diff.path)[1][1:]
    tints = {"+": (palette.added, palette.added_span), "-": (palette.removed, palette.removed_span)}
    signs = {"+": palette.good, "-": palette.bad}
    for line, changed in _with_changed_ranges(lines):
        if line.sign == "@":
            remark = Row(clipped([Segment(line.text or "⋮", palette.dim)], width - digits))
            yield from indented([remark], Segment(" " * digits))
            continue
        tint, strong = tints.get(line.sign, (None, None))
        spans = highlighted(line.text, language if not tint or tint.bgcolor else "", palette)
        for start, end in changed:
            spans = restyled(spans, start, end, strong) if strong else spans
        numbers = "".join(f"{number or '':>{digits}} " for number in (line.old, line.new))
        rows = wrap(spans, width - len(numbers) - 2, by_word=False) or [Row()]
        rows = indented(
            indented(rows, Segment(f"{line.sign} ", signs.get(line.sign))), Segment(numbers, palette.dim)
        )
        yield from (row._replace(fill=tint) for row in rows)


def _numbered(hunks: str) -> Iterator[_Line]:
    old = new = 0
    for position, text in enumerate(hunks.removesuffix("\n").split("\n")):
        if match := _HUNK.match(text):
            old, new = int(match[1]), int(match[2])
            yield from [_Line("@")] if position else []
        elif text[:1] in (" ", "+", "-"):
            is_old, is_new = text[0] != "+", text[0] != "-"
            yield _Line(text[0], text[1:], old if is_old else None, new if is_new else None)
            old, new = old + is_old, new + is_new
        elif text:
            yield _Line("@", text.removeprefix("\\ "))


def _with_changed_ranges(lines: list[_Line]) -> Iterator[tuple[_Line, _Ranges]]:
    for _, group in itertools.groupby(lines, lambda line: line.sign in ("+", "-")):
        run = list(group)
        removed, added = ([line for line in run if line.sign == sign] for sign in "-+")
        ranges: dict[_Line, _Ranges] = {}
        for before in removed[:_MAX_PAIRED_LINES]:
            for position, after in enumerate(added[:_LOOKAHEAD]):
                if found := _differences(before.text, after.text):
                    ranges[before], ranges[after] = found
                    del added[: position + 1]
                    break
        yield from ((line, ranges.get(line, [])) for line in run)


def _differences(before: str, after: str) -> tuple[_Ranges, _Ranges] | None:
    """None unless one is an edit of the other."""
    if len(before) + len(after) > _MAX_COMPARED_CHARS:
        return None
    sides = _WORD.findall(before), _WORD.findall(after)
    matcher = difflib.SequenceMatcher(None, *sides, autojunk=False)
    if matcher.ratio() < _MIN_LIKENESS:
        return None
    old, new = ([0, *itertools.accumulate(map(len, words))] for words in sides)
    changes = [code for code in matcher.get_opcodes() if code[0] != "equal"]
    return [(old[a], old[b]) for _, a, b, _, _ in changes], [(new[c], new[d]) for _, _, _, c, d in changes]
