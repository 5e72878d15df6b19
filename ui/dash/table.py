"""The list of sessions as rows: one for each on a wide screen, and two on a narrow one."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rich.segment import Segment

from ...protocol.live import LiveStatus
from ...protocol.text import counted, dollars, headline
from ..tui.render.palette import Palette, Role
from ..tui.render.rows import BOLD, Row, Spans, cells_of, clipped, spread
from .listed import ASKING, DONE, FAILED, WORKING, Listed

_WIDE = 140
_GAP = Segment("  ")
_CHECKS: dict[str, tuple[str, Role]] = {
    "passed": ("✓ checks", "good"),
    "failed": ("✗ checks", "bad"),
    "failed_before": ("✗ checks", "bad"),
    "not_run": ("! not run", "warning"),
}


class _Cells(NamedTuple):
    state: Spans
    name: Spans
    project: Spans
    branch: Spans
    activity: Spans
    ports: Spans
    lines: Spans
    check: Spans
    cost: Spans


class Table:
    """The columns are as wide as all sessions need, so they stay put when the list scrolls."""

    def __init__(self, sessions: Sequence[Listed], width: int, palette: Palette) -> None:
        self._width, self._palette = width, palette
        self._is_wide = width >= _WIDE
        self._cells = [_cells_of(one, palette) for one in sessions]
        self._headings = _Cells(*([Segment(name.upper(), palette.dim)] for name in _Cells._fields))
        measured = [*self._cells, *[self._headings] * self._is_wide]
        self._widths = [max(map(cells_of, column)) for column in zip(*measured, strict=True)]
        self.rows_each = 1 if self._is_wide else 2

    @property
    def heading(self) -> list[Row]:
        return [Row([_GAP, *self._side_by_side(self._headings)])] if self._is_wide and self._cells else []

    def rows(self, index: int, *, is_chosen: bool) -> list[Row]:
        cells, palette = self._cells[index], self._palette
        lines = [self._side_by_side(cells)] if self._is_wide else self._stacked(cells)
        mark = Segment("▌ " if is_chosen else "  ", palette.accent)
        return [Row([mark, *line], fill=palette.raised if is_chosen else None) for line in lines]

    def _side_by_side(self, cells: _Cells) -> Spans:
        state, name, project, branch, _, ports, *facts = self._widths
        room = self._width - 2 * len(cells) - state - sum(facts)
        project, branch, ports = min(project, room // 8), min(branch, room // 4), min(ports, room // 6)
        room -= project + branch + ports
        name = min(name, room // 2)
        widths = [state, name, project, branch, room - name, ports, *facts]
        return _joined([_padded(cell, width) for cell, width in zip(cells, widths, strict=True)])

    def _stacked(self, cells: _Cells) -> list[Spans]:
        width = self._width - 2
        facts = [_padded(*pair) for pair in zip(cells[-3:], self._widths[-3:], strict=True)]
        state = _padded(cells.state, self._widths[0])
        project, branch = min(self._widths[2], width // 6), min(self._widths[3], width * 3 // 10)
        place = [_padded(cells.project, project), _padded(cells.branch, branch)]
        return [
            spread([*state, _GAP, *cells.name], _joined(facts), width),
            spread([_GAP, *cells.activity], _joined([cells.ports, *place]), width),
        ]


def summary(sessions: Sequence[Listed], palette: Palette) -> list[Segment]:
    counts = Counter(one.standing for one in sessions)
    parts = [
        Segment(f"{counts[one]} {'waiting' if one is ASKING else one.word}", palette.of(one.role))
        for one in (ASKING, FAILED, DONE, WORKING)
        if counts[one]
    ]
    if cost := sum(one.status.cost_usd or 0 for one in sessions if one.status):
        parts.append(Segment(dollars(cost), palette.dim))
    first = Segment(counted(len(sessions), "session"), palette.dim)
    return [first, *(span for part in parts for span in (Segment(" · ", palette.dim), part))]


def _cells_of(listed: Listed, palette: Palette) -> _Cells:
    standing, status = listed.standing, listed.status
    tone = palette.of(standing.role)
    news = headline(listed.news, 300)
    return _Cells(
        [Segment(f"{standing.mark} {standing.word}", tone)],
        clipped([Segment(listed.name, BOLD)], 60),
        clipped([Segment(listed.project, palette.dim)], 30),
        clipped([Segment(status.branch, palette.dim)], 50) if status and status.branch else [],
        [Segment(news, tone if standing.rank <= FAILED.rank else palette.dim)],
        *(_facts(status, palette) if status else ([], [], [], [])),
    )


def _facts(status: LiveStatus, palette: Palette) -> tuple[Spans, Spans, Spans, Spans]:
    """A port is the one that the user can open, after the command's own if that is another."""
    ports = " ".join(f":{port}" + f"→{outer}" * (outer != port) for port, outer in status.ports)
    added, removed = status.changed_lines or (0, 0)
    lines = [Segment(f"+{added:,}", palette.good), Segment(f" -{removed:,}", palette.bad)]
    check, role = _CHECKS[status.check.status] if status.check else ("", "dim")
    return (
        [Segment(ports, palette.code)],
        lines if added or removed else [],
        [Segment(check, palette.of(role))],
        [Segment(dollars(status.cost_usd) if status.cost_usd else "", palette.dim)],
    )


def _padded(spans: Spans, width: int) -> Spans:
    kept = clipped(spans, width) if width else []
    return [*kept, Segment(" " * (width - cells_of(kept)))]


def _joined(cells: Sequence[Spans]) -> Spans:
    return list(itertools.chain.from_iterable((_GAP, *cell) for cell in cells if cells_of(cell)))[1:]
