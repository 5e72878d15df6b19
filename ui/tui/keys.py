"""Key bindings and dispatch. Each key is handled whole before the next, so a burst applies in order."""

import time
from collections.abc import Callable
from typing import NamedTuple

from ...protocol import ctrl_c
from ...protocol.events import Option, Question
from ...protocol.requests import Answer, Detach, Interrupt, NextMode, Prompt, Request
from .scene import Scene

_DOUBLE_ESC_S = 0.8


class AppActions(NamedTuple):
    """What only the application can do."""

    send: Callable[[Request], None]
    quit: Callable[[], None]
    suspend: Callable[[], None]
    edit: Callable[[], None]
    repaint: Callable[[], object]
    paste_clipboard: Callable[[], object] = lambda: None
    is_guest: Callable[[], bool] = lambda: False  # Then quitting only leaves the session.


class Keys:
    def __init__(self, scene: Scene, actions: AppActions) -> None:
        self._scene, self._actions = scene, actions
        self._ctrl_c = ctrl_c.CtrlC()
        self._escaped_at = 0.0
        self._in_composer: dict[str, Callable[[], object]] = {
            "ctrl+g": actions.edit,
            "ctrl+r": self._search_history,
            "ctrl+v": actions.paste_clipboard,
        }
        self._anywhere: dict[str, Callable[[], object]] = {
            "pageup": lambda: scene.viewport.page(-1),
            "pagedown": lambda: scene.viewport.page(1),
            "shift+up": lambda: scene.viewport.scroll(-1),
            "shift+down": lambda: scene.viewport.scroll(1),
            "ctrl+home": lambda: scene.viewport.jump(to_start=True),
            "ctrl+end": lambda: scene.viewport.jump(to_start=False),
            "ctrl+c": self._back_out,
            "ctrl+o": self._unfold_all,
            "ctrl+l": actions.repaint,
            "ctrl+z": actions.suspend,
        }

    def press(self, key: str, character: str | None) -> None:
        scene = self._scene
        scene.mouse.selection = None
        if key != "escape":
            self._escaped_at = 0
        if scene.diff and key not in ("ctrl+l", "ctrl+z"):
            scene.diff.press(key, character)
            scene.questions.note_typing()
        elif action := self._anywhere.get(key):
            action()
        elif not (dialog := scene.questions.shown):
            self._for_composer(key, character)
        elif key == "escape" or (key == "ctrl+d" and not dialog.draft.text):
            self._back_out()
        else:
            scene.footer.flash("")  # What a key brings about must not wait behind older news.
            is_searching_on = key == "ctrl+r" and dialog.question.kind == "pick"
            scene.questions.press("down" if is_searching_on else key, character)
            if dialog.question.call_id and not scene.questions.shown:
                scene.viewport.jump(to_start=False)  # Reading all of it may have taken scrolling.

    def paste(self, text: str) -> None:
        scene = self._scene
        if dialog := scene.diff or scene.questions.shown:
            dialog.paste(text)
        else:
            scene.composer.paste(text)
            scene.questions.note_typing()

    def _for_composer(self, key: str, character: str | None) -> None:
        scene, actions, composer = self._scene, self._actions, self._scene.composer
        if key == "escape" and composer.popup.suggestions:
            composer.popup.close(composer.draft)
        elif key == "escape":
            self._escape()
        elif key == "ctrl+t" and scene.transcript.subagents and not composer.draft.text:
            scene.focus_on_next()
        elif key == "shift+tab":
            actions.send(NextMode())
        elif key == "ctrl+d" and not composer.draft.text:
            self._quit()
        elif key == "ctrl+b" and scene.transcript.can_detach:
            actions.send(Detach())
        elif action := self._in_composer.get(key):
            action()
        else:
            composer.press(key, character)
            has_sent = key == "enter" and not composer.draft.text
            scene.questions.note_typing(has_sent=has_sent)
            if has_sent:
                scene.viewport.jump(to_start=False)

    def _escape(self) -> None:
        """One that stops something is no half of Esc Esc."""
        scene, now = self._scene, time.monotonic()
        if scene.focus:
            scene.focus_on(None)
            return
        is_working = scene.team_is_working or scene.transcript.task_subagents
        is_idle = not (scene.footer.is_busy or is_working or scene.composer.draft.text)
        is_second = is_idle and now - self._escaped_at < _DOUBLE_ESC_S
        self._escaped_at = now if is_idle and not is_second else 0
        # Also when nothing is known to run, since a message may be on its way.
        self._actions.send(Prompt("/rewind") if is_second else Interrupt())

    def _back_out(self) -> None:
        scene = self._scene
        question = dialog.question if (dialog := scene.questions.shown) else None
        match self._ctrl_c.press(
            question, is_busy=scene.footer.is_busy, has_draft=bool(scene.composer.draft.text)
        ):
            case "dismiss":
                scene.questions.dismiss()
            case "stop":
                if question:
                    scene.questions.withdraw(question.id)
                self._actions.send(Interrupt())
            case "clear":
                scene.composer.clear()
            case "warn":
                scene.footer.flash(ctrl_c.WARNING, ctrl_c.SECOND_PRESS_S)
            case "quit":
                self._quit()

    def _quit(self) -> None:
        footer, session = self._scene.footer, self._scene.transcript.banner.session
        has_to_ask = footer.status.workflows or (session and session.branch)
        if has_to_ask and not (footer.command_began or self._actions.is_guest()):
            self._actions.send(Prompt("/quit"))  # It asks first.
        else:
            self._actions.quit()

    def _unfold_all(self) -> None:
        self._scene.unfolds_all = not self._scene.unfolds_all

    def _search_history(self) -> None:
        composer = self._scene.composer

        def take(answer: Answer) -> None:
            if answer.key:
                composer.history.add(composer.draft.text)
                composer.draft.set(answer.key)
                composer.popup.close(composer.draft)

        options = tuple(
            Option(line, composer.draft.labelled(line)[:300]) for line in composer.history.newest_first()
        )
        self._scene.questions.ask_at_once(Question("pick", "Earlier messages", options), take)
