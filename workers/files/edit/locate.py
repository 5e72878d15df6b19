"""Fuzzy matching: finding the lines that the model quoted, or the nearest thing to them."""

import difflib
import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from ..encodings import ADVICE
from ..text import clip, split_lines, without_end

Tolerance = Callable[[str], str]  # Lines match if this makes them equal.

EXACT: Tolerance = str
TRAILING_BLANKS: Tolerance = str.rstrip
INDENTATION: Tolerance = str.strip

_WORD = re.compile(r"\w+")
_MAX_QUOTED_LINES = 30
_MAX_LINE_BYTES = 200
_MAX_VOTES_PER_LINE = 1000
_MAX_COMPARED_LINES = 100


class MismatchError(Exception):
    """An edit does not fit the text. The message says why, but does not know the file's name."""


class AmbiguityError(MismatchError):
    """It fits in several places."""


class Lines:
    """A text's lines, indexed on demand so that many hunks cost little more than one."""

    def __init__(self, text: str) -> None:
        self.raw = split_lines(text)
        self.bare = [without_end(line) for line in self.raw]
        self._indexes: dict[Tolerance, tuple[list[str], dict[str, list[int]]]] = {}

    def __len__(self) -> int:
        return len(self.raw)

    def find(self, block: Sequence[str], tolerance: Tolerance) -> list[int]:
        """Every index at which `block` starts, in order."""
        keys, places = self._index(tolerance)
        wanted = [tolerance(line) for line in block]
        rarest = min(range(len(wanted)), key=lambda offset: len(places.get(wanted[offset], ())))
        starts = (place - rarest for place in places.get(wanted[rarest], ()))
        return [start for start in starts if start >= 0 and keys[start : start + len(wanted)] == wanted]

    def closest(self, block: Sequence[str]) -> str:
        """Advice for a `block` that is not there, quoting what most resembles it."""
        if any("\ufffd" in line for line in block):
            return f"U+FFFD may stand for a byte that is not UTF-8. {ADVICE}"
        start = self._start_by_shared_lines(block)
        if start is None:
            start = self._start_by_similar_line(block)
        if start is None:
            return "Nothing there resembles it. Read the file again."
        pairs = zip(block, self.bare[start:], strict=False)
        differing = next((n for n, (ours, theirs) in enumerate(pairs) if ours.strip() != theirs.strip()), 0)
        first = start + max(0, differing - _MAX_QUOTED_LINES // 2)
        quoted = self.bare[first : min(start + len(block), first + _MAX_QUOTED_LINES)]
        rows = (f"{number}\t{clip(line, _MAX_LINE_BYTES)}" for number, line in enumerate(quoted, first + 1))
        return "\n".join(["Copy it from the file, where the closest text is:", *rows])

    def _index(self, tolerance: Tolerance) -> tuple[list[str], dict[str, list[int]]]:
        if tolerance not in self._indexes:
            keys = [tolerance(line) for line in self.bare]
            places = defaultdict[str, list[int]](list)
            for place, key in enumerate(keys):
                places[key].append(place)
            self._indexes[tolerance] = keys, places
        return self._indexes[tolerance]

    def _start_by_shared_lines(self, block: Sequence[str]) -> int | None:
        """Each line that is in the file votes for where the block starts; a rare line counts for more."""
        _, places = self._index(INDENTATION)
        votes = defaultdict[int, float](float)
        for offset, line in enumerate(block):
            found = places.get(line.strip(), []) if _WORD.search(line) else []
            for place in found[:_MAX_VOTES_PER_LINE]:
                votes[max(0, place - offset)] += 1 / len(found)
        return max(votes, key=votes.__getitem__, default=None)

    def _start_by_similar_line(self, block: Sequence[str]) -> int | None:
        offset = max(range(len(block)), key=lambda offset: len(block[offset].strip()))
        wanted = block[offset].strip()[:_MAX_LINE_BYTES]
        _, places = self._index(INDENTATION)
        heads = {line[:_MAX_LINE_BYTES]: found[0] for line, found in places.items()}
        # difflib is too slow to run on every line, so shared words choose a few for it.
        words = set(_WORD.findall(wanted))
        likely = heapq.nlargest(
            _MAX_COMPARED_LINES, heads, key=lambda head: len(words.intersection(_WORD.findall(head)))
        )
        close = difflib.get_close_matches(wanted, likely, n=1, cutoff=0.5)
        return max(0, heads[close[0]] - offset) if close else None
