"""Subagents in the transcript: one live line while each works, and one block when it has ended."""

import time
from collections.abc import Collection, Sequence

from rich.segment import Segment

from ....protocol import events
from ....protocol.text import counted, dollars, headline
from ....protocol.tool_labels import tool_label
from ...labels import duration
from ..render.palette import Palette, Role
from ..render.rows import BOLD, Row, clipped, indented, spread_near, wrap_text
from .blocks import MARGIN, Block, RenderOptions, ReplyBlock, folded_away
from .calls import CallBlock, spinner_frame

_SUMMARY_ROWS = 6
_MARKS: dict[str, tuple[str, Role]] = {
    "done": ("✓", "good"),
    "failed": ("✗", "bad"),
    "stopped": ("■", "warning"),
}


class SubagentProgress:
    def __init__(self, started: events.HelperStarted) -> None:
        self._started, self.doing = started, "waiting for its turn"
        self._steps, self._began = 0, 0.0
        self.is_asking, self.is_teammate = False, started.is_teammate
        self.call_id = started.call_id  # While that call waits for it.

    def follow(self, event: events.Relayable) -> None:
        self._began = self._began or time.monotonic()
        match event:
            case events.ModelAsked():
                self._steps, self.doing = self._steps + 1, "thinking"
            case events.CallStarted(name=name, subject=subject):
                self.doing = f"{tool_label(name)} {headline(subject)}"
            case events.Activity(text=text):
                self.doing = text
            case events.Retrying():
                self.doing = "retrying"
            case events.Said():
                self.doing = "starting"

    def row(self, width: int, palette: Palette) -> Row:
        mark = "?" if self.is_asking else spinner_frame() if self._began else "·"
        left = [
            Segment(f"{mark} ", palette.warning if self.is_asking else palette.accent),
            Segment(self._started.name, BOLD),
            Segment(f" {headline(self._started.task, max(width // 3, 12))}"),
            Segment(f" · {'needs approval' if self.is_asking else self.doing}", palette.dim),
        ]
        facts = f"step {self._steps}  {duration(time.monotonic() - self._began)}" if self._steps else ""
        return Row(spread_near(left, [Segment(facts, palette.dim)], width))


def live_rows(
    subagents: Collection[SubagentProgress], width: int, height: int, palette: Palette
) -> list[Row]:
    shown = (
        sorted(subagents, key=lambda one: not one.is_asking) if len(subagents) > height else list(subagents)
    )
    rows = [one.row(width, palette) for one in shown[:height]]
    if len(subagents) > height > 0:
        more = f"  … {counted(len(subagents) - height + 1, 'more subagent')} · /helpers"
        rows[-1] = Row(clipped([Segment(more, palette.dim)], width))
    return rows


class SubagentBlock(Block):
    """Unfolded, it shows all that the subagent did."""

    can_fold = True

    def __init__(self, report: events.HelperEnded, transcript: Sequence[Block]) -> None:
        super().__init__()
        self._report, self._transcript = report, transcript

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        report, palette, inner = self._report, options.palette, _inner(options)
        is_told = is_unfolded and self._transcript and report.status == "done"
        summary = [] if is_told else self._summary(inner)
        if not is_unfolded and len(summary) > _SUMMARY_ROWS:
            summary[_SUMMARY_ROWS - 1 :] = [folded_away(len(summary) - _SUMMARY_ROWS + 1, options)]
        body = [*(_rows_of(self._transcript, inner) if is_unfolded else self._changes(inner)), *summary]
        if is_unfolded and not self._transcript and report.steps:
            body += wrap_text(f"/helpers {report.name} shows its transcript.", palette.dim, inner.width)
        branch = wrap_text(report.whereabouts, palette.accent, options.width - 2) if report.branch else []
        return [self._heading(options), *_set_off(body, palette), *indented(branch, MARGIN)]

    def _heading(self, options: RenderOptions) -> Row:
        report, palette = self._report, options.palette
        mark, role = _MARKS[report.status]
        left = [Segment(f"{mark} ", palette.of(role)), Segment(report.name, BOLD), Segment(f" {report.task}")]
        facts = [counted(report.steps, "step")] if report.steps else []
        facts += [duration(report.seconds)]
        facts += [dollars(report.cost_usd)] if report.cost_usd else []
        return Row(spread_near(left, [Segment("  ".join(facts), palette.dim)], options.width), gutter=2)

    def _changes(self, options: RenderOptions) -> list[Row]:
        """What it did to the user's own files must not hide behind a fold."""
        blocks = () if self._report.branch or self._report.status != "done" else self._transcript
        calls = [one for one in blocks if isinstance(one, CallBlock) and one.may_have_changed_files]
        rows = [call.rows(options)[0] for call in calls[-_SUMMARY_ROWS:]]
        return ([folded_away(None, options)] if len(calls) > _SUMMARY_ROWS else []) + rows

    def _summary(self, options: RenderOptions) -> list[Row]:
        if self._report.status != "done":
            return wrap_text(self._report.summary, options.palette.dim, options.width)
        (answer := ReplyBlock()).finish(self._report.summary)
        return list(answer.rows(options))


class ExcerptBlock(Block):
    def __init__(self, title: str, transcript: Sequence[Block]) -> None:
        super().__init__()
        self._title, self._transcript = title, transcript

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        title = indented(wrap_text(self._title, BOLD, options.width - 2), MARGIN)
        return [*title, *_set_off(_rows_of(self._transcript, _inner(options)), options.palette)]


def _inner(options: RenderOptions) -> RenderOptions:
    return options._replace(width=max(options.width - 4, 8))


def _rows_of(blocks: Sequence[Block], options: RenderOptions) -> list[Row]:
    return [row._replace(fill=None) for block in blocks for row in block.rows(options)]


def _set_off(rows: list[Row], palette: Palette) -> list[Row]:
    return indented(rows, edge := Segment("  │ ", palette.rule), edge)
