"""A question as plain lines, answered by a typed line."""

from collections.abc import Awaitable, Callable

from ...protocol.answers import typed_answer
from ...protocol.events import Option, Question
from ...protocol.requests import Answer
from ...protocol.text import one_line, printable
from .keyboard import Keyboard
from .lines import Line, diff_lines

Show = Callable[[list[Line], str], Awaitable[None]]  # Lines, then a prompt that stays on its line.


async def ask_by_line(question: Question, keyboard: Keyboard, show: Show) -> Answer | None:
    """None if the input ends instead."""
    keyboard.forget_typed()
    lines = question_lines(question)
    prompt = question_prompt(question)
    while True:
        await show(lines, prompt)
        if (line := await keyboard.read_line()) is None:
            return None
        if answer := typed_answer(question, line):
            return answer
        lines = []


def question_prompt(question: Question) -> str:
    if question.kind in ("pick", "ask"):
        return "Number, or Enter for none: " if question.kind == "pick" else "Answer: "
    keys = (
        option.key.upper() if option.key == question.default else option.key for option in question.options
    )
    return f"[{'/'.join(keys)}] "


def question_lines(question: Question) -> list[Line]:
    return [
        *(line for diff in question.diffs for line in diff_lines(diff)),
        Line(one_line(question.title), "bold"),
        *([Line(f"  {one_line(question.subject)}")] if question.subject else []),
        *(Line(f"  {row}", "yellow") for row in printable(question.body).splitlines()),
        *(Line(one_line(f"  {key}  {_described(option)}"), "dim") for key, option in _keyed(question)),
    ]


def _keyed(question: Question) -> list[tuple[str, Option]]:
    is_numbered = question.kind in ("pick", "ask")
    return [(str(number) if is_numbered else one.key, one) for number, one in enumerate(question.options, 1)]


def _described(option: Option) -> str:
    return f"{option.label}: {option.detail}" if option.detail else option.label
