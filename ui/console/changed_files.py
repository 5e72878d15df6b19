"""Printing the files that a command changed where they belong, although they are found out on the side."""

from ...protocol import events
from ...protocol.text import headline, one_line
from ..labels import COMMAND_TOOLS
from .lines import Line, lines_for


class ChangedFiles:
    def __init__(self) -> None:
        self._subjects: dict[str, str] = {}  # Of this turn's commands.
        self._early: dict[str, events.FilesChanged | None] = {}  # For each call that has no result yet.
        self._above = ""  # The call whose result was printed last, if nothing has followed it.
        self._late: list[Line] | None = None  # While a reply or a prompt is open, which they must not cut.

    def lines_after(self, event: events.Event) -> list[Line]:
        match event:
            case events.CallStarted():
                self._early[event.id], self._above = None, ""
                if event.name in COMMAND_TOOLS:
                    self._subjects[event.id] = headline(event.subject)
            case events.CallFinished() | events.CallDenied():
                self._above = event.id
                return lines_for(files) if (files := self._early.pop(event.id, None)) else []
            case events.FilesChanged() if event.id in self._early:
                self._early[event.id] = event
            case events.FilesChanged() if event.id == self._above:
                return lines_for(event)
            case events.FilesChanged():
                heading = Line(one_line(f"By {self._subjects.get(event.id, 'an earlier call')}:"), "dim")
                if self._late is None:
                    return [heading, *lines_for(event)]
                self._late += [heading, *lines_for(event)]
            case events.TextDelta() | events.Question():
                self._above, self._late = "", self._late or []
            case events.Reply() | events.Settled() | events.TurnEnded():
                if isinstance(event, events.TurnEnded):
                    self._subjects.clear()
                late, self._late = self._late, None
                return late or []
        return []
