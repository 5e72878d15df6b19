"""String replacement for edit_file."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ....protocol.jobs import Replacement
from ..disk import MAX_EDIT_BYTES
from ..encodings import ADVICE
from ..text import line_end_at
from .indent import reindent
from .locate import INDENTATION, AmbiguityError, Lines, MismatchError

_ANY_LINE_END = r"(?:\r\n|(?<!\r)\n)"
# In Shift JIS, GBK and Big5, the second byte of a character can be a letter or a backslash.
_POSSIBLE_SECOND_BYTE = re.compile("(?<=[\udc80-\udcff])[@-~]")
_MAX_OVERSHOOT = 2**20
_MAX_PLACES_NAMED = 10
_MAX_LINES_COMPARED = 200_000


class Edited(NamedTuple):
    text: str
    loosely: bool  # Whether whitespace had to be ignored.


class _Splice(NamedTuple):
    start: int
    end: int
    new: str


def apply_replacements(text: str, replacements: Sequence[Replacement]) -> Edited:
    loosely = False
    for number, replacement in enumerate(replacements, 1):
        try:
            edited = _replace(text, replacement)
        except MismatchError as error:
            if len(replacements) == 1:
                raise
            raise type(error)(f"replacement {number} of {len(replacements)}: {error}") from error
        text, loosely = edited.text, loosely or edited.loosely
    return Edited(text, loosely)


def _replace(text: str, replacement: Replacement) -> Edited:
    old, new = replacement.old.replace("\r\n", "\n"), replacement.new.replace("\r\n", "\n")
    if not old:
        raise MismatchError(
            "old_string is empty. Quote the text to replace, or use write_file for a whole file."
        )
    if old == new:
        raise MismatchError("old_string and new_string are the same. Put the changed text in new_string.")
    ways = [(_exact_matches, False), (_loose_matches, True)]
    for matches, loosely in reversed(ways) if _is_under_indented(text, old, new) else ways:
        found = matches(text, old, new)
        if first := list(itertools.islice(found, _MAX_PLACES_NAMED + 1)):
            if len(first) > 1 and not replacement.everywhere:
                raise AmbiguityError(_ambiguity(text, first))
            return Edited(_splice(text, itertools.chain(first, found)), loosely)
    if text.count("\n") > _MAX_LINES_COMPARED:
        raise MismatchError("old_string was not found. Look for it with grep_files, and copy it from there.")
    raise MismatchError(f"old_string was not found. {Lines(text).closest(_bare_lines(old))}")


def _is_under_indented(text: str, old: str, new: str) -> bool:
    """Such a line matches exactly from the middle of its indentation, and added lines would leave its
    block."""
    line = old.removesuffix("\n")
    if not line.startswith((" ", "\t")) or "\n" in line or "\n" not in new.removesuffix("\n"):
        return False
    return text.count(line) == 1 and text[: text.index(line)].rpartition("\n")[2].isspace()


def _exact_matches(text: str, old: str, new: str) -> Iterator[_Splice]:
    """Overlapping ones too, since they make a quotation just as ambiguous."""
    pattern = re.compile(_ANY_LINE_END.join(map(re.escape, old.split("\n"))))
    offset = 0
    while match := pattern.search(text, offset):
        yield _Splice(match.start(), match.end(), new)
        offset = match.start() + 1


def _loose_matches(text: str, old: str, new: str) -> Iterator[_Splice]:
    if old.isspace() or not all(line.strip() in text for line in _bare_lines(old)[:_MAX_PLACES_NAMED]):
        return
    lines, quoted = Lines(text), _bare_lines(old)
    offsets = [0, *itertools.accumulate(map(len, lines.raw))]
    for start in lines.find(quoted, INDENTATION):
        last = start + len(quoted) - 1
        indented = "\n".join(reindent(new.split("\n"), quoted, lines.bare, start))
        if not old.endswith("\n"):
            yield _Splice(offsets[start], offsets[last] + len(lines.bare[last]), indented)
        elif lines.raw[last].endswith("\n"):
            yield _Splice(offsets[start], offsets[last + 1], indented)
        else:  # The file has no final line end, and gains none.
            yield _Splice(offsets[start], len(text), indented.removesuffix("\n"))


def _bare_lines(quotation: str) -> list[str]:
    return quotation.removesuffix("\n").split("\n")


def _splice(text: str, splices: Iterable[_Splice]) -> str:
    has_crlf = "\r\n" in text
    pieces: list[str] = []
    done, room = 0, max(MAX_EDIT_BYTES - len(text), 0) + _MAX_OVERSHOOT
    for start, end, new in splices:
        if start < done:
            continue
        if _POSSIBLE_SECOND_BYTE.match(text, start):
            raise MismatchError(
                f"old_string starts after a byte that is not UTF-8, perhaps inside a character. {ADVICE}"
            )
        if has_crlf and "\n" in new:
            new = new.replace("\n", line_end_at(text, start))
        if (room := room - len(new) + end - start) < 0:
            raise MismatchError("the file would grow too large to edit. Use run_command to generate it.")
        pieces += text[done:start], new
        done = end
    return "".join(pieces) + text[done:]


def _ambiguity(text: str, splices: Sequence[_Splice]) -> str:
    numbers = dict.fromkeys(text.count("\n", 0, splice.start) + 1 for splice in splices[:_MAX_PLACES_NAMED])
    places = f"{'line' if len(numbers) == 1 else 'lines'} {', '.join(map(str, numbers))}"
    more = " and more" if len(splices) > _MAX_PLACES_NAMED else ""
    return (
        f"old_string occurs more than once, at {places}{more}. "
        "Add nearby text to pick one, or set replace_all to change them all."
    )
