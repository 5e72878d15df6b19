"""The input line below a diff, for a comment, a search or a file's name."""

from collections.abc import Callable

from rich.segment import Segment

from ..input.choices import Choices
from ..input.composer import STEPS
from ..input.draft import Draft
from ..input.field import Field, Panel, stacked
from ..render.palette import Palette
from ..render.rows import Row

_NEW_LINE = ("shift+enter", "alt+enter", "ctrl+j")


class Entry:
    def __init__(
        self,
        label: str,
        hint: str,
        take: Callable[[str], None],
        text: str = "",
        choices: Choices | None = None,
    ) -> None:
        """`take` gets the text, or with choices the key of the one that is picked."""
        self._label, self._hint, self.take, self._choices = label, hint, take, choices
        self.draft = Draft()
        self.draft.set(text)

    @property
    def result(self) -> str:
        if not self._choices:
            return self.draft.whole
        return (answer.key or "") if (answer := self._choices.answer) else ""

    def press(self, key: str, character: str | None) -> None:
        before = self.draft.text
        if self._choices and key in STEPS:
            self._choices.step(STEPS[key])
        elif key in _NEW_LINE:
            self.draft.insert("\n")
        else:
            self.draft.press(key, character)
        if self._choices and self.draft.text != before:
            self._choices.follow(self.draft.whole)

    def paste(self, text: str) -> None:
        self.draft.paste(text)
        if self._choices:
            self._choices.follow(self.draft.whole)

    def panel(self, width: int, height: int, palette: Palette) -> Panel:
        mark = Segment(f"{self._label} ", palette.accent)
        field = Field(self.draft, width - len(self._label) + 1).panel(mark, self._hint, height // 2, palette)
        choices = self._choices.rows(width, height - 2, palette) if self._choices else []
        return stacked([Row([Segment("─" * width, palette.rule)]), *choices], field)
