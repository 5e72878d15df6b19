"""The user's comments on lines of a diff, and the message that they become."""

from collections.abc import Sequence
from typing import NamedTuple

from ....protocol.text import fence_for
from .lines import HEADING, FileLines

_MAX_QUOTED_CHARS = 500
_MAX_DRIFT_LINES = 3  # Further away in the old file, a line with the same text is another line.


class Comment(NamedTuple):
    path: str
    line: int | None  # Its index in the diff, while that has it.
    raw_line: str
    position: tuple[int, int]  # In the old file and the new.
    text: str


class Comments:
    def __init__(self) -> None:
        self._all: list[Comment] = []

    def __len__(self) -> int:
        return len(self._all)

    def at(self, path: str, index: int) -> str:
        return next((one.text for one in self._all if (one.path, one.line) == (path, index)), "")

    def put(self, lines: FileLines, index: int, text: str) -> None:
        """An empty one removes what was there."""
        path = lines.file.path
        self._all = [one for one in self._all if (one.path, one.line) != (path, index)]
        if text:
            self._all.append(Comment(path, index, lines.raw[index], lines.position(index), text))

    def follow(self, files: Sequence[FileLines]) -> None:
        """The diff has changed. A comment whose line is gone is still sent."""
        by_path, earlier = {lines.file.path: lines for lines in files}, self._all
        self._all = []
        for one in earlier:
            lines = by_path.get(one.path)
            if lines and (index := self._line_of(one, lines)) is not None:
                self._all.append(one._replace(line=index, position=lines.position(index)))
            else:
                self._all.append(one._replace(line=None))

    def _line_of(self, comment: Comment, lines: FileLines) -> int | None:
        same = (index for index, raw in enumerate(lines.raw) if raw == comment.raw_line)
        free = (
            (_distance(lines, index, comment), index) for index in same if not self.at(comment.path, index)
        )
        nearest = min(free, default=None)
        return nearest[1] if nearest and nearest[0][0] <= _MAX_DRIFT_LINES else None

    def message(self, title: str) -> tuple[str, str]:
        """What the user says, and for the model alone the lines that it is about."""
        comments = sorted(self._all, key=lambda one: (one.path, one.position[::-1]))
        said = [f"{_place(one)}: {one.text}" for one in comments]
        quoted = [
            f"{_place(one)}\n{fence_for(line)}diff\n{line}\n{fence_for(line)}"
            for one in comments
            if (line := one.raw_line[:_MAX_QUOTED_CHARS].removesuffix("\r"))[0] in " +-"
        ]
        context = "\n".join(["The lines that these comments are on:", *quoted]) if quoted else ""
        return "\n\n".join([f"My comments on the diff ({title}):", *said]), context


def _distance(lines: FileLines, index: int, comment: Comment) -> tuple[int, int]:
    """The old file stays as it is, so its numbers count first."""
    old, new = lines.position(index)
    return abs(old - comment.position[0]), abs(new - comment.position[1])


def _place(comment: Comment) -> str:
    path, (old, new), sign = comment.path, comment.position, comment.raw_line[0]
    place = {"-": f"{path}, removed line {old}", HEADING: path}.get(sign, f"{path}:{max(new, 1)}")
    return place if comment.line is not None else f"{place} (no longer in the diff)"
