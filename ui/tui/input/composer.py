"""The composer: the input box in which messages are written."""

import contextlib
import os
import re
import shlex
from collections.abc import Callable
from urllib.parse import unquote

from rich.segment import Segment

from ....protocol.requests import Complete, Prompt, Request, Withdraw
from ..render.palette import Palette
from ..render.rows import Row, clipped
from .draft import Draft
from .field import Field, Panel, framed
from .history import InputHistory
from .menu import menu_rows
from .popup import Popup, mention_of

NEW_LINE_KEYS = ("shift+enter", "alt+enter", "ctrl+enter", "ctrl+j")
STEPS = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}

_MAX_MESSAGE_CHARS = 4 * 2**20
_MENU_ROWS = 8
_QUEUED_ROWS = 3


class Composer:
    def __init__(self, send: Callable[[Request], None], warn: Callable[[str], None]) -> None:
        self.draft, self.history = Draft(), InputHistory()
        self.popup = Popup(lambda query: send(Complete(query)))
        self.queued: tuple[str, ...] = ()
        self.held: tuple[str, ...] = ()
        self._send, self._warn = send, warn
        self._width = 80

    def press(self, key: str, character: str | None) -> None:
        draft, popup = self.draft, self.popup
        if key in STEPS:
            self._step(STEPS[key])
        elif key == "tab":
            if not popup.tab(draft):
                draft.insert("\t")
        elif key in NEW_LINE_KEYS:
            draft.insert("\n")
        elif key == "enter" and draft.text[: draft.cursor].endswith("\\"):
            draft.replace(draft.cursor - 1, draft.cursor, "\n")
        elif key == "enter":
            if not popup.takes_enter or popup.accept(draft).is_complete:
                self.submit()
        else:
            draft.press(key, character)
        popup.follow(draft)

    def paste(self, text: str) -> None:
        if not _is_command(self.draft.text) and (paths := _dropped_files(text)):
            gap = " " if self.draft.text[: self.draft.cursor][-1:].strip() else ""
            self.draft.insert(gap + "".join(map(mention_of, paths)))
        else:
            self.draft.paste(text)
        self.popup.close(self.draft)

    def take_back(self, text: str) -> None:
        """Ahead of whatever has been typed since."""
        self.draft.cursor = 0
        self.draft.paste(text + ("\n" if self.draft.text else ""))
        self.draft.cursor = len(self.draft.text)
        self.popup.close(self.draft)

    def take_all_back(self) -> None:
        """When no supervisor is left to return them. Commands stay in the history."""
        if messages := [*self.queued, *(text for text in self.held if not _is_command(text))]:
            self.take_back("\n".join(messages))
        self.queued = self.held = ()

    def submit(self) -> None:
        text = self.draft.whole
        if len(text) > _MAX_MESSAGE_CHARS:
            self._warn("A message can have four million characters. Put this in a file, and name that.")
        elif text.strip():
            self._send(Prompt(text))
            self.clear()

    def clear(self) -> None:
        """The up arrow brings it back."""
        self.history.add(self.draft.text)
        self.draft.set("")
        self.popup.follow(self.draft)

    def panel(self, hint: str, width: int, height: int, palette: Palette) -> Panel:
        self._width = width
        role = palette.warning if self.draft.text.startswith("!") else palette.accent
        field = Field(self.draft, width).panel(Segment("› ", role), hint, max(height // 2, 1), palette)
        suggestions = [(suggestion.label, suggestion.detail) for suggestion in self.popup.suggestions]
        room = max(min(height - len(field.rows) - 2, _MENU_ROWS), 1)
        above = menu_rows(suggestions, self.popup.chosen, width, room, palette) or self._queued_rows(
            width, palette
        )
        return framed(above, field, width, palette.rule)

    def _step(self, step: int) -> None:
        draft = self.draft
        if self.popup.suggestions:
            self.popup.steer(step)
        elif Field(draft, self._width).move(step):
            pass
        elif step < 0 and (self.queued or self.held):
            self._send(Withdraw())
        elif (line := (self.history.older if step < 0 else self.history.newer)(draft.text)) is not None:
            draft.set(line)
            self.popup.close(draft)

    def _queued_rows(self, width: int, palette: Palette) -> list[Row]:
        lines = [f"↳ {text}" for text in (*self.queued, *self.held)[-_QUEUED_ROWS:]]
        awaited = "the command to end" if self.held else "the next request"
        if lines:
            lines.append(f"  waits for {awaited} · ↑ takes it back")
        return [Row(clipped([Segment(line, palette.dim)], width)) for line in lines]


def _is_command(text: str) -> bool:
    return text.lstrip().startswith(("!", "/"))


def _dropped_files(text: str) -> list[str]:
    if path := _dropped_file(text):
        return [path]
    with contextlib.suppress(ValueError):
        paths = [_dropped_file(word) for word in shlex.split(text)] if len(text) < 4096 else []
        return list(filter(None, paths)) if all(paths) else []
    return []


def _dropped_file(text: str) -> str | None:
    """Terminals paste a dropped file as its path: quoted, with backslashes, or as a URL."""
    path = text.strip().strip("'\"") if len(text) < 4096 else ""
    path = (
        unquote(path.removeprefix("file://")) if path.startswith("file://") else re.sub(r"\\(.)", r"\1", path)
    )
    return (
        path
        if path.startswith("/") and path.isprintable() and '"' not in path and os.path.isfile(path)
        else None
    )
