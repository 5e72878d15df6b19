"""Blocks for what a turn or a command delivers: a plan, a finding, or the line that ends a turn."""

from rich.segment import Segment

from ....protocol import events
from ...turn_summary import turn_summary
from ..render.links import file_link
from ..render.palette import Role
from ..render.rows import BOLD, PLAIN, Row, indented, wrap
from .blocks import MARGIN, Block, RenderOptions, marked_up

_SEVERITIES: dict[events.Severity, tuple[str, Role]] = {
    "blocking": ("✗", "bad"),
    "warning": ("!", "warning"),
    "note": ("·", "accent"),
}


class PlanBlock(Block):
    def __init__(self, plan: events.Plan) -> None:
        super().__init__()
        self._steps = plan.steps

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        digits, rows = len(str(len(self._steps))), [Row([Segment("Plan", BOLD)])]
        for number, step in enumerate(self._steps, 1):
            mark = Segment(f"{number:>{digits}}. ", options.palette.accent)
            spans = marked_up(step, PLAIN, options.palette)
            rows += indented(wrap(spans, options.width - digits - 4), mark)
        return indented(rows, MARGIN)


class FindingBlock(Block):
    def __init__(self, finding: events.Finding) -> None:
        super().__init__()
        self._finding = finding

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        finding, width = self._finding, options.width - 2
        mark, role = _SEVERITIES[finding.severity]
        tone = options.palette.of(role)
        place = Segment(f"{finding.path}:{finding.line}", file_link(finding.path, options.folder))
        heading = wrap([Segment(f"{finding.severity} ", BOLD + tone), place], width)
        message = wrap(marked_up(finding.message, PLAIN, options.palette), width)
        return indented([*heading, *message], Segment(f"{mark} ", tone))


class TurnEndBlock(Block):
    def __init__(self, end: events.TurnEnded) -> None:
        super().__init__()
        self._end = end

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        palette = options.palette
        phrases = (Segment(text, palette.of(tone)) for text, tone in turn_summary(self._end))
        return wrap(
            [span for one in phrases for span in (Segment(" · ", palette.dim), one)][1:], options.width
        )
