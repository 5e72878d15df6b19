"""The transcript's basic blocks. Each is drawn once for a width, and again only when it changes."""

import functools
import os
import re
from typing import TYPE_CHECKING, NamedTuple

from rich.segment import Segment
from rich.style import Style

from ....protocol import __version__
from ....protocol.events import SessionStarted, Todo
from ....protocol.interaction import Table
from ....protocol.text import counted, printable
from ..render.images import ImageProtocol
from ..render.palette import Palette, Role
from ..render.rows import BOLD, PLAIN, Row, clipped, indented, wrap, wrap_text
from ..render.tables import column_widths, table_rows

if TYPE_CHECKING:
    from ..render.markdown_stream import MarkdownStream

MARGIN = Segment("  ")

_SAID_ROWS = 12
_GLIMPSE_ROWS = 3
_MARKUP = re.compile(r"`([^`]+)`|\*\*(?=[\w`])([^*]*[^*\s])\*\*(?!\w)")


class RenderOptions(NamedTuple):
    width: int
    palette: Palette
    folder: str = ""
    unfolds_all: bool = False
    height: int = 24
    images: ImageProtocol = "off"
    is_live: bool = True  # In the scrollback no key unfolds anything.

    def hint(self, keys: str) -> str:
        return f" · {keys}" if self.is_live else ""


class Block:
    is_compact = False  # No blank row stands between two of these, if the first is one row.
    can_fold = False

    def __init__(self) -> None:
        self._is_flipped = self._is_removed = False
        self._drawn: tuple[RenderOptions, list[Row]] | None = None

    def rows(self, options: RenderOptions) -> list[Row]:
        if self._is_removed:
            return []
        if self._drawn is None or self._drawn[0] != options:
            self._drawn = options, self.draw(options, is_unfolded=self._is_flipped != options.unfolds_all)
        return self._drawn[1]

    def changed(self) -> None:
        self._drawn = None

    def remove(self) -> None:
        """It keeps its index, which the view and a selection may refer to."""
        self._is_removed = True

    def flip(self) -> None:
        self._is_flipped = not self._is_flipped
        self.changed()

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        raise NotImplementedError


def folded_away(count: int | None, options: RenderOptions) -> Row:
    text = f"… {counted(count, 'more line') if count else 'more'}{options.hint('ctrl+o')}"
    return Row([Segment(text, options.palette.dim)], gutter=len(text))


def marked_up(text: str, style: Style, palette: Palette) -> list[Segment]:
    """Only code and bold, for short text that is no Markdown document."""
    pieces = _MARKUP.split(text)
    spans = [Segment(pieces[0], style)]
    for code, bold, rest in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        spans += [Segment(code, style + palette.code)] if code else marked_up(bold, style + BOLD, palette)
        spans.append(Segment(rest, style))
    return spans


class BannerBlock(Block):
    def __init__(self, session: SessionStarted | None = None) -> None:
        super().__init__()
        self.session = session

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        palette, session = options.palette, self.session
        name = [Segment("bosun", BOLD + palette.accent), Segment(f" {__version__}", palette.dim)]
        model = [Segment(session.model), Segment(f" · {session.place}", palette.dim)] if session else []
        home = os.path.expanduser("~")
        folder = (
            "~" + options.folder.removeprefix(home)
            if f"{options.folder}/".startswith(f"{home}/")
            else options.folder
        )
        rows = [
            Row(clipped(spans, options.width - 2)) for spans in (name, model, [Segment(folder, palette.dim)])
        ]
        return indented(rows, edge := Segment("▎ ", palette.accent), edge)


class UserBlock(Block):
    """A message of the user's."""

    def __init__(self, text: str, *, is_command: bool = False) -> None:
        super().__init__()
        self._text, self.is_command = text, is_command

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        room = _SAID_ROWS * 4 * options.width  # More than can fit, so a huge paste is not wrapped in vain.
        rows = wrap_text(self._text if is_unfolded else self._text[:room], None, options.width - 2)
        if not is_unfolded and len(rows) > _SAID_ROWS:
            rows = [*rows[: _SAID_ROWS - 2], folded_away(None, options)]
        rows = indented(rows, Segment("› ", options.palette.accent))
        return [row._replace(fill=options.palette.raised) for row in rows]


