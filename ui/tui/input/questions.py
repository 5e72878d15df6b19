"""Which question has the keyboard, and which wait for it."""

import time
from collections.abc import Callable
from typing import NamedTuple

from ....protocol.events import Question
from ....protocol.requests import Answer
from .asking import Asking
from .draft import Draft

# A question waits this long after the last key of a draft, so that no key meant for the draft answers it.
TYPING_PAUSE_S = 1.5

Reply = Callable[[Answer], None]


class _Open(NamedTuple):
    asking: Asking
    reply: Reply


class Questions:
    def __init__(self, draft: Draft, keep: Callable[[str], None]) -> None:
        self._draft, self._keep = draft, keep
        self._shown: _Open | None = None
        self._waiting: list[_Open] = []
        self._typed_at = 0.0

    @property
    def shown(self) -> Asking | None:
        return self._shown.asking if self._shown else None

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def is_secret(self) -> bool:
        return self.shown is not None and self.shown.question.kind == "secret"

    def note_typing(self) -> None:
        self._typed_at = time.monotonic()

    def ask(self, question: Question, reply: Reply) -> None:
        self._waiting.append(_Open(Asking(question, self._keep), reply))
        self.show_next()

    def ask_at_once(self, question: Question, reply: Reply) -> None:
        """For one that the person has called up."""
        self._shown = _Open(Asking(question, self._keep), reply)

    def show_next(self) -> None:
        is_typing = self._draft.text and time.monotonic() - self._typed_at < TYPING_PAUSE_S
        if self._waiting and not is_typing and not self._shown:
            self._shown = self._waiting.pop(0)
            if self._draft.text:
                self._shown.asking.come_over_a_draft()

    def close(self, answer: Answer | None) -> None:
        shown, self._shown = self._shown, None
        if shown and answer:
            shown.reply(answer)

    def withdraw(self, number: int | None = None) -> None:
        """Without a number, all of them."""
        self._waiting = [one for one in self._waiting if number not in (None, one.asking.question.id)]
        if self.shown and number in (None, self.shown.question.id):
            self._shown = None
