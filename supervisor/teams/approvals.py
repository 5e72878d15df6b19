"""Teammates' permission prompts. They wait for the main agent's, and can all be denied at once."""

from collections.abc import Callable

import trio

from ...protocol.events import Question
from ...protocol.requests import Answer
from ..frontend import QuestionQueue


class TeamQuestions(QuestionQueue):
    def __init__(self, main: QuestionQueue) -> None:
        super().__init__(main.emit)
        self._main, self._queue = main, trio.StrictFIFOLock()
        self.waiting: dict[trio.CancelScope, Question] = {}
        self.is_closed = False

    async def ask(self, question: Question, by_now: Callable[[], Answer | None] = lambda: None) -> Answer:
        if self.is_closed:
            return Answer(0)
        with trio.CancelScope() as scope:
            self.waiting[scope] = question
            try:
                async with self._queue:
                    return await self._main.ask_last(question, by_now)
            finally:
                del self.waiting[scope]
        return Answer(0)

    def deny_all(self) -> None:
        for scope in self.waiting:
            scope.cancel()
