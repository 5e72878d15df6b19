"""One file's diff as numbered lines. Only the lines that are asked for are looked at."""

import functools
import re
from collections.abc import Iterator

from ....protocol.diffs import ChangedFile
from ....protocol.text import printable
from ..render.diffs import HUNK, MAX_PAIRED_LINES, Line, Ranges, differences, edits_among

HEADING, HUNK_START, REMARK, GAP = "F", "@", "\\", "."

_BOM = "\ufeff"
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u2028\u2029\u2060\ufeff\U000e0000-\U000e007f]")
_CHANGE = re.compile("[-+]")
_RUN = re.compile(r"(-+)\\?(\++)")
_MAX_LINE_CHARS = 20_000


class FileLines:
    """The file's heading is line 0, and a gap is the last."""

    def __init__(self, file: ChangedFile) -> None:
        self.file = file
        self._edits: dict[int, dict[int, Ranges]] = {}  # By the first line of a run of changed ones.

    @functools.cached_property
    def raw(self) -> list[str]:
        return [HEADING + self.file.path, *self.file.hunks.split("\n")[:-1], GAP]

    @functools.cached_property
    def signs(self) -> str:
        """A character for each line, so that counting and searching them takes no loop."""
        return "".join([line[:1] or " " for line in self.raw])

    @functools.cached_property
    def digits(self) -> int:
        last = len(self.signs) - 1
        return len(str(max(self.position(last))))

    def line(self, index: int) -> Line:
        sign, (old, new) = self.signs[index], self.position(index)
        return Line(sign, self.text(index), old if sign in " -" else None, new if sign in " +" else None)

    def text(self, index: int) -> str:
        """As it is shown. A line's end and a byte order mark show only where they may be the change."""
        text = self.raw[index][1:]
        text = text if self._mixes_line_ends else text.removesuffix("\r")
        if text.startswith(_BOM) and not self._changes_bom:
            text = text[1:]
        if len(text) > _MAX_LINE_CHARS:
            text = f"{text[:_MAX_LINE_CHARS]} … and {len(text) - _MAX_LINE_CHARS:,} more characters"
        return _INVISIBLE.sub(lambda found: f"<U+{ord(found[0]):04X}>", printable(text))

    def position(self, index: int) -> tuple[int, int]:
        """The numbers that the line has, or would have, in the old file and the new."""
        start = self.hunk_start(index)
        if start is None or not (found := HUNK.match(self.raw[start])):
            return 1, 1
        context, removed, added = (self.signs.count(sign, start, index) for sign in " -+")
        return int(found[1]) + context + removed, int(found[2]) + context + added

    def hunk_start(self, index: int) -> int | None:
        return start if (start := self.signs.rfind(HUNK_START, 0, index + 1)) >= 0 else None

    def hunk_end(self, index: int) -> int:
        return end if (end := self.signs.find(HUNK_START, index + 1)) >= 0 else len(self.signs) - 1

    def next_change(self, index: int) -> int:
        """The first added or removed line from here on, if there is one."""
        return found.start() if (found := _CHANGE.search(self.signs, index)) else index

    def changed_words(self, index: int) -> Ranges:
        signs = self.signs
        start = max(signs.rfind(" ", 0, index), signs.rfind(HUNK_START, 0, index)) + 1
        if signs[index] not in "+-" or not (run := _RUN.match(signs, start)) or index >= run.end():
            return []
        removed, added = range(*run.span(1)), range(*run.span(2))
        if len(removed) == len(added):  # Mostly line for line, which needs no look at the others.
            offset = index - (added if index in added else removed).start
            if found := differences(self.text(removed[offset]), self.text(added[offset])):
                return found[index in added]
        if start not in self._edits:
            self._edits[start] = dict(self._pair(removed, added))
        return self._edits[start].get(index, [])

    def _pair(self, removed: range, added: range) -> Iterator[tuple[int, Ranges]]:
        sides = ([self.text(index) for index in side[:MAX_PAIRED_LINES]] for side in (removed, added))
        for old, new, old_words, new_words in edits_among(*sides):
            yield from ((removed[old], old_words), (added[new], new_words))

    @functools.cached_property
    def _mixes_line_ends(self) -> bool:
        ended = sum(map(self.signs.count, " +-")) - self.signs.count(REMARK)
        return "\r" in self.file.hunks and self.file.hunks.count("\r\n") < ended

    @functools.cached_property
    def _changes_bom(self) -> bool:
        hunks = self.file.hunks
        return self.file.status == "modified" and (f"\n-{_BOM}" in hunks) != (f"\n+{_BOM}" in hunks)
