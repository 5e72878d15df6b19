"""Who gets a key. Each is dealt with whole before the next, so a burst applies in order."""

import time
from collections.abc import Callable
from typing import NamedTuple

from ...protocol.events import Option, Question
from ...protocol.requests import Answer, Detach, Interrupt, Request
from .input.asking import Asking
from .scene import Scene

_SECOND_PRESS_S = 2.0


class Powers(NamedTuple):
    """What only the application can do."""

    send: Callable[[Request], None]
    quit: Callable[[], None]
    suspend: Callable[[], None]
    edit: Callable[[], None]
    repaint: Callable[[], object]


class Keys:
    def __init__(self, scene: Scene, powers: Powers) -> None:
        self._scene, self._powers = scene, powers
        self._interrupted_at = float("-inf")
        self._anywhere: dict[str, Callable[[], object]] = {
            "pageup": lambda: scene.viewport.page(-1),
            "pagedown": lambda: scene.viewport.page(1),
            "shift+up": lambda: scene.viewport.scroll(-1),
            "shift+down": lambda: scene.viewport.scroll(1),
            "ctrl+home": lambda: scene.viewport.jump(to_start=True),
            "ctrl+end": lambda: scene.viewport.jump(to_start=False),
            "ctrl+o": self._unfold_all,
            "ctrl+l": powers.repaint,
            "ctrl+z": powers.suspend,
        }

    def press(self, key: str, character: str | None) -> None:
        scene = self._scene
        scene.mouse.selection = None
        if action := self._anywhere.get(key):
            action()
        elif asking := scene.questions.shown:
            self._for_question(asking, key, character)
        else:
            self._for_composer(key, character)

    def paste(self, text: str) -> None:
        scene = self._scene
        if asking := scene.questions.shown:
            asking.paste(text)
        else:
            scene.composer.paste(text)
            scene.questions.note_typing()

    def _for_question(self, asking: Asking, key: str, character: str | None) -> None:
        questions = self._scene.questions
        if key not in ("escape", "ctrl+c") and not (key == "ctrl+d" and not asking.draft.text):
            if answer := asking.press("down" if key == "ctrl+r" else key, character):
                questions.close(answer)
        elif asking.question.call_id:
            questions.close(None)
            self._powers.send(Interrupt())
        else:
            questions.close(Answer(asking.question.id))

    def _for_composer(self, key: str, character: str | None) -> None:
        scene, powers, composer = self._scene, self._powers, self._scene.composer
        if key == "escape" and composer.popup.offers:
            composer.popup.close(composer.draft)
        elif key == "escape" or (key == "ctrl+c" and scene.footer.is_busy):
            powers.send(Interrupt())  # Also when nothing is known to run: a message may be on its way.
        elif key == "ctrl+c":
            self._clear_or_quit()
        elif key == "ctrl+d" and not composer.draft.text:
            powers.quit()
        elif key == "ctrl+b" and any(block.is_command for block in scene.transcript.running.values()):
            powers.send(Detach())
        elif key == "ctrl+g":
            powers.edit()
        elif key == "ctrl+r":
            self._search_history()
        else:
            composer.press(key, character)
            scene.questions.note_typing()
            if key == "enter" and not composer.draft.text:
                scene.viewport.jump(to_start=False)

    def _clear_or_quit(self) -> None:
        if self._scene.composer.draft.text:
            self._scene.composer.clear()
        elif time.monotonic() - self._interrupted_at < _SECOND_PRESS_S:
            self._powers.quit()
        else:
            self._interrupted_at = time.monotonic()
            self._scene.footer.flash("Press Ctrl+C again to quit.", _SECOND_PRESS_S)

    def _unfold_all(self) -> None:
        self._scene.unfolds_all = not self._scene.unfolds_all

    def _search_history(self) -> None:
        composer = self._scene.composer

        def take(answer: Answer) -> None:
            if answer.key:
                composer.recall.add(composer.draft.text)
                composer.draft.set(answer.key)
                composer.popup.close(composer.draft)

        options = tuple(
            Option(line, composer.draft.labelled(line)[:300]) for line in composer.recall.newest_first()
        )
        self._scene.questions.ask_at_once(Question("pick", "Earlier messages", options), take)
