"""Applying patch hunks. All are located in the original text, which their line numbers refer to."""

from collections.abc import Sequence

from ....protocol.jobs import Hunk
from ..text import BOM, line_end_at, without_end
from .indent import reindent
from .locate import EXACT, INDENTATION, TRAILING_BLANKS, Lines, MismatchError
from .replace import Edited


def apply_hunks(text: str, hunks: Sequence[Hunk]) -> Edited:
    lines = Lines(text)
    result: list[str] = []
    copied = 0  # Stops short of a hunk's trailing context, which the next hunk may share.
    previous_end = 0
    final_newline = not text or text.endswith("\n")
    loosely = False
    for number, hunk in enumerate(hunks, 1):
        quoted = _side(hunk, " -")
        try:
            start = _locate(lines, hunk, quoted, copied, previous_end)
        except MismatchError as error:
            raise MismatchError(f"hunk {number} of {len(hunks)}: {error}") from error
        previous_end = start + len(quoted)
        loosely |= lines.bare[start:previous_end] != quoted
        result += lines.raw[copied:start]
        rewritten, copied = _rewrite(lines, hunk, start)
        result += rewritten
        if hunk.final_newline is not None:
            final_newline = hunk.final_newline
    result += lines.raw[copied:]
    return Edited(_join(result, line_end_at(text, len(text)), final_newline), loosely)


def _side(hunk: Hunk, marks: str) -> list[str]:
    # git shows a BOM as part of the first line, but it is not part of the text that is edited.
    return [line[1:].removeprefix(BOM) for line in hunk.lines if line[0] in marks]


def _locate(lines: Lines, hunk: Hunk, quoted: list[str], floor: int, previous_end: int) -> int:
    anchor = _find_anchors(lines, hunk.after, floor)
    if not quoted:
        return max(floor, _insertion_point(hunk, anchor, len(lines)))
    # Not past the anchor: models often repeat it as the first line of context.
    floor = max(floor, anchor or 0)

    def unlikelihood(start: int) -> tuple[int, int]:
        if hunk.at_end:
            return 0, -start
        if hunk.near_line is not None:
            return abs(start + 1 - hunk.near_line), start
        return start < previous_end, start

    for tolerance in (EXACT, TRAILING_BLANKS, INDENTATION):
        if starts := [start for start in lines.find(quoted, tolerance) if start >= floor]:
            return min(starts, key=unlikelihood)
    if earlier := lines.find(quoted, INDENTATION):
        raise MismatchError(
            f"its lines are at line {earlier[-1] + 1}, before the previous hunk or its @@ line. "
            "Put the hunks in the file's order, and merge those that overlap."
        )
    raise MismatchError(f"its context and removed lines were not found. {lines.closest(quoted)}")


def _insertion_point(hunk: Hunk, anchor: int | None, line_count: int) -> int:
    if hunk.near_line is not None:
        return min(hunk.near_line - 1, line_count)
    return line_count if anchor is None or hunk.at_end else anchor + 1


def _find_anchors(lines: Lines, anchors: Sequence[str], floor: int) -> int | None:
    place = None
    for anchor in anchors:
        places = lines.find([anchor], INDENTATION) or [
            index for index, line in enumerate(lines.bare) if anchor.strip() in line
        ]
        if place is not None:
            places = [index for index in places if index > place]
        if not places:
            raise MismatchError(f"the line after @@, {anchor!r}, was not found. {lines.closest([anchor])}")
        # An anchor behind the previous hunk names a class or function that both hunks are in.
        place = next((index for index in places if index >= floor), places[-1])
    return place


def _rewrite(lines: Lines, hunk: Hunk, start: int) -> tuple[list[str], int]:
    """The lines that replace those from `start` to the hunk's last change, and the index after it."""
    new = iter(reindent(_side(hunk, " +"), _side(hunk, " -"), lines.bare, start))
    rewritten: list[str] = []
    place = start
    for mark in "".join(line[0] for line in hunk.lines).rstrip(" "):
        if mark == "+":
            rewritten.append(next(new) + _line_end_near(lines, max(start, place - 1)))
            continue
        if mark == " ":
            next(new)
            rewritten.append(lines.raw[place])
        place += 1
    return rewritten, place


def _line_end_near(lines: Lines, index: int) -> str:
    for line in reversed(lines.raw[max(0, index - 2) : index + 1]):
        if line.endswith("\n"):
            return line_end_at(line, 0)
    return "\n"


def _join(lines: list[str], line_end: str, final_newline: bool) -> str:
    # What was the last line may have no end, and now have lines after it.
    text = "".join(line if line.endswith("\n") else line + line_end for line in lines)
    return text if final_newline else without_end(text)
