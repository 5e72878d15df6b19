"""A question while it owns the keyboard. It has a line of its own, and only Enter answers."""

from collections.abc import Callable

from rich.segment import Segment

from ....protocol.answers import typed_answer
from ....protocol.events import Option, Question
from ....protocol.requests import Answer
from ....protocol.text import one_line
from ..drawing.palette import Palette
from ..drawing.rows import BOLD, Row, clipped, indented, wrap, wrap_text
from .composer import STEPS
from .draft import Draft
from .field import Field, Panel, framed
from .menu import menu_rows

_HINTS = {
    "approval": "type a letter, then Enter · esc stops the turn",
    "confirm": "type a letter, then Enter",
    "pick": "type to filter · ↑↓ and Enter · esc cancels",
    "ask": "type an answer, or pick one · esc stops the turn",
}


class Asking:
    def __init__(
        self, question: Question, answer: Callable[[Answer], None], keep: Callable[[str], None]
    ) -> None:
        """`keep` gets a line that was no answer, and so was probably meant for the model."""
        self.question, self.draft = question, Draft()
        self.is_answered = False
        self._answer, self._keep = answer, keep
        self._is_list = question.kind in ("pick", "ask")
        self._chosen = next((n for n, one in enumerate(question.options) if one.key == question.default), 0)

    def press(self, key: str, character: str | None) -> None:
        options = self._shown_options()
        is_number = (
            character and character.isascii() and character.isdigit() and 0 < int(character) <= len(options)
        )
        if key == "enter":
            self._enter(options)
        elif key in STEPS and self._is_list and options:
            self._chosen = (self._chosen + STEPS[key]) % len(options)
        elif is_number and self.question.kind == "pick" and not self.draft.text:
            self._chosen = int(character or 1) - 1
        elif self.draft.press(key, character):
            self._chosen = 0

    def give(self, answer: Answer) -> None:
        self.is_answered = True
        self._answer(answer)

    def panel(self, width: int, height: int, palette: Palette) -> Panel:
        question = self.question
        tone = palette.accent if self._is_list else palette.warning
        field = Field(self.draft, width).panel(Segment("› ", tone), _HINTS[question.kind], 2, palette)
        room = max(height - len(field.rows) - 3, 2)
        choices = self._list(width, room - 1, palette) if self._is_list else self._keys(width, palette)
        text = wrap_text(question.title, BOLD + tone, width)
        if question.subject:
            text += indented(wrap_text(one_line(question.subject), palette.code, width - 2), Segment("  "))
        if question.kind == "approval":  # Other bodies can be long, and are in the transcript.
            text += indented(wrap_text(question.body, palette.dim, width - 2), Segment("  "))
        if len(text) > (lines := max(room - len(choices), 2)):
            text[lines - 1 :] = [
                Row(clipped([Segment("  … all of it is above · PgUp", palette.warning)], width))
            ]
        return framed([Row([Segment("─" * width, tone)]), *text, *choices], field, width, palette.rule)

    def _enter(self, options: list[Option]) -> None:
        question, line = self.question, self.draft.whole
        if options and (question.kind == "pick" or (question.kind == "ask" and not line.strip())):
            self.give(Answer(question.id, options[self._chosen].key))
        elif question.kind == "pick":
            return  # Only a row that is shown can be picked.
        elif answer := typed_answer(question, line):
            self.give(answer)
        else:
            self.draft.set("")
            if len(line.split()) > 1:
                self._keep(line)

    def _shown_options(self) -> list[Option]:
        words = self.draft.text.lower().split() if self.question.kind == "pick" else []
        options = [
            o for o in self.question.options if all(w in f"{o.label} {o.detail}".lower() for w in words)
        ]
        return sorted(options, key=lambda option: not all(word in option.label.lower() for word in words))

    def _list(self, width: int, height: int, palette: Palette) -> list[Row]:
        options, chosen = self._shown_options(), self._chosen
        if self.question.kind == "ask" and (answer := typed_answer(self.question, self.draft.text)):
            chosen = next((n for n, option in enumerate(options) if option.key == answer.key), None)
        items = [(f"{number}  {option.label}", option.detail) for number, option in enumerate(options, 1)]
        return menu_rows(items, chosen, width, max(height, 1), palette)

    def _keys(self, width: int, palette: Palette) -> list[Row]:
        rows: list[Row] = []
        for option in self.question.options:
            detail = option.detail or ("Enter alone" if option.key == self.question.default else "")
            spans = [Segment(option.label), Segment(f" · {detail}" * bool(detail), palette.dim)]
            rows += indented(wrap(spans, width - 5)[:2], Segment(f"  {option.key}  ", BOLD + palette.accent))
        return rows
