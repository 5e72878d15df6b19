"""A question as plain lines, answered by a typed line."""

from collections.abc import Awaitable, Callable, Sequence

from ...protocol.answers import default_hint, matching_options, typed_answer
from ...protocol.events import Option, Question
from ...protocol.requests import Answer
from ...protocol.text import one_line, printable
from ..labels import option_detail
from .keyboard import Keyboard
from .lines import Line, diff_lines

Show = Callable[[list[Line], str], Awaitable[None]]  # Lines, then a prompt that stays on its line.

_MAX_OPTIONS = 40


async def ask_by_line(question: Question, keyboard: Keyboard, show: Show) -> Answer | None:
    """None if the input ends instead."""
    lines = question_lines(question)
    with keyboard.listening():
        keyboard.forget_typed(next_is_secret=question.kind == "secret")
        while True:
            await show(lines, question_prompt(question))
            line = await keyboard.read_line()
            if not keyboard.echoes:
                await show([Line("")], "")
            if line is None:
                return None
            if answer := typed_answer(question, line):
                return answer
            lines = near_misses(question, line)


def question_prompt(question: Question) -> str:
    default = one_line(default_hint(question))
    enter = f", or Enter for {default}" if default else ""
    match question.kind:
        case "pick":
            return f"Number or name{enter or ', or Enter for none'}: "
        case "ask" | "line":
            return f"Answer{enter}: "
        case "secret":
            return f"Type or paste it (not shown){enter}: "
        case "approval" | "confirm":
            keys = (one.key.upper() if one.key == question.default else one.key for one in question.options)
            return f"[{'/'.join(keys)}] "


def question_lines(question: Question) -> list[Line]:
    return [
        *(line for diff in question.diffs for line in diff_lines(diff)),
        Line(one_line(question.title), "bold"),
        *([Line(f"  {one_line(question.subject)}")] if question.subject else []),
        *(Line(f"  {row}", "yellow") for row in printable(question.body).splitlines()),
        *_option_lines(question, question.options),
    ]


def near_misses(question: Question, line: str) -> list[Line]:
    """For a line that was no answer. This is how a long list is searched."""
    if question.kind != "pick":
        return []
    return _option_lines(question, matching_options(question, line)) or [
        Line("Nothing has that name.", "dim")
    ]


def _option_lines(question: Question, options: Sequence[Option]) -> list[Line]:
    is_numbered = question.kind in ("pick", "ask")
    keys = {one: number if is_numbered else one.key for number, one in enumerate(question.options, 1)}
    texts = [f"{keys[option]}  {_described(question, option)}" for option in options[:_MAX_OPTIONS]]
    if len(options) > _MAX_OPTIONS:
        search = ", or a part of one to search" if question.kind == "pick" else ""
        texts.append(f"… and {len(options) - _MAX_OPTIONS:,} more. You can type any name{search}.")
    return [Line(one_line(f"  {text}"), "dim") for text in texts]


def _described(question: Question, option: Option) -> str:
    return " · ".join(filter(None, [option.label, option_detail(question, option)]))
