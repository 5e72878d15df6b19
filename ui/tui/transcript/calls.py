"""A tool call's block: one line, its diffs, and its output while it runs, has failed or is unfolded."""

import itertools
import re
import time
from typing import Literal

from rich.segment import Segment

from ....protocol.events import CallDenied, CallFinished, CallStarted, Diff
from ....protocol.text import counted
from ...labels import COMMAND_TOOLS, SIDES, SPINNER
from ..render.links import file_link
from ..render.palette import Role
from ..render.rows import BOLD, Row, clipped, indented, spread, wrap, wrap_text
from .blocks import MARGIN, Block, RenderOptions, folded_away

State = Literal["running", "asking", "done", "detached", "failed", "denied"]

_TAIL_ROWS = 5
_DIFF_ROWS = 40
_MARKS: dict[State, tuple[str, Role]] = {
    "asking": ("?", "warning"),
    "done": ("✓", "good"),
    "detached": ("→", "accent"),
    "failed": ("✗", "bad"),
    "denied": ("⊘", "warning"),
}
_ALWAYS_UNFOLDED = ("shell", "question")
_HARMLESS = re.compile(r"\x1b\[(?:[\d;]*[mK]|\?25[hl])")  # Any other sequence is shown for what it is.


def spinner_frame() -> str:
    return SPINNER[int(time.monotonic() * 10) % len(SPINNER)]


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    return f"{int(seconds // 60)}m {int(seconds % 60):02}s"


class CallBlock(Block):
    is_compact = can_fold = True

    def __init__(self, started: CallStarted) -> None:
        super().__init__()
        self.started = started
        self.state: State = "running"
        self._output, self._seconds, self._began = "", 0.0, time.monotonic()
        self._diffs: list[Diff] = []
        self._job: str | None = None

    @property
    def is_command(self) -> bool:
        return self.started.name in COMMAND_TOOLS

    @property
    def may_have_changed_files(self) -> bool:
        return self.is_command or bool(self._diffs)

    def ask(self, previews: tuple[Diff, ...]) -> None:
        self.state, self._diffs = "asking", list(previews)
        self.changed()

    def resume(self) -> None:
        self.state, self._diffs, self._began = "running", [], time.monotonic()
        self.changed()

    def add_diff(self, diff: Diff) -> None:
        self._diffs.append(diff)
        self.changed()

    def show_tail(self, tail: str) -> None:
        self._output = tail
        self.changed()

    def end(self, event: CallFinished | CallDenied) -> None:
        if isinstance(event, CallDenied):
            self.state, self._output = "denied", event.reason
        else:
            self.state = "failed" if event.is_error else "detached" if event.job else "done"
            self._output, self._seconds, self._job = event.content, event.seconds, event.job
        self.changed()

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        is_unfolded ^= self.started.name in _ALWAYS_UNFOLDED and not options.unfolds_all
        is_whole = is_unfolded or self.state == "asking"  # Nobody can approve what they cannot see.
        body = self._whole_subject(options) if is_whole else []
        body += self._other_arguments(options) if is_unfolded else []
        body += self._diff_rows(options, is_whole)
        return [self._heading(options), *indented(body + self._output_rows(options, is_unfolded), MARGIN)]

    def _heading(self, options: RenderOptions) -> Row:
        palette, started = options.palette, self.started
        mark, role = _MARKS.get(self.state, (spinner_frame(), "accent"))
        path = (
            self._diffs[0].path
            if len(self._diffs) == 1
            else started.input.get("path") or started.input.get("to")
        )
        subject = Segment(started.subject, file_link(path, options.folder) if isinstance(path, str) else None)
        left = [
            Segment(f"{mark} ", palette.of(role)),
            Segment(started.name, BOLD),
            Segment(" "),
            subject,
        ]
        seconds = time.monotonic() - self._began if self.state == "running" else self._seconds
        lines = self._output.count("\n") + 1
        facts = [
            counted(lines, "line") if self.state == "done" and lines > 1 else "",
            f"in the background as {self._job}" if self._job else "",
            SIDES[started.sandbox] if options.width >= 70 or started.sandbox == "outside" else "",
            duration(seconds) if self.state not in ("asking", "denied", "detached") else "",
        ]
        right = [Segment("  ".join(filter(None, facts)), palette.dim)]
        if self._diffs:
            added, removed = sum(d.added for d in self._diffs), sum(d.removed for d in self._diffs)
            right[:0] = [Segment(f"+{added} ", palette.good), Segment(f"-{removed}  ", palette.bad)]
        return Row(spread(left, right, options.width), gutter=2)

    def _whole_subject(self, options: RenderOptions) -> list[Row]:
        subject = self.started.subject
        if "\n" not in subject and subject in self._heading(options).text:
            return []
        return wrap([Segment(subject, options.palette.code)], options.width - 2, by_word=False)

    def _other_arguments(self, options: RenderOptions) -> list[Row]:
        """Those that neither the subject nor a diff shows."""
        if self._diffs or self.started.name in _ALWAYS_UNFOLDED:
            return []
        values = {name: str(value) for name, value in self.started.input.items() if value is not None}
        lines = (f"{name}: {text}" for name, text in values.items() if text not in self.started.subject)
        return [Row(clipped([Segment(line, options.palette.dim)], options.width - 2)) for line in lines]

    def _diff_rows(self, options: RenderOptions, is_whole: bool) -> list[Row]:
        if not self._diffs:
            return []
        from ..render.diffs import diff_rows  # Not needed for the first frame.

        rows: list[Row] = []
        for diff in self._diffs:
            if len(self._diffs) > 1:
                name = Segment(diff.path, BOLD + file_link(diff.path, options.folder))
                rows.append(Row(clipped([name], options.width - 2)))
            rows += itertools.islice(
                diff_rows(diff, options.width - 2, options.palette), None if is_whole else _DIFF_ROWS + 1
            )
            if not is_whole and len(rows) > _DIFF_ROWS:
                return [*rows[: _DIFF_ROWS - 1], folded_away(None, options)]
        return rows

    def _output_rows(self, options: RenderOptions, is_unfolded: bool) -> list[Row]:
        if self.started.name == "read_file" and re.match(
            r"(image|video) .* \(.*\d+x\d+", self._output[:1000]
        ):
            return wrap_text(self._output, options.palette.dim, options.width - 2)
        if not self._output.strip() or not (is_unfolded or self.state not in ("done", "detached")):
            return []
        style = options.palette.warning if self.state == "denied" else options.palette.dim
        # Of a line that a progress bar has drawn over and over, only the last version counts.
        text = _HARMLESS.sub("", self._output).rstrip()
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]
        if is_unfolded or self.state == "denied":
            rows = wrap_text("\n".join(lines), style, options.width - 4)
        else:  # A command's verdict is at its end; a tool's complaint is at its start.
            shown = lines[-_TAIL_ROWS:] if self.is_command else lines[:_TAIL_ROWS]
            rows = [row for line in shown for row in self._line_rows(Segment(line, style), options.width - 4)]
            if self.state == "failed" and len(lines) > len(shown):
                rows.insert(
                    0 if self.is_command else len(rows), folded_away(len(lines) - len(shown), options)
                )
        return indented(rows, edge := Segment("│ ", options.palette.rule), edge)

    def _line_rows(self, line: Segment, width: int) -> list[Row]:
        """A live tail keeps its height, so the screen does not jump."""
        if self.state == "running" or len(line.text) > 4 * width:
            return [Row(clipped([line], width))]
        return wrap([line], width) or [Row()]
