"""A diff with line numbers, tinted rows, and the changed words of a changed line marked."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.segment import Segment

from ....protocol.events import Diff
from .code import highlighted, language_of
from .palette import Palette
from .rows import Row, Spans, clipped, indented, restyled, wrap

HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_WORD = re.compile(r"\w+|\s+|.")
_MAX_COMPARED_CHARS = 500
MAX_PAIRED_LINES = 100
_LOOKAHEAD = 4
_MIN_LIKENESS = 0.6

Ranges = list[tuple[int, int]]


class Line(NamedTuple):
    sign: str  # "@" stands for a remark, or without one for lines that are left out.
    text: str = ""
    old: int | None = None
    new: int | None = None


def diff_rows(diff: Diff, width: int, palette: Palette) -> Iterator[Row]:
    """Lazily, so a folded diff costs only what is shown."""
    lines = list(_numbered(diff.hunks))
    digits = len(str(max((max(line.old or 0, line.new or 0) for line in lines), default=0)))
    language = language_of(diff.path)
    for line, changed in _with_changed_ranges(lines):
        if line.sign == "@":
            remark = Row(clipped([Segment(line.text or "⋮", palette.dim)], width - digits))
            yield from indented([remark], Segment(" " * digits))
        else:
            spans = highlighted(line.text, language if is_coloured(line.sign, palette) else "", palette)
            yield from line_rows(line, emphasised(spans, line.sign, changed, palette), digits, width, palette)


def is_coloured(sign: str, palette: Palette) -> bool:
    """Without a background to tell them by, added and removed lines need the text's colour."""
    return sign == " " or palette.added.bgcolor is not None


def emphasised(spans: Spans, sign: str, changed: Ranges, palette: Palette) -> Spans:
    for start, end in changed:
        spans = restyled(spans, start, end, palette.added_span if sign == "+" else palette.removed_span)
    return spans


def line_rows(line: Line, spans: Spans, digits: int, width: int, palette: Palette) -> list[Row]:
    looks = {"+": (palette.added, palette.good), "-": (palette.removed, palette.bad)}
    tint, tone = looks.get(line.sign, (None, None))
    numbers = "".join(f"{number or '':>{digits}} " for number in (line.old, line.new))
    rows = wrap(spans, width - len(numbers) - 2, by_word=False) or [Row()]
    rows = indented(indented(rows, Segment(f"{line.sign} ", tone)), Segment(numbers, palette.dim))
    return [row._replace(fill=tint) for row in rows]


def edits_among(removed: Sequence[str], added: Sequence[str]) -> Iterator[tuple[int, int, Ranges, Ranges]]:
    """Each removed line of which an added one is an edit: the positions of both, and where they differ."""
    first = 0
    for old, before in enumerate(removed[:MAX_PAIRED_LINES]):
        for new, after in enumerate(added[first : first + _LOOKAHEAD], first):
            if found := differences(before, after):
                first = new + 1
                yield old, new, *found
                break


def differences(before: str, after: str) -> tuple[Ranges, Ranges] | None:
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


def _numbered(hunks: str) -> Iterator[Line]:
    old = new = 0
    for position, text in enumerate(hunks.removesuffix("\n").split("\n")):
        if match := HUNK.match(text):
            old, new = int(match[1]), int(match[2])
            yield from [Line("@")] if position else []
        elif text[:1] in (" ", "+", "-"):
            is_old, is_new = text[0] != "+", text[0] != "-"
            yield Line(text[0], text[1:], old if is_old else None, new if is_new else None)
            old, new = old + is_old, new + is_new
        elif text:
            yield Line("@", text.removeprefix("\\ "))


def _with_changed_ranges(lines: list[Line]) -> Iterator[tuple[Line, Ranges]]:
    for _, group in itertools.groupby(lines, lambda line: line.sign in ("+", "-")):
        run = list(group)
        removed, added = ([line for line in run if line.sign == sign] for sign in "-+")
        ranges: dict[Line, Ranges] = {}
        for old, new, *found in edits_among([one.text for one in removed], [one.text for one in added]):
            ranges[removed[old]], ranges[added[new]] = found
        yield from ((line, ranges.get(line, [])) for line in run)
