"""The options of an approval or a confirmation as a list. A letter or an arrow key moves to one."""

from rich.segment import Segment

from ....protocol.answers import typed_answer
from ....protocol.events import Option, Question
from ...labels import option_detail
from ..render.palette import Palette
from ..render.rows import BOLD, Row, cells_of, clipped, indented, wrap

_RULE_ROWS = 3


class LetteredChoices:
    """An approval has no default, so no row is chosen at first, and Enter alone answers nothing."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self.stepped_to: str | None = None  # The key of the row that the arrow keys have reached.

    def chosen(self, line: str) -> str | None:
        answer = typed_answer(self._question, line or self.stepped_to or "")
        return answer.key if answer else None

    def step(self, step: int, line: str) -> None:
        keys, chosen = [option.key for option in self._question.options], self.chosen(line)
        self.stepped_to = keys[(keys.index(chosen) + step if chosen in keys else min(step, 0)) % len(keys)]

    def rows(self, line: str, width: int, palette: Palette, *, is_cramped: bool) -> list[Row]:
        chosen, rows = self.chosen(line), list[Row]()
        column = 0 if is_cramped else max((len(one.label) for one in self._question.options), default=0)
        for option in self._question.options:
            own = self._option_rows(option, option.key == chosen, min(column, width // 2), width, palette)
            beside = [*rows[-1].spans, Segment(" "), *own[0].spans] if rows and is_cramped else []
            if beside and len(own) == 1 and cells_of(beside) <= width:
                rows[-1] = Row(beside)
            else:
                rows += _shortened(own, 2 if is_cramped else _RULE_ROWS, width, palette)
        return rows

    def _option_rows(
        self, option: Option, is_chosen: bool, column: int, width: int, palette: Palette
    ) -> list[Row]:
        detail, accent = option_detail(self._question, option), BOLD + palette.accent
        label = Segment(option.label.ljust(column if detail else 0), accent if is_chosen else None)
        spans = [label, Segment(f"{'  ' if column else ' · '}{detail}" if detail else "", palette.dim)]
        rows = wrap(spans, width - 5)
        if len(rows) > 1 and detail and len(label.text) == column:
            beside = wrap([Segment(detail, palette.dim)], width - column - 7)
            if len(beside) <= _RULE_ROWS:  # A longer rule needs the whole width.
                rows = indented(beside, Segment(f"{label.text}  ", label.style))
        return indented(rows, Segment(f"{'▸' if is_chosen else ' '} {option.key}  ", accent))


def _shortened(rows: list[Row], most: int, width: int, palette: Palette) -> list[Row]:
    """The start of a rule must not pass for all of it."""
    if len(rows) <= most:
        return rows
    mark = Segment(" … and more", palette.warning)
    return [*rows[: most - 1], Row([*clipped(rows[most - 1].spans, width - mark.cell_length), mark])]
