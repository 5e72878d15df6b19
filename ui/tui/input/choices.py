"""The options of a question as a list, filtered by what is typed."""

from ....protocol.answers import default_option, matching_options, named_option
from ....protocol.events import Option, Question
from ....protocol.requests import Answer
from ..render.palette import Palette
from ..render.rows import Row, wrap_text
from .menu import menu_rows, numbered_rows

_MAX_SHORT = 12  # A longer list is searched, so its rows have no numbers and a digit is part of a name.
_MAX_ROWS = 14
_AS_TYPED = "as typed"


class Choices:
    def __init__(self, question: Question, *, starts_on_a_row: bool) -> None:
        self._question, self._starts_on_a_row = question, starts_on_a_row
        self._is_short = len(question.options) <= _MAX_SHORT
        self._shown: list[Option] = []
        self._typed: Option | None = None  # A last row, for an answer that is only a part of other names.
        self._chosen: int | None = None
        self.follow("")

    def follow(self, line: str) -> None:
        question, line = self._question, line.strip()
        self._shown, self._typed = list(question.options), None
        if not line:
            takes_first = self._starts_on_a_row and not (question.kind == "ask" and question.default)
            chosen = default_option(question) or (next(iter(self._shown), None) if takes_first else None)
        elif question.kind == "ask" and self._is_short:
            chosen = named_option(question, line)
        else:
            named = named_option(question, line, by_number=False)
            self._typed = Option(line, line, _AS_TYPED) if question.kind == "ask" and not named else None
            self._shown = list(filter(None, dict.fromkeys([named, *matching_options(question, line)])))
            self._shown += [self._typed] if self._typed else []
            chosen = next(iter(self._shown), None)
        self._chosen = self._shown.index(chosen) if chosen else None

    def step(self, step: int) -> None:
        if self._shown:
            self._chosen = (min(step, 0) if self._chosen is None else self._chosen + step) % len(self._shown)

    def jump(self, digit: str) -> bool:
        """False if no row has that number."""
        numbers = [str(number) for number in range(1, len(self._shown) + 1)]
        if is_row := self._is_short and self._question.kind == "pick" and digit in numbers:
            self._chosen = numbers.index(digit)
        return is_row

    @property
    def answer(self) -> Answer | None:
        if self._chosen is None:
            return None
        option, number = self._shown[self._chosen], self._question.id
        return Answer(number, text=option.key) if option is self._typed else Answer(number, option.key)

    def rows(self, width: int, height: int, palette: Palette) -> list[Row]:
        height = max(min(height, _MAX_ROWS), 1)
        if self._is_short and self._shown:
            whole = numbered_rows(
                [(one.label, one.detail) for one in self._shown], self._chosen, width, palette
            )
            if len(whole) <= height:
                return whole
        items = [
            (
                (f"{number:>{len(str(len(self._shown)))}}  " if self._is_short else "") + option.label,
                option.detail,
            )
            for number, option in enumerate(self._shown, 1)
        ]
        if not items:
            return wrap_text("  nothing matches", palette.dim, width) if self._question.options else []
        if len(items) <= height or height < 3:
            return menu_rows(items, self._chosen, width, height, palette)
        place = f"  {'' if self._chosen is None else f'{self._chosen + 1:,} of '}{len(items):,} · ↑↓ scrolls"
        return menu_rows(items, self._chosen, width, height - 1, palette) + wrap_text(
            place, palette.dim, width
        )
