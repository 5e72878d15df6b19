"""A tool call's block: one line, its diffs, the end of a command's output, and the files that it changed."""

import itertools
import re
import time
from typing import Literal

from rich.segment import Segment

from ....protocol.events import CallDenied, CallFinished, CallStarted, Diff, FileChanged, FilesChanged
from ....protocol.text import counted
from ....protocol.tool_labels import tool_label
from ...labels import COMMAND_TOOLS, FILE_VERBS, SIDES, SPINNER, duration, refusal_words
from ...output_excerpt import NO_OUTPUT, SAME_FAILURE, as_seen, excerpt, squeezed
from ..render.links import file_link
from ..render.palette import Role
from ..render.rows import BOLD, Row, cells_of, clipped, indented, spread_near, wrap, wrap_text
from .blocks import MARGIN, Block, RenderOptions, folded_away

State = Literal["running", "asking", "done", "detached", "failed", "denied"]

_SHOWN_LINES: dict[State, int] = {"running": 5, "done": 4, "failed": 12}
_SHOWN_FILES = 6
_DIFF_ROWS = 40
_MARKS: dict[State, tuple[str, Role]] = {
    "asking": ("?", "warning"),
    "done": ("✓", "good"),
    "detached": ("→", "accent"),
    "failed": ("✗", "bad"),
    "denied": ("⊘", "warning"),
}
_FILE_ROLES: dict[str, Role] = {"added": "good", "deleted": "bad"}
_SEARCHES = ("grep_files", "find_files")
_OF_ANY_FILES = ("apply_branch",)  # Its heading names no file.
_ALWAYS_UNFOLDED = ("shell", "question")


def spinner_frame() -> str:
    return SPINNER[int(time.monotonic() * 10) % len(SPINNER)]


class CallBlock(Block):
    is_compact = can_fold = True

    def __init__(self, started: CallStarted) -> None:
        super().__init__()
        self.started = started
        self.state: State = "running"
        self._output, self._seconds, self._began = "", 0.0, time.monotonic()
        self._diffs: list[Diff] = []
        self._files: FilesChanged | None = None
        self._job: str | None = None
        self.is_repeat = False  # A check whose output is in the transcript already.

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

    def show_files(self, files: FilesChanged) -> None:
        self._files = files
        self.changed()

    def show_tail(self, tail: str) -> None:
        self._output = tail
        self.changed()

    def end(self, event: CallFinished | CallDenied) -> None:
        if isinstance(event, CallDenied):
            self.state, self._output = "denied", refusal_words(event.reason)
        else:
            self.state = "failed" if event.is_error else "detached" if event.job else "done"
            self._output, self._seconds, self._job = event.content, event.seconds, event.job
        self.changed()

    def cut_off(self) -> None:
        """No result will come. What it had printed stays."""
        self.state = "failed"
        self.changed()

    def draw(self, options: RenderOptions, *, is_unfolded: bool) -> list[Row]:
        is_unfolded ^= self.started.name in _ALWAYS_UNFOLDED and not options.unfolds_all
        is_whole = is_unfolded or self.state == "asking"  # Nobody can approve what they cannot see.
        body = self._whole_subject(options) if is_whole else []
        body += self._other_arguments(options) if is_unfolded else []
        body += self._diff_rows(options, is_whole)
        body += self._output_rows(options, is_unfolded) + self._file_rows(options, is_unfolded)
        return [self._heading(options), *indented(body, MARGIN)]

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
            Segment(tool_label(started.name), BOLD),
            Segment(" "),
            subject,
        ]
        seconds = time.monotonic() - self._began if self.state == "running" else self._seconds
        facts = [
            self._extent() if self.state == "done" and not self.is_command else "",
            f"in the background as {self._job}" if self._job else "",
            SIDES[started.sandbox] if options.width >= 70 or started.sandbox == "outside" else "",
            duration(seconds) if seconds and self.state not in ("asking", "denied", "detached") else "",
        ]
        right = [Segment("  ".join(filter(None, facts)), palette.dim)]
        if self._diffs:
            added, removed = sum(d.added for d in self._diffs), sum(d.removed for d in self._diffs)
            right[:0] = [Segment(f"+{added} ", palette.good), Segment(f"-{removed}  ", palette.bad)]
        return Row(spread_near(left, right, options.width), gutter=2)

    def _extent(self) -> str:
        if self.started.name in _SEARCHES and self._output.startswith("No matches."):
            return "no matches"
        lines = self._output.count("\n") + 1
        return counted(lines, "line") if lines > 1 else ""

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
            if len(self._diffs) > 1 or self.started.name in _OF_ANY_FILES:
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
        has_printed = self.is_command and self.state == "done" and self._output != NO_OUTPUT
        is_worth_showing = is_unfolded or has_printed or self.state not in ("done", "detached")
        if not (is_worth_showing and self._output.strip()):
            return []
        style = options.palette.warning if self.state == "denied" else options.palette.dim
        if is_unfolded or self.state == "denied":
            rows = wrap_text("\n".join(as_seen(self._output)), style, options.width - 4)
        elif self.is_repeat:
            rows = [Row(clipped([Segment(SAME_FAILURE + options.hint("ctrl+o"), style)], options.width - 4))]
        else:  # A command's verdict is at its end; a tool's complaint is at its start.
            most = _SHOWN_LINES.get(self.state, 1)
            shown, left_out = excerpt(self._output, most, from_end=self.is_command)
            if self.state == "running":
                shown, left_out = shown[-most:], 0
            lines = (Segment(squeezed(line, options.width - 4), style) for line in shown)
            rows = [row for line in lines for row in self._line_rows(line, options.width - 4)]
            if left_out != 0:
                rows.insert(0 if self.is_command else len(rows), folded_away(left_out, options))
        return indented(rows, edge := Segment("│ ", options.palette.rule), edge)

    def _line_rows(self, line: Segment, width: int) -> list[Row]:
        """Only a failure is worth the room to wrap, and a live tail must keep its height."""
        if self.state != "failed" or len(line.text) > 4 * width:
            return [Row(clipped([line], width))]
        return wrap([line], width) or [Row()]

    def _file_rows(self, options: RenderOptions, is_unfolded: bool) -> list[Row]:
        if not (files := self._files):
            return []
        shown = files.first if is_unfolded or files.total <= _SHOWN_FILES else files.first[: _SHOWN_FILES - 1]
        rows = [_file_row(one, options) for one in shown]
        if rest := files.total - len(shown):
            text = f"… {counted(rest, 'more file')}{options.hint('/diff turn' if is_unfolded else 'ctrl+o')}"
            rows.append(Row(clipped([Segment(text, options.palette.dim)], options.width - 2)))
        return rows


def _file_row(file: FileChanged, options: RenderOptions) -> Row:
    palette, (added, removed) = options.palette, file.lines or (0, 0)
    verb = Segment(f"{FILE_VERBS[file.status]} ", palette.of(_FILE_ROLES.get(file.status, "accent")))
    name = Segment(file.names, None if file.status == "deleted" else file_link(file.path, options.folder))
    counts = [
        Segment(f" +{added:,}" * bool(added), palette.good),
        Segment(f" -{removed:,}" * bool(removed), palette.bad),
    ]
    return Row([*clipped([verb, name], options.width - 2 - cells_of(counts)), *counts])
