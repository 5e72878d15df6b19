"""Events formatted as plain lines. Outside text is made printable here, and styled only afterwards."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ...protocol import events
from ...protocol.diffs import Changeset
from ...protocol.interaction import Info, Table
from ...protocol.teams import Milestone
from ...protocol.text import counted, dollars, headline, listed, one_line, printable
from ...protocol.tool_labels import tool_label
from ..labels import COMMAND_TOOLS, FILE_VERBS, SIDES, refusal_words
from ..output_excerpt import NO_OUTPUT, excerpt, squeezed
from ..turn_summary import Tone, files_changed, turn_summary

Style = Literal["plain", "dim", "bold", "red", "green", "yellow"]

_SGR: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red"}
_VERDICT_STYLES: dict[str, Style] = {"passed": "green", "failed": "red", "blocking": "red", "note": "plain"}
_MILESTONE_STYLES: dict[str, Style] = {"done": "green", "finished": "green", "failed": "red"}
_TONE_STYLES: dict[Tone, Style] = {"good": "green", "warning": "yellow", "bad": "red", "dim": "dim"}
_TODO_MARKS = {"pending": "○", "in_progress": "◐", "completed": "●"}
_ENDINGS = {"interrupted": "Interrupted.", "budget_stop": "Stopped at the budget."}
_MAX_COLUMNS = 160
_SQUEEZED_COLUMNS = 76  # With its margin, a line then fits the narrowest usual terminal.
_MAX_CELL_COLUMNS = 32
_OUTPUT_LINES, _FAILURE_LINES = 4, 12
_MAX_FILES = 6
_DIFF_LINES = 24
_MAX_DENIALS = 8


class Line(NamedTuple):
    text: str
    style: Style = "plain"

    def painted(self, colour: bool) -> str:
        return f"\x1b[{_SGR[self.style]}m{self.text}\x1b[0m" if colour and self.style in _SGR else self.text


def lines_for(event: events.Event) -> list[Line]:
    match event:
        case events.SessionStarted(model=model, place=place):
            return [Line(one_line(f"bosun · {model} · {place}"), "dim")]
        case events.CallStarted(name=name, subject=subject, sandbox=side):
            call = _clipped(one_line(f"▸ {tool_label(name)} {subject}".rstrip()))
            return [Line(f"{call} {SIDES[side]}".rstrip(), "bold")]
        case events.CallFinished():
            return _result_lines(event)
        case events.CallDenied(reason=reason):
            return [Line(f"  ✗ {one_line(refusal_words(reason))}", "yellow")]
        case events.Diff():
            return diff_lines(event, _DIFF_LINES if event.id else None)
        case events.FilesChanged():
            return _file_lines(event)
        case Changeset():
            return [line for part in parts_of(event) for line in lines_for(part)]
        case events.Todos(todos=todos):
            return [Line(f"  {_TODO_MARKS[todo.status]} {one_line(todo.content)}") for todo in todos]
        case events.Notice(message=message):
            return [Line(f"! {printable(message)}", "yellow")]
        case events.Retrying(reason=reason, seconds=seconds):
            return [Line(f"↻ {one_line(reason)} · retrying in {max(seconds, 1):.0f} s", "dim")]
        case events.Error(message=message) | events.StartFailed(message=message):
            return [Line(f"bosun: {printable(message)}", "red")]
        case _:
            return _report_lines(event)


def history_lines(event: events.Happening) -> list[Line]:
    match event:
        case events.Said(text=text):
            return [Line(f"> {printable(text)}", "bold")]
        case events.Reply(text=text) | events.Finish(summary=text):
            return [Line(printable(text))] if text else []
        case events.TurnEnded():
            return [turn_end_line(event)]
        case events.HelperEnded(name=name, status=status, summary=summary):
            return [Line(one_line(f"{name}: {status}"), "bold"), Line(printable(summary), "dim")]
        case _:
            return lines_for(event)


def _report_lines(event: events.Event) -> list[Line]:
    match event:
        case events.Plan(steps=steps):
            return [
                Line("Plan", "bold"),
                *(Line(f"  {n}. {one_line(step)}") for n, step in enumerate(steps, 1)),
            ]
        case events.Goal() if event.sentence:
            return [Line(printable(event.sentence), "dim")]
        case events.Verify(status="failed", by="checks"):
            return []  # Its call shows that, and so does the end of the turn.
        case events.Verify(status=status):
            sentence = printable(event.sentence) if event.by == "verifier" else one_line(event.sentence)
            return [Line(sentence, _VERDICT_STYLES.get(status, "yellow"))]
        case events.Finding(severity=severity, path=path, line=line, message=message):
            return [
                Line(
                    one_line(f"{path}:{line}: {severity}: {message}"), _VERDICT_STYLES.get(severity, "yellow")
                )
            ]
        case Milestone(kind=kind, text=text):
            return [Line(one_line(f"{event.mark} {text}"), _MILESTONE_STYLES.get(kind, "dim"))]
        case Info(text=text):
            return [Line(printable(text))]
        case Table(title=title, rows=rows):
            cells = [[one_line(cell) for cell in row] for row in rows]
            widths = [min(max(map(len, column)), _MAX_CELL_COLUMNS) for column in zip(*cells, strict=True)]
            aligned = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
            return [Line(one_line(title), "bold"), *(Line(f"  {row}") for row in aligned)]
        case _:
            return []


def parts_of(changeset: Changeset) -> list[Table | events.Diff]:
    """For a front end without a screen for it: the list of its files, then each one's hunks."""
    files = changeset.files
    rows = tuple((one.path, f"+{one.added:,} -{one.removed:,}", one.remarks) for one in files)
    diffs = (
        events.Diff("", one.path, one.added, one.removed, one.hunks.replace("\r\n", "\n"))
        for one in files
        if one.hunks
    )
    return [Table(f"{changeset.title}: {changeset.totals}", rows), *diffs]


