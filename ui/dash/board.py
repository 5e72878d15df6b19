"""The dashboard's list: which session is chosen, what the keys do to it, and the frame. No I/O."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.segment import Segment

from ...protocol.events import Option, Question
from ...protocol.text import headline
from ..tui.diff.entry import Entry
from ..tui.input.field import Panel, stacked
from ..tui.input.question_dialog import QuestionDialog
from ..tui.render.hints import hint_spans
from ..tui.render.palette import Palette, Role
from ..tui.render.rows import BOLD, Row, cells_of, clipped, wrap_text
from .listed import Listed
from .table import Table, summary

_HELP = (
    ("↑ ↓ k j", "choose a session; also PgUp, PgDn, Home, End and the mouse"),
    ("enter", "peek at its transcript, and answer what it asks"),
    ("m", "send it a message"),
    ("a", "attach to it; ctrl+d comes back"),
    ("n N", "start a task in a new worktree of this project, or of the session's"),
    ("d", "review its diff"),
    ("l", "land its worktree, and end the session"),
    ("x", "stop it, with all that it started"),
    ("q", "quit; the sessions keep running"),
)
_HINTS = {
    "enter": "peek", "n": "new", "m": "message", "a": "attach", "d": "diff", "l": "land", "x": "stop",
    "q": "quit", "?": "keys",
}  # fmt: skip
_FIRST_TO_GO = "amxldq"
_YES_OR_NO = (Option("y", "yes"), Option("n", "no"))
_EMPTY = "No session is running. n starts a task in a fresh worktree."
_DETAIL_ROWS = 12
_REMARK_ROWS = 4
_LANDING = "It is committed, merged with its base and checked. If that passes, the base moves forward."


class BoardActions(NamedTuple):
    peek: Callable[[Listed], None]
    review: Callable[[Listed], None]
    attach: Callable[[Listed], None]
    tell: Callable[[Listed, str], None]
    land: Callable[[Listed], None]
    stop: Callable[[Listed], None]
    start: Callable[[str | None, str], None]  # In a project, or in the dashboard's own folder.
    quit: Callable[[], None]


class Board:
    """A key acts on the session that was chosen when it was pressed, however the rows move afterwards."""

    def __init__(self, actions: BoardActions, folder_name: str) -> None:
        self._actions, self._folder_name = actions, folder_name
        self.sessions: list[Listed] = []
        self.unsent: dict[str, str] = {}  # By session, and under "" a task. It is offered again.
        self.landing: set[str] = set()  # The sessions whose landing from here has yet to end.
        self._chosen_id: str | None = None  # Until the user acts, the first row is chosen.
        self._index = self._top = 0
        self._page = 1
        self._at_row: dict[int, int] = {}
        self._entry: tuple[Entry, str] | None = None
        self._confirming: tuple[QuestionDialog, Callable[[], None]] | None = None
        self._remark: tuple[str, Role] = "", "dim"
        self._shows_help = False
        self._anytime: dict[str, Callable[[], object]] = {
            **dict.fromkeys(("j", "down"), lambda: self.step(1)),
            **dict.fromkeys(("k", "up"), lambda: self.step(-1)),
            "pagedown": lambda: self.step(self._page),
            "pageup": lambda: self.step(-self._page),
            **dict.fromkeys(("g", "home"), lambda: self.step(-len(self.sessions))),
            **dict.fromkeys(("G", "end"), lambda: self.step(len(self.sessions))),
            **dict.fromkeys(("q", "ctrl+c", "ctrl+d"), actions.quit),
            "n": lambda: self._new_task(None),
        }
        self._on_a_session: dict[str, Callable[[Listed], object]] = {
            **dict.fromkeys(("enter", " "), actions.peek),
            "d": actions.review,
            "a": actions.attach,
            "m": self._write_to,
            "N": self._new_task,
            "l": self._land,
            "x": self._stop,
        }

    @property
    def chosen(self) -> Listed | None:
        return self.sessions[self._index] if self.sessions else None

    def show(self, sessions: Sequence[Listed]) -> None:
        self.sessions = sorted(sessions, key=lambda one: one.order)
        ids = [one.session_id for one in self.sessions]
        if self._chosen_id and self._chosen_id in ids:
            self._index = ids.index(self._chosen_id)
        elif self._chosen_id is not None:
            self.step(0)

    def choose(self, session_id: str) -> None:
        self._chosen_id = session_id
        self.show(self.sessions)

    def step(self, rows: int) -> None:
        self._index = max(min(self._index + rows, len(self.sessions) - 1), 0)
        self._chosen_id = self.chosen.session_id if self.chosen else None

    def click(self, y: int) -> None:
        if y in self._at_row and not (self._entry or self._confirming):
            self.step(self._at_row[y] - self._index)

    def say(self, text: str, role: Role = "warning") -> None:
        self._remark = text, role

    def press(self, key: str, character: str | None) -> None:
        name = character if character and character.isprintable() and "+" not in key else key
        self.say("")
        if self._entry:
            self._type(*self._entry, key, character)
        elif self._confirming:
            self._confirm(*self._confirming, key, character)
        elif self._shows_help or name == "?":
            self._shows_help = not self._shows_help
        elif action := self._anytime.get(name):
            action()
        elif (act := self._on_a_session.get(name)) and (chosen := self.chosen):
            self.step(0)
            if chosen.status or (chosen.fault and name == "x"):
                act(chosen)
            else:
                self.say(f"{chosen.fault} x stops it." if chosen.fault else "It is still being started.")

    def paste(self, text: str) -> None:
        if self._entry:
            self._entry[0].paste(text)

    def frame(self, width: int, height: int, palette: Palette, *, has_looked: bool) -> Panel:
        table, dock = Table(self.sessions, width, palette), self._dock(width, height, palette)
        name, totals = Segment("bosun dash ", BOLD + palette.accent), summary(self.sessions, palette)
        title = clipped([name, Segment(" " * (width - cells_of([name, *totals]))), *totals], width)
        rows, room = [Row(title), Row(), *table.heading], max(height - len(dock.rows), 0)
        rows += self._list(table, len(rows), room - len(rows), width, palette)
        if chosen := self.chosen:
            rows += _detail(chosen, width, min(room - len(rows), _DETAIL_ROWS), palette)
        elif has_looked:
            rows += wrap_text(_EMPTY, palette.dim, width)
        whole = stacked([*rows, *[Row()] * room][:room], dock)
        return whole._replace(rows=whole.rows[-height:])

    def _list(self, table: Table, y: int, room: int, width: int, palette: Palette) -> list[Row]:
        count = len(self.sessions)
        scrolls = count * table.rows_each > room
        self._page = page = max((room - scrolls) // table.rows_each, 1)
        self._top = top = max(min(self._top, self._index, count - page), self._index - page + 1, 0)
        shown, rows = range(top, min(top + page, count)), list[Row]()
        self._at_row = {}
        for index in shown:
            for row in table.rows(index, is_chosen=index == self._index):
                self._at_row[y + len(rows)] = index
                rows.append(row)
        hidden = [f"↑ {top} more"] * bool(top) + [f"↓ {count - shown.stop} more"] * (shown.stop < count)
        return rows + [Row(clipped([Segment(f"  {' · '.join(hidden)}", palette.dim)], width))] * scrolls

    def _dock(self, width: int, height: int, palette: Palette) -> Panel:
        text, role = self._remark
        remark = wrap_text(text, palette.of(role), width)[:_REMARK_ROWS] if text else []
        if self._entry:
            return stacked(remark, self._entry[0].panel(width, max(height * 2 // 3, 4), palette))
        if self._confirming:
            return self._confirming[0].panel(width, max(height * 2 // 3, 4), palette, is_cramped=True)
        if self._shows_help:
            keys = ([Segment(f"{key:9}", BOLD + palette.accent), Segment(words)] for key, words in _HELP)
            rule = Row([Segment("─" * width, palette.rule)])
            return Panel([rule, *(Row(clipped(one, width)) for one in keys)])
        return Panel([*remark, Row(clipped(self._hints(width, palette), width))])

    def _hints(self, width: int, palette: Palette) -> list[Segment]:
        chosen = self.chosen
        hints = {key: word for key, word in _HINTS.items() if chosen or key in "nq?"}
        if chosen and chosen.status and chosen.status.question:
            hints["enter"] = "answer"
        for key in _FIRST_TO_GO:
            if cells_of(hint_spans(hints, palette)) > width:
                hints.pop(key, None)
        return hint_spans(hints, palette)

    def _type(self, entry: Entry, owner: str, key: str, character: str | None) -> None:
        if key not in ("enter", "escape", "ctrl+c"):
            entry.press(key, character)
            return
        self._entry, text = None, entry.result.strip()
        self.unsent[owner] = text if key == "escape" else ""
        if key == "enter" and text:
            entry.take(text)

    def _confirm(self, dialog: QuestionDialog, act: Callable[[], None], key: str, char: str | None) -> None:
        if key in ("escape", "ctrl+c"):
            self._confirming = None
        elif answer := dialog.press(key, char):
            self._confirming = None
            if answer.key == "y":
                act()

    def _ask(self, title: str, subject: str, act: Callable[[], None]) -> None:
        question = Question("confirm", title, _YES_OR_NO, subject=subject)
        self._confirming = QuestionDialog(question, lambda _: None, is_over_draft=False), act

    def _enter(self, label: str, hint: str, take: Callable[[str], None], owner: str) -> None:
        self._entry = Entry(label, f"{hint} · esc cancels", take, self.unsent.get(owner, "")), owner

    def _new_task(self, beside: Listed | None) -> None:
        project = beside.status.project if beside and beside.status else None
        hint = f"in a fresh worktree of {beside.project if beside else self._folder_name} · Enter starts it"
        self._enter("task ›", hint, functools.partial(self._actions.start, project), "")

    def _write_to(self, session: Listed) -> None:
        tell = functools.partial(self._actions.tell, session)
        self._enter("message ›", f"to “{headline(session.name, 36)}”", tell, session.session_id)

    def _land(self, session: Listed) -> None:
        if not (status := session.status) or not status.worktree:
            self.say("That session has no worktree to land. Its changes are in its own folder already.")
        elif session.session_id in self.landing:
            self.say("It is landing already.")
        elif status.question or status.activity:  # A quick command, such as a review's, is no obstacle.
            self.say("It can land once it has finished. Enter shows what it is doing.")
        else:
            title = f"Land {status.worktree}, “{session.name}”?"
            self._ask(title, _LANDING, lambda: self._begin_landing(session))

    def _begin_landing(self, session: Listed) -> None:
        """The choice moves on, or it would follow this row down among those at work."""
        if session.session_id == self._chosen_id:
            self.step(1 if self._index + 1 < len(self.sessions) else -1)
        self.landing.add(session.session_id)
        self._actions.land(session)

    def _stop(self, session: Listed) -> None:
        status = session.status
        kept = "The session and its worktree are kept." if status and status.worktree else "It stays saved."
        owned = " It is open in another terminal or program." if status and not status.is_detached else ""
        words = f"All that it runs is ended. {kept}{owned}"
        self._ask(f"Stop “{session.name}”?", words, lambda: self._actions.stop(session))


def _detail(session: Listed, width: int, height: int, palette: Palette) -> list[Row]:
    """What a row has no room for, if the list has left some."""
    if height < 5 or not session.session_id:
        return []
    status = session.status
    ports = [f"http://localhost:{port}" for _, port in status.ports] if status else []
    facts = " · ".join([session.short_id, *ports, *([status.cwd] if status else [])])
    news = wrap_text(session.news[: width * height], None, width) if session.news else []
    head = [
        Row(),
        Row([Segment("─" * width, palette.rule)]),
        Row(clipped([Segment(facts, palette.dim)], width)),
    ]
    if len(head) + len(news) > height:
        news[height - len(head) - 1 :] = [Row([Segment("… Enter shows all of it", palette.dim)])]
    return head + news
