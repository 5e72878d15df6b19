"""The queue of questions: one has the keyboard, and the others wait."""

import time
from collections.abc import Callable
from typing import NamedTuple

from ....protocol.events import Question
from ....protocol.requests import Answer
from .draft import Draft
from .question_dialog import QuestionDialog

# A question waits this long after the last key of a draft, so that no key meant for the draft answers it.
TYPING_PAUSE_S = 1.5

Reply = Callable[[Answer], None]


class _Shown(NamedTuple):
    dialog: QuestionDialog
    reply: Reply


class Questions:
    def __init__(self, draft: Draft, keep: Callable[[str], None]) -> None:
        self._draft, self._keep = draft, keep
        self._shown: _Shown | None = None
        self._waiting: list[tuple[Question, Reply]] = []
        self._not_before = 0.0

    @property
    def shown(self) -> QuestionDialog | None:
        return self._shown.dialog if self._shown else None

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def is_secret(self) -> bool:
        return self.shown is not None and self.shown.question.kind == "secret"

    def note_typing(self, *, has_sent: bool = False) -> None:
        self._not_before = 0 if has_sent else time.monotonic() + TYPING_PAUSE_S

    def ask(self, question: Question, reply: Reply) -> None:
        self._waiting.append((question, reply))
        self.show_next()

    def ask_at_once(self, question: Question, reply: Reply) -> None:
        """For one that the user has called up."""
        self._shown = _Shown(QuestionDialog(question, self._keep, is_over_draft=False), reply)

    def show_next(self) -> None:
        if self._waiting and not self._shown and time.monotonic() >= self._not_before:
            question, reply = self._waiting.pop(0)
            self._shown = _Shown(
                QuestionDialog(question, self._keep, is_over_draft=bool(self._draft.text)), reply
            )

    def press(self, key: str, character: str | None) -> None:
        if self.shown and (answer := self.shown.press(key, character)):
            self._close(answer)

    def dismiss(self) -> None:
        if self.shown:
            self._close(Answer(self.shown.question.id))

    def withdraw(self, number: int | None = None) -> None:
        """Without a number, all of them."""
        self._waiting = [one for one in self._waiting if number not in (None, one[0].id)]
        if self.shown and number in (None, self.shown.question.id):
            self._shown = None

    def _close(self, answer: Answer) -> None:
        shown, self._shown = self._shown, None
        if shown:
            shown.reply(answer)