def diff_lines(diff: events.Diff, limit: int | None = None) -> list[Line]:
    rows = printable(diff.hunks).splitlines()
    lines = [Line(f"  {one_line(diff.path)} +{diff.added} -{diff.removed}")]
    lines += [
        Line(f"  {_clipped(row) if limit else row}", _DIFF_STYLES.get(row[:1], "dim")) for row in rows[:limit]
    ]
    if limit and len(rows) > limit:
        lines.append(Line(f"  … {counted(len(rows) - limit, 'more line')}", "dim"))
    return lines


def turn_end_line(end: events.TurnEnded) -> Line:
    phrases = turn_summary(end)
    return Line(" · ".join(phrase.text for phrase in phrases), _TONE_STYLES[phrases[0].tone])


def closing_lines(
    end: events.TurnEnded, session_id: str, subjects: Mapping[str, str] | None = None
) -> list[Line]:
    """`subjects` has those of the refused calls, by id."""
    tokens = f" · {end.usage.input:,} tokens in, {end.usage.output:,} out" if end.usage.input else ""
    cost = f" · {dollars(end.cost_usd)}" if end.cost_usd else ""
    files = f"{files_changed(end)} · " if end.files_changed else ""
    summary = Line(f"{files}{counted(end.requests, 'step')} · {end.seconds:.1f} s{tokens}{cost}", "dim")
    lines = [summary] if end.requests else []
    if end.denials:
        calls = (f"{tool_label(one.name)} {(subjects or {}).get(one.id, '')}" for one in end.denials)
        names = listed(list(dict.fromkeys(headline(call, 60) for call in calls)), _MAX_DENIALS)
        lines.append(Line(f"bosun: changes were denied: {one_line(names)}", "yellow"))
    if ending := _ENDINGS.get(end.outcome):
        lines.append(Line(f"{ending} Session {session_id} is saved; `bosun continue` goes on.", "yellow"))
    return lines


def _result_lines(result: events.CallFinished) -> list[Line]:
    if result.name == "shell":  # The user's own command.
        return [Line(row) for row in printable(result.content).splitlines()]
    is_command = result.name in COMMAND_TOOLS
    if is_command or result.is_error:
        # A command's verdict is at its end; a tool's complaint is at its start.
        most = _FAILURE_LINES if result.is_error else _OUTPUT_LINES
        shown, left_out = excerpt(
            "" if result.content == NO_OUTPUT else result.content, most, from_end=is_command
        )
        lines = [Line(f"  │ {_clipped(squeezed(printable(row), _SQUEEZED_COLUMNS))}", "dim") for row in shown]
        mark, style = ("✗", "red") if result.is_error else ("✓", "green")
        if result.job and not result.is_error:
            return [*lines, Line(f"  → in the background as {result.job}")]
        hidden = f" · {counted(len(shown) + left_out, 'line')}" if left_out else ""
        return [*lines, Line(f"  {mark} {result.seconds:.1f} s{hidden}", style)]
    return []


def _file_lines(files: events.FilesChanged) -> list[Line]:
    lines: list[Line] = []
    for file in files.first[:_MAX_FILES]:
        added, removed = file.lines or (0, 0)
        counts = f" +{added:,}" * bool(added) + f" -{removed:,}" * bool(removed)
        lines.append(Line(f"  {FILE_VERBS[file.status]} {one_line(file.names)}{counts}"))
    rest = files.total - len(lines)
    return lines + [Line(f"  … {counted(rest, 'more file')}", "dim")] * (rest > 0)


def _clipped(text: str) -> str:
    return text if len(text) <= _MAX_COLUMNS else text[: _MAX_COLUMNS - 1] + "…"
