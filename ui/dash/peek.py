"""A look into one session: the TUI's own scene and keys, on a connection of its own.

So an approval is shown whole, with its diff, and is answered as in the TUI. But Esc only goes back, and
Enter alone answers nothing, since it is also the key that has opened this.
"""

from collections.abc import Callable
from typing import NamedTuple

from rich.segment import Segment

from ...protocol import events, interaction
from ...protocol.answers import without_default
from ...protocol.requests import Prompt, Request
from ..tui.input.field import Panel, stacked
from ..tui.keys import AppActions, Keys
from ..tui.render.rows import BOLD, Row, spread
from ..tui.scene import Scene
from .listed import Listed


class PeekActions(NamedTuple):
    send: Callable[[Request], None]
    close: Callable[[], None]
    next_waiting: Callable[[], None]
    edit_file: Callable[[bytes, int], bool]


class Peek:
    def __init__(self, session: Listed, actions: PeekActions, draft: str, *, reviews: bool) -> None:
        self.session, self._actions, self._reviews = session, actions, reviews
        self.scene = scene = Scene(
            session.status.cwd if session.status else "", actions.send, actions.edit_file
        )
        scene.is_peek = True
        scene.composer.draft.set(draft)
        self._keys = Keys(
            scene,
            AppActions(
                actions.send,
                actions.close,
                suspend=lambda: None,
                edit=self._needs_attaching,
                repaint=lambda: None,
                paste_clipboard=self._needs_attaching,
                is_guest=lambda: True,
            ),
        )
        self._has_caught_up = False
        self._touched: object = None  # The dialog in which a key other than Enter has been pressed.

    @property
    def unsent(self) -> str:
        diff = self.scene.diff
        return "\n".join(filter(None, [diff.unsent if diff else "", self.scene.composer.draft.whole]))

    def apply(self, event: events.Event) -> None:
        self.scene.apply(without_default(event) if isinstance(event, events.Question) else event)
        if isinstance(event, interaction.Recalled) and not self._has_caught_up:  # The last of the replay.
            self._has_caught_up = True
            if self._reviews:
                self._actions.send(Prompt("/diff"))

    def press(self, key: str, character: str | None) -> None:
        scene, dialog = self.scene, self.scene.questions.shown
        if scene.diff:
            self._keys.press(key, character)
            if self._reviews and not scene.diff:
                self._actions.close()
        elif key == "escape" and not (scene.focus or scene.composer.popup.suggestions):
            self._actions.close()
        elif key == "tab" and (dialog or not scene.composer.draft.text):
            self._actions.next_waiting()
        elif key != "enter":
            self._touched = dialog
            self._keys.press(key, character)
        elif dialog and dialog is not self._touched:
            scene.footer.flash("Enter alone answers nothing here.")
        elif dialog or (self._has_caught_up and not scene.questions.is_waiting):
            self._keys.press(key, character)

    def paste(self, text: str) -> None:
        self._touched = self.scene.questions.shown
        self._keys.paste(text)

    def frame(self, width: int, height: int, others_waiting: int) -> Panel:
        if self.scene.diff or height < 2:
            return self.scene.frame(width, height)
        session, palette = self.session, self.scene.palette
        place = " · ".join(filter(None, [session.project, session.status and session.status.branch]))
        left = [Segment(f" {session.name}", BOLD + palette.accent), Segment(f"  {place}", palette.dim)]
        right = [
            Segment(f"tab: {others_waiting} more waiting  " * bool(others_waiting), palette.warning),
            Segment("esc: back ", palette.dim),
        ]
        title = Row(spread(left, right, width), fill=palette.raised)
        return stacked([title], self.scene.frame(width, height - 1))

    def _needs_attaching(self) -> None:
        self.scene.footer.flash("That key works once you attach: esc, then a.")
