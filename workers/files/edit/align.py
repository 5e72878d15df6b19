"""The line diff algorithm, in close to linear time.

difflib is quadratic or worse, so it sees only small regions. Large ones are first split at lines that
clearly correspond, as in patience diff. The result is always correct, but not always the shortest.
"""

import bisect
import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator

from ....protocol.jobs import Difference

_MAX_DIFFLIB_PAIRS = 10_000
_MAX_DEPTH = 4


def differences(old: list[str], new: list[str]) -> list[Difference]:
    return list(_refine(old, new, Difference(0, len(old), 0, len(new)), _MAX_DEPTH))


def _refine(old: list[str], new: list[str], region: Difference, depth: int) -> Iterator[Difference]:
    region = _trim(old, new, region)
    left, right = region.old_start, region.new_start
    before, after = old[left : region.old_end], new[right : region.new_end]
    if not before and not after:
        return
    if set(before).isdisjoint(after):
        yield region
    elif len(before) * len(after) <= _MAX_DIFFLIB_PAIRS:
        for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
            if tag != "equal":
                yield Difference(left + i, left + i_end, right + j, right + j_end)
    elif depth and (anchors := _longest_rising(_corresponding(before, after))):
        i = j = 0
        for i_end, j_end in [*anchors, (len(before), len(after))]:
            if i < i_end or j < j_end:
                gap = Difference(left + i, left + i_end, right + j, right + j_end)
                yield from _refine(old, new, gap, depth - 1)
            i, j = i_end + 1, j_end + 1
    else:
        yield region


def _trim(old: list[str], new: list[str], region: Difference) -> Difference:
    i, i_end, j, j_end = region
    while i < i_end and j < j_end and old[i] == new[j]:
        i, j = i + 1, j + 1
    while i < i_end and j < j_end and old[i_end - 1] == new[j_end - 1]:
        i_end, j_end = i_end - 1, j_end - 1
    return Difference(i, i_end, j, j_end)


def _corresponding(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs of indexes: where a line occurs equally often on both sides, its occurrences pair in order."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = defaultdict[str, list[int]](list)
    for index in reversed(range(len(new))):
        if old_counts.get(new[index]) == new_counts[new[index]]:
            places[new[index]].append(index)
    return [(index, places[line].pop()) for index, line in enumerate(old) if line in places]


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest subsequence whose second members rise."""
    lowest_ends: list[int] = []  # Of the subsequences of each length.
    lengths: list[int] = []  # Of the longest subsequence that comes before each pair.
    for _, value in pairs:
        length = bisect.bisect_left(lowest_ends, value)
        lowest_ends[length : length + 1] = [value]
        lengths.append(length)
    chosen: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(lowest_ends) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]
