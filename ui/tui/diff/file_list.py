"""The list of a diff's files: beside it on a wide screen, and as a picker on any."""

from collections.abc import Sequence

from rich.segment import Segment

from ....protocol.diffs import ChangedFile, FileStatus
from ....protocol.events import Option, Question
from ..input.choices import Choices
from ..render.palette import Palette, Role
from ..render.rows import BOLD, Row, cells_of, spread
from .document import counts, shortened

_MARKS: dict[FileStatus, tuple[str, Role]] = {
    "modified": ("M", "warning"),
    "added": ("A", "good"),
    "deleted": ("D", "bad"),
    "renamed": ("R", "accent"),
}
_MIN_SCREEN_WIDTH = 130
_MAX_WIDTH = 46


class FileList:
    def __init__(self) -> None:
        self.width = 0  # With its rule.
        self.shown = range(0)

    def fit(self, files: Sequence[ChangedFile], screen_width: int) -> None:
        has_room = screen_width >= _MIN_SCREEN_WIDTH and len(files) > 1
        self.width = min(screen_width // 4, _MAX_WIDTH) if has_room else 0

    def beside(
        self, rows: Sequence[Row], files: Sequence[ChangedFile], current: int, palette: Palette
    ) -> list[Row]:
        if not self.width:
            return list(rows)
        first = max(0, min(current - len(rows) // 2, len(files) - len(rows)))
        self.shown = range(first, min(first + len(rows), len(files)))
        entries = [self._entry(files[number], number == current, palette) for number in self.shown]
        entries += [[Segment(" " * (self.width - 2))]] * (len(rows) - len(entries))
        rule = Segment(" │", palette.rule)
        return [Row([*entry, rule, *row.spans]) for entry, row in zip(entries, rows, strict=True)]

    def _entry(self, file: ChangedFile, is_current: bool, palette: Palette) -> list[Segment]:
        (mark, role), sizes = _MARKS[file.status], counts(file, palette)
        name = shortened(file.path, self.width - cells_of(sizes) - 6)
        left = [Segment(f"{mark} ", palette.of(role)), Segment(name, BOLD if is_current else None)]
        spans = spread(left, sizes, self.width - 2)
        return list(Segment.apply_style(spans, palette.selected if is_current else None))


def file_choices(files: Sequence[ChangedFile], current: int) -> Choices:
    """The key of each is its path."""
    options = tuple(
        Option(file.path, file.path, f"+{file.added:,} -{file.removed:,}  {file.remarks}") for file in files
    )
    return Choices(Question("pick", "", options, default=files[current].path), starts_on_a_row=True)
