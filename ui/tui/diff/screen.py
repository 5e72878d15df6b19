"""The diff screen: its keys, and its frame. It changes no file itself, but asks the supervisor to."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rich.segment import Segment

from ....protocol.diffs import Changeset, DiffRequest, DiffUpdated, ReloadDiff, RevertHunk, UndoRevert
from ....protocol.requests import Prompt
from ....protocol.text import counted
from ..input.field import Panel, stacked
from ..render.hints import hint_spans
from ..render.palette import Palette, Role
from ..render.rows import BOLD, Row, cells_of, clipped, spread, wrap_text
from .comments import Comments
from .document import Document, Look, Place
from .entry import Entry
from .file_list import FileList, file_choices
from .lines import GAP, HUNK_START, FileLines
from .view import View

_HELP = (
    ("j k ↓ ↑", "a line"),
    ("space b", "a page; also PgDn and PgUp, and half of one with ctrl+d and ctrl+u"),
    ("g G", "the start, the end"),
    ("] [", "the next hunk, the one before"),
    ("} {", "the next file, the one before; also tab and shift+tab"),
    ("f", "the list of files"),
    ("/ n N", "search; the next match, the one before"),
    ("c s", "comment on this line; send all comments to the agent"),
    ("x u", "revert this hunk; undo that"),
    ("e r", "open the editor at this line; read the changes again"),
    ("q esc", "close"),
)
_HINTS = {
    "]": "hunk", "}": "file", "f": "list", "/": "find", "c": "comment", "x": "revert", "e": "edit",
    "q": "close", "?": "keys",
}  # fmt: skip
_FIRST_TO_GO = "ex/f}]c"


class DiffActions(NamedTuple):
    send: Callable[[DiffRequest | Prompt], None]  # To the session whose diff it is.
    edit: Callable[[bytes, int], bool]  # Opens a file at a line, and says whether that worked.
    close: Callable[[], None]


class DiffScreen:
    def __init__(self, changeset: Changeset, actions: DiffActions, palette: Palette) -> None:
        self._changeset, self._actions = changeset, actions
        self._comments, self._file_list = Comments(), FileList()
        self._view = view = View(Document(changeset.files, self._comments, Look(80, palette)))
        self._entry: Entry | None = None
        self._search: re.Pattern[str] | None = None
        self._remark: tuple[str, Role] = "", "dim"
        self._shows_help = self._is_closing = False
        self._unanswered: DiffRequest | None = None
        self._anytime: dict[str, Callable[[], object]] = {
            **dict.fromkeys(("q", "escape", "ctrl+c"), self._close),
            "s": self._send_comments,
            "u": lambda: self._change(UndoRevert(changeset.subject)),
            "r": lambda: self._ask(ReloadDiff(changeset.subject)),
        }
        self._on_files: dict[str, Callable[[], object]] = {
            **dict.fromkeys(("j", "down"), lambda: view.step(1)),
            **dict.fromkeys(("k", "up"), lambda: view.step(-1)),
            **dict.fromkeys((" ", "pagedown", "ctrl+f"), lambda: view.scroll(view.height - 1)),
            **dict.fromkeys(("b", "pageup", "ctrl+b"), lambda: view.scroll(1 - view.height)),
            "ctrl+d": lambda: view.scroll(view.height // 2),
            "ctrl+u": lambda: view.scroll(-(view.height // 2)),
            **dict.fromkeys(("g", "home"), lambda: view.jump(Place())),
            **dict.fromkeys(("G", "end"), lambda: view.jump(view.document.end)),
            "]": lambda: self._go(view.document.hunk_from(view.cursor, 1), "That is the last hunk."),
            "[": lambda: self._go(view.document.hunk_from(view.cursor, -1), "That is the first hunk."),
            **dict.fromkeys(("}", "tab"), lambda: self._step_file(1)),
            **dict.fromkeys(("{", "shift+tab"), lambda: self._step_file(-1)),
            "f": self._pick_file,
            "/": lambda: self._enter(Entry("/", "search · esc cancels", self._start_search)),
            "n": lambda: self._find(1),
            "N": lambda: self._find(-1),
            **dict.fromkeys(("c", "enter"), self._comment),
            "x": self._revert,
            "e": self._edit,
        }

    @property
    def unsent(self) -> str:
        """The comments as a message, for whoever has to close the screen."""
        return self._comments.message(self._changeset.title)[0] if self._comments else ""

    def press(self, key: str, character: str | None) -> None:
        name = character if character and character.isprintable() and "+" not in key else key
        was_closing, self._is_closing = self._is_closing, False
        self._say("")
        if entry := self._entry:
            if key in ("enter", "escape", "ctrl+c"):
                self._entry = None
            if key == "enter":
                entry.take(entry.result)
            elif self._entry:
                entry.press(key, character)
        elif self._shows_help or name == "?":
            self._shows_help = not self._shows_help
        elif was_closing and name != "s":
            if name == "d":
                self._actions.close()
        elif action := self._anytime.get(name) or (
            self._on_files.get(name) if self._changeset.files else None
        ):
            action()

    def paste(self, text: str) -> None:
        if self._entry:
            self._entry.paste(text)

    def scroll(self, rows: int) -> None:
        if self._changeset.files and not self._entry:
            self._view.scroll(rows)

    def click(self, x: int, y: int) -> None:
        view, files, row = self._view, self._file_list, y - 1
        if self._entry or row < 0:
            return
        if x < files.width and row < len(files.shown):
            view.jump(Place(files.shown[row]))
        elif x >= files.width and row < len(view.shown) and view.document.sign(view.shown[row]) != GAP:
            view.cursor = view.shown[row]

    def update(self, event: DiffUpdated) -> None:
        has_reverted = isinstance(self._unanswered, RevertHunk) and not event.has_failed
        self._unanswered = None
        self._say(
            event.remark + " u brings the hunk back." * has_reverted, "bad" if event.has_failed else "good"
        )
        if event.changeset and event.changeset.subject == self._changeset.subject:
            earlier, self._changeset = self._changeset, event.changeset
            if earlier.files != event.changeset.files:
                document = Document(event.changeset.files, self._comments, self._view.document.look)
                self._comments.follow(document.files)
                self._view.show(document)

    def frame(self, width: int, height: int, palette: Palette, news: str = "") -> Panel:
        """`news` is what goes on behind the screen."""
        files, view = self._changeset.files, self._view
        dock = self._dock(width, height, palette, news)
        room = max(height - 1 - len(dock.rows), 0)
        self._file_list.fit(files, width)
        inner = width - self._file_list.width
        view.document.look = Look(inner - 1, palette, self._search)
        rows = view.lay_out(room) if files else wrap_text("No changes are left.", palette.dim, width)
        rows = [_filled(row, inner) for row in [*rows, *[Row()] * room][:room]]
        body = self._file_list.beside(rows, files, view.cursor.file, palette)
        whole = stacked([self._title(width, palette), *body], dock)
        return whole._replace(rows=whole.rows[-height:])

    def _title(self, width: int, palette: Palette) -> Row:
        changeset = self._changeset
        place = f"{changeset.totals} · at file {self._view.cursor.file + 1:,}" if changeset.files else ""
        return Row(
            spread([Segment(changeset.title, BOLD + palette.accent)], [Segment(place, palette.dim)], width)
        )

    def _dock(self, width: int, height: int, palette: Palette, news: str) -> Panel:
        if self._entry:
            return self._entry.panel(width, max(height * 2 // 3, 4), palette)
        if self._shows_help:
            keys = ([Segment(f"{key:9}", BOLD + palette.accent), Segment(words)] for key, words in _HELP)
            return Panel(
                [Row([Segment("─" * width, palette.rule)]), *(Row(clipped(one, width)) for one in keys)]
            )
        if self._remark[0]:
            return Panel(wrap_text(self._remark[0], palette.of(self._remark[1]), width)[:3])
        sending = f"s sends {counted(len(self._comments), 'comment')}" if self._comments else ""
        right = [Segment(" · ".join(filter(None, [sending, news])), palette.warning)]
        hints = {key: word for key, word in _HINTS.items() if key != "x" or self._changeset.can_revert}
        for key in _FIRST_TO_GO:
            if cells_of(hint_spans(hints, palette)) + cells_of(right) + 2 * bool(sending or news) > width:
                hints.pop(key, None)
        return Panel([Row(spread(hint_spans(hints, palette), right if sending or news else [], width))])

    @property
    def _lines(self) -> FileLines:
        return self._view.document.files[self._view.cursor.file]

    def _say(self, text: str, role: Role = "warning") -> None:
        self._remark = text, role

    def _enter(self, entry: Entry) -> None:
        self._entry = entry

    def _go(self, place: Place | None, otherwise: str) -> None:
        if place:
            self._view.jump(place)
        else:
            self._say(otherwise)

    def _step_file(self, step: int) -> None:
        cursor = self._view.cursor
        number = cursor.file + (0 if step < 0 and cursor.line else step)
        is_there = 0 <= number < len(self._changeset.files)
        self._go(Place(number) if is_there else None, f"That is the {'last' if step > 0 else 'first'} file.")

    def _pick_file(self) -> None:
        def go(path: str) -> None:
            places = (Place(n) for n, file in enumerate(self._changeset.files) if file.path == path)
            self._go(next(places, None), "No file matches.")

        choices = file_choices(self._changeset.files, self._view.cursor.file)
        self._enter(Entry("›", "type to filter · ↑↓ and Enter · esc cancels", go, choices=choices))

    def _start_search(self, text: str) -> None:
        """Case counts once there is a capital."""
        self._search = re.compile(re.escape(text), re.IGNORECASE * (text == text.lower())) if text else None
        if text and self._changeset.files:
            self._find(1)

    def _find(self, step: int) -> None:
        if self._search:
            self._go(self._view.document.find(self._search, self._view.cursor, step), "Nothing matches.")
        else:
            self._say("Search with / first.")

    def _comment(self) -> None:
        view, lines = self._view, self._lines
        if view.document.sign(view.cursor) == HUNK_START:
            view.cursor = Place(view.cursor.file, lines.next_change(view.cursor.line))
        place = view.cursor

        def keep(text: str) -> None:
            self._comments.put(lines, place.line, text.strip())
            self._comments.follow(view.document.files)  # The diff may have changed meanwhile.
            view.document.redraw()

        hint = "on this line" if place.line else "on this file"
        earlier = self._comments.at(lines.file.path, place.line)
        self._enter(Entry("comment ›", f"{hint} · Enter keeps it · esc cancels", keep, earlier))

    def _send_comments(self) -> None:
        if not self._comments:
            self._say("There is no comment to send. c writes one.")
            return
        text, quoted = self._comments.message(self._changeset.title)
        context = f"{self._changeset.whereabouts}\n\n{quoted}".strip()
        self._actions.send(Prompt(text, context, is_literal=True))
        self._actions.close()

    def _close(self) -> None:
        if self._comments:
            self._is_closing = True
            self._say(f"{counted(len(self._comments), 'comment')} not sent: s sends, d discards, esc stays.")
        else:
            self._actions.close()

    def _revert(self) -> None:
        lines = self._lines
        if hunks := lines.signs.count(HUNK_START, 0, self._view.cursor.line + 1):
            self._change(RevertHunk(self._changeset.subject, lines.file.version, hunks - 1))
        else:
            self._say("Move to a hunk first, with ]." if lines.file.hunks else "This file has no hunk.")

    def _change(self, request: DiffRequest) -> None:
        if self._changeset.can_revert:
            self._ask(request)
        else:
            self._say("Only changes in this session's own files can be reverted.")

    def _ask(self, request: DiffRequest) -> None:
        """One at a time: a key that is held down must not act on what has not been seen."""
        if self._unanswered is None:
            self._unanswered = request
            self._actions.send(request)

    def _edit(self) -> None:
        lines, index = self._lines, self._view.cursor.line
        _, number = lines.position(index if lines.signs[index] in " +-" else lines.next_change(index))
        if not lines.file.location:
            self._say(
                "That file is deleted." if lines.file.status == "deleted" else "That file is only in git."
            )
        elif self._actions.edit(lines.file.location, max(number, 1)):
            self._ask(ReloadDiff(self._changeset.subject))
        else:
            self._say("The editor failed. $EDITOR names it.")


def _filled(row: Row, width: int) -> Row:
    """With its tint in its own spans, so that it stops at the file list."""
    spans = [*row.spans, Segment(" " * (width - cells_of(row.spans)))]
    return Row(list(Segment.apply_style(spans, row.fill)))
