"""What a session is doing, and how its last turn went, as its events tell it."""

from msgspec.structs import replace

from ...protocol import events, interaction
from ...protocol.text import headline
from ...protocol.tool_labels import tool_label

# A reverted hunk is told of by an `Info`.
_MAY_CHANGE_FILES = events.CallFinished | events.TurnEnded | interaction.CommandEnded | interaction.Info


class Progress:
    def __init__(self) -> None:
        self.check: events.Verify | None = None
        self.result: events.TurnEnded | None = None
        self.error = ""
        self.last_turn: events.TurnEnded | None = None
        self.command_error = self._complaint = ""
        self.actions = 0  # Those that may have changed a file.
        self.changed_lines: tuple[int, int] | None = None
        self._doing = ""
        self._calls: dict[str, str] = {}  # Those that are running.
        self._has_had_turn, self._answer = False, ""

    @property
    def activity(self) -> str:
        return next(reversed(self._calls.values()), self._doing)

    def follow(self, event: events.Event) -> None:
        self._follow_activity(event)
        self._follow_command(event)
        self.actions += isinstance(
            event.event if isinstance(event, events.Relayed) else event, _MAY_CHANGE_FILES
        )
        match event:
            case events.Verify():
                self.check = event
            case events.TurnStarted():
                self._has_had_turn, self.error = True, ""
            case events.TurnEnded():
                self.result = self.last_turn = event
            case events.Past():
                self._follow_past(event)
            case events.Error(message=message) if self._doing or not self._has_had_turn:
                self.error = message
            case interaction.Info(text=text) | events.Reply(text=text):
                self._answer = text
            case interaction.CommandEnded(starts_turn=False) if not self._has_had_turn:
                self.result = events.TurnEnded.of_command(event, self._answer, 0)

    def _follow_past(self, past: events.Past) -> None:
        for event in past.events:
            match event:
                case events.Verify():
                    self.check = event
                case events.Said():  # Unless its end follows, it was cut off.
                    self.last_turn = events.TurnEnded("interrupted")
                case events.Reply(text=text) | events.Finish(summary=text):
                    self.last_turn = events.TurnEnded("interrupted", text)
                case events.TurnEnded():
                    self.last_turn = replace(event, answer=self.last_turn.answer if self.last_turn else "")

    def _follow_command(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted() | interaction.CommandStarted():
                self.command_error = self._complaint = ""
            case events.Error(message=message):
                self._complaint = message
            case interaction.CommandEnded(outcome="failed" | "check_work_failed" | "approval_blocked"):
                self.command_error = self._complaint

    def _follow_activity(self, event: events.Event) -> None:
        match event:
            case events.TurnStarted() | events.ModelAsked() | events.ThinkingDelta():
                self._doing = "thinking"
            case events.TextDelta():
                self._doing = "writing"
            case events.Activity(text=text):
                self._doing = headline(text)
            case events.Retrying():
                self._doing = "retrying"
            case events.CallStarted():
                self._calls[event.id] = headline(f"{tool_label(event.name)} {event.subject}")
            case events.CallFinished() | events.CallDenied():
                self._calls.pop(event.id, None)
            case events.TurnEnded():
                self._doing, self._calls = "", {}