class NoticeBlock(Block):
    """bosun's own words."""

    def __init__(self, text: str, role: Role = "dim", mark: str = " ") -> None:
        super().__init__()
        self._text, self._mark = text, mark
        self._role: Role = role

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        style = options.palette.of(self._role)
        return indented(wrap_text(self._text, style, options.width - 2), Segment(f"{self._mark} ", style))


class ThinkingBlock(Block):
    can_fold = True

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._is_growing = True

    def extend(self, text: str) -> None:
        self._pieces.append(text)
        self.changed()

    def finish(self) -> None:
        self._is_growing = False
        self.changed()

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        self._pieces = ["".join(self._pieces)]
        text, style, width = (
            self._pieces[0].strip(),
            options.palette.dim + Style(italic=True),
            options.width - 2,
        )
        if is_unfolded:
            rows = wrap_text(text, style, width)
        elif self._is_growing:
            # From the start of a line, or the rows would break anew with every word.
            start = max(text.rfind("\n", 0, -_GLIMPSE_ROWS * width), (len(text) // 4096 - 1) * 4096, 0)
            rows = wrap_text(text[start:], style, width)[-_GLIMPSE_ROWS:]
        else:
            rows = [Row(clipped([Segment(text.partition("\n")[0], style)], width))]
        return indented(rows, Segment("▾ " if is_unfolded else "▸ ", options.palette.dim))


class ReplyBlock(Block):
    """The model's words."""

    def __init__(self) -> None:
        super().__init__()
        self._text, self._is_growing = "", True
        self._stream: tuple[RenderOptions, MarkdownStream] | None = None

    def extend(self, text: str) -> None:
        self._text += printable(text.replace("\r", ""))
        self.changed()

    def finish(self, whole: str | None = None) -> None:
        if whole is not None and (text := printable(whole)) != self._text:
            self._text, self._stream = text, None
        self._is_growing = False
        self.changed()

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        from ..render.markdown import Markdown
        from ..render.markdown_stream import MarkdownStream  # Not needed for the first frame.

        def rows_of(source: str, *, is_growing: bool = False) -> list[Row]:
            markdown = Markdown(options.palette, options.folder, is_growing)
            return indented(markdown.rows(source, options.width - 2), MARGIN)

        if self._stream is None or self._stream[0] != options:
            [gap] = indented([Row()], MARGIN)
            self._stream = options, MarkdownStream(functools.partial(rows_of, is_growing=True), rows_of, gap)
        stream = self._stream[1]
        return stream.rows(self._text) if self._is_growing else stream.last_rows(self._text)


class TodoBlock(Block):
    def __init__(self, todos: tuple[Todo, ...]) -> None:
        super().__init__()
        self._todos = todos

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        palette, rows = options.palette, list[Row]()
        looks = {
            "completed": (Segment("☑ ", palette.good), palette.dim),
            "in_progress": (Segment("▶ ", palette.accent), BOLD),
            "pending": (Segment("☐ ", palette.dim), PLAIN),
        }
        for todo in self._todos:
            mark, style = looks[todo.status]
            rows += indented(wrap(marked_up(todo.content, style, palette), options.width - 4), mark)
        return indented(rows, MARGIN)


class TableBlock(Block):
    def __init__(self, table: Table) -> None:
        super().__init__()
        self._table = table

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        cells = [
            [[Segment(text, None if column else options.palette.accent)] for column, text in enumerate(row)]
            for row in self._table.rows
        ]
        widths = column_widths(cells, options.width - 2)
        body = (row for line in cells for row in table_rows(line, widths))
        return indented([*wrap([Segment(self._table.title, BOLD)], options.width - 2), *body], MARGIN)
