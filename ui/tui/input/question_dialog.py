"""The dialog of a question or permission prompt. It has an input line of its own, and only Enter answers.

Over a draft, the user may not have seen it, and be typing on. So it then takes Enter twice in a row.
"""

from collections.abc import Callable

from rich.segment import Segment
from rich.style import Style

from ....protocol.answers import REFUSAL, default_hint, is_command_at, typed_answer, without_default
from ....protocol.events import Question
from ....protocol.requests import Answer
from ....protocol.text import one_line
from ..render.palette import Palette
from ..render.rows import BOLD, Row, clipped, indented, wrap_text
from .choices import Choices
from .composer import STEPS
from .draft import Draft
from .field import Field, Panel, framed, stacked
from .lettered_choices import LetteredChoices

_CRAMPED_TEXT_ROWS = 3
_MAX_SLIP_CHARS = 5  # A mistyped answer, such as "yess".
_HINTS = {
    "approval": "↑↓ or a letter, then Enter",
    "confirm": "↑↓ or a letter, then Enter",
    "pick": "type to filter · ↑↓ and Enter",
    "ask": "type an answer, or pick one",
    "line": "type an answer",
    "secret": "type or paste it, unseen",
}


class QuestionDialog:
    def __init__(self, question: Question, keep: Callable[[str], None], *, is_over_draft: bool) -> None:
        """`keep` gets a line that was no answer, and so was probably meant for the model."""
        self.question, self.draft = without_default(question) if is_over_draft else question, Draft()
        self._keep, self._is_over_draft = keep, is_over_draft
        is_expected = not (is_over_draft or question.call_id)
        self._choices = (
            Choices(self.question, starts_on_a_row=is_expected) if question.kind in ("pick", "ask") else None
        )
        self._lettered = LetteredChoices(self.question) if question.kind in ("approval", "confirm") else None
        self.awaits_second_enter = False
        self.draft.set(question.prefill)

    def press(self, key: str, character: str | None) -> Answer | None:
        choices, is_sure = self._choices, self.awaits_second_enter or not self._is_over_draft
        self.awaits_second_enter = False
        if key == "enter":
            if (answer := self._enter()) and is_sure:
                return answer
            self.awaits_second_enter = answer is not None
        elif choices and key in STEPS:
            choices.step(STEPS[key])
        elif self._lettered and key in STEPS:
            self._step(self._lettered, STEPS[key])
        elif key != "tab" and not (choices and not self.draft.text and choices.jump(character or "")):
            before = self.draft.text
            self.draft.press(key, character)
            if choices and self.draft.text != before:
                choices.follow(self.draft.whole)
            self._leave_the_row()
        return None

    def paste(self, text: str) -> None:
        self.awaits_second_enter = False
        is_one_line = self.question.kind in ("line", "secret", "pick")
        self.draft.paste(" ".join(text.splitlines()) if is_one_line else text)
        if self._choices:
            self._choices.follow(self.draft.whole)
        self._leave_the_row()

    def _step(self, lettered: LetteredChoices, step: int) -> None:
        line = self.draft.whole
        answer = typed_answer(self.question, line)
        if not (answer and answer.text):  # An arrow key must not wipe out a reason.
            lettered.step(step, line)
            self._put_aside("" if answer else line)

    def _leave_the_row(self) -> None:
        """What is typed counts in place of the arrow keys. On an approval's "no", it is the reason."""
        if self._lettered and self.draft.text:
            if self.question.kind == "approval" and self._lettered.stepped_to == REFUSAL:
                self.draft.set(f"{REFUSAL} {self.draft.text}")
            self._lettered.stepped_to = None

    def _put_aside(self, line: str) -> None:
        self.draft.set("")
        is_a_slip = len(line) <= _MAX_SLIP_CHARS and len(line.split()) < 2 and not line.startswith("/")
        if line.strip() and (self._is_over_draft or not is_a_slip):
            self._keep(line)

    def panel(
        self, width: int, height: int, palette: Palette, *, is_cramped: bool, escape: str = ""
    ) -> Panel:
        """A cramped one does without a frame, to leave the rows to what is asked about.

        `escape` says what Esc does, if not the usual.
        """
        question = self.question
        tone = palette.warning if question.kind in ("approval", "confirm") else palette.accent
        draft = self.draft.as_dots() if question.kind == "secret" else self.draft
        field = Field(draft, width).panel(
            Segment("› ", tone), self._hint(escape), max(height // 2, 2) if question.prefill else 2, palette
        )
        room = max(height - len(field.rows) - (1 if is_cramped else 3), 2)
        if self._choices:
            choices = self._choices.rows(width, room - 2, palette)
        elif self._lettered:
            choices = self._lettered.rows(self.draft.whole, width, palette, is_cramped=is_cramped)
        else:
            choices = []
        text = self._text(tone, width, max(room - len(choices), 2), palette, is_cramped)
        above = [Row([Segment("─" * width, tone)]), *text, *choices]
        return stacked(above, field) if is_cramped else framed(above, field, width, palette.rule)

    def _text(self, tone: Style, width: int, height: int, palette: Palette, is_cramped: bool) -> list[Row]:
        """The reason is the last to give way, as it alone is not in the transcript too."""
        question, margin = self.question, Segment("  ")
        text = wrap_text(question.title, BOLD + tone, width)
        if question.subject:
            text += indented(wrap_text(one_line(question.subject), palette.code, width - 2), margin)
        has_reason = question.kind == "approval" and question.body  # Other bodies are in the transcript.
        is_news = question.body != f"It changes {question.subject}."
        reason = wrap_text(question.body, palette.dim, width - 2) if has_reason and is_news else []
        if len(text) + len(reason) > height:
            if len(reason) > (kept := max(height - 3, 1)):
                rest = " ".join(row.text for row in reason[kept - 1 :])
                reason[kept - 1 :] = [Row(clipped([Segment(rest, palette.dim)], width - 2))]
            kept = max(height - len(reason), 2)
            if len(text) > kept:
                # The transcript needs some rows to scroll in.
                text[min(kept, _CRAMPED_TEXT_ROWS) - 1 if is_cramped else kept - 1 :] = [
                    Row(clipped([Segment("  … all of it is above · PgUp", palette.warning)], width))
                ]
        return text + indented(reason, margin)

    def _enter(self) -> Answer | None:
        question, line = self.question, self.draft.whole
        if self._choices and is_command_at(question, line):
            self.draft.set("")
            self._choices.follow("")
            self._keep(line)
            return None
        if self._choices and (self._choices.answer or question.kind == "pick"):
            return self._choices.answer  # Only a row that is shown can be picked.
        stepped_to = self._lettered and self._lettered.stepped_to
        if not (answer := typed_answer(question, stepped_to or line)):
            self._put_aside(line)
        return answer

    def _hint(self, escape: str) -> str:
        question = self.question
        hint = _HINTS["line" if question.kind == "ask" and not question.options else question.kind]
        if question.kind in ("line", "secret", "ask") and (default := default_hint(question)):
            hint = f"Enter for {default} · or type"
        escape = escape or ("stops the turn" if question.call_id else "cancels")
        return hint if question.kind == "confirm" else f"{hint} · esc {escape}"
