"""Subagent output as plain lines. They run at once, so each one's is buffered and printed as a block."""

from collections import defaultdict, deque

from ...protocol import events
from ...protocol.text import counted, dollars, one_line, printable
from ...protocol.tool_labels import tool_label
from .lines import Line, Style, history_lines, lines_for

_MAX_HELD = 30
_MARKS: dict[str, tuple[str, Style]] = {
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "stopped": ("■", "yellow"),
}


class SubagentLines:
    def __init__(self, *, is_conversation: bool) -> None:
        self._is_conversation = is_conversation
        self._held = defaultdict[str, deque[Line]](lambda: deque(maxlen=_MAX_HELD))
        self._reported: set[str | None] = set()  # Calls whose result would say the same again.
        self._teammates: set[str] = set()

    def lines_for(self, event: events.Event) -> list[Line]:
        match event:
            case events.CallFinished(id=call_id) if call_id in self._reported:
                pass
            case events.HelperStarted(is_teammate=True):
                self._teammates.add(event.name)
            case events.Relayed(agent=name, event=events.CallDenied() as denied) if name in self._teammates:
                return [Line(one_line(f"✗ [{name}] {tool_label(denied.name)}: {denied.reason}"), "yellow")]
            case events.HelperStarted(name=name, call_id=None):
                return [Line(f"▸ {one_line(name)}", "bold")]
            case events.Relayed(agent=name, event=events.Notice(message=message)):
                return lines_for(events.Notice(f"{name}: {message}"))
            case events.Relayed(
                event=events.CallStarted() | events.CallDenied() | events.FilesChanged() | events.Verify()
            ):
                self._held[event.agent] += (Line(line.text, "dim") for line in lines_for(event.event))
            case events.HelperEnded():
                self._reported.add(event.call_id)
                return _report(event, list(self._held.pop(event.name, ())), self._is_conversation)
            case events.Excerpt(title=title, events=past):
                return [
                    Line(one_line(title), "bold"),
                    *_set_off([x for one in past for x in history_lines(one)]),
                ]
            case _:
                return lines_for(event)
        return []


def _report(report: events.HelperEnded, held: list[Line], is_conversation: bool) -> list[Line]:
    mark, style = _MARKS[report.status]
    facts = [report.name, counted(report.steps, "step"), f"{report.seconds:.1f} s"]
    facts += [dollars(report.cost_usd)] if report.cost_usd else []
    calls = ([Line("…", "dim")] if len(held) == _MAX_HELD else []) + held if report.status == "done" else []
    whereabouts = report.whereabouts if is_conversation else report.whereabouts_for_a_shell
    return [
        Line(one_line(f"{mark} {' · '.join(facts)}"), style),
        *_set_off([*calls, Line(printable(report.summary))]),
        *(Line(f"  {row}") for row in printable(whereabouts).splitlines()),
    ]


def _set_off(lines: list[Line]) -> list[Line]:
    return [Line(f"  │ {row}", line.style) for line in lines for row in line.text.splitlines()]
