"""What a session is doing, and how its last turn went, as its events tell it."""

from ...protocol import events, interaction
from ...protocol.text import headline


class Progress:
    def __init__(self) -> None:
        self.check: events.Verify | None = None
        self.result: events.TurnEnded | None = None
        self.error = ""
        self._doing = ""
        self._calls: dict[str, str] = {}  # Those that are running.
        self._has_had_turn, self._answer = False, ""

    @property
    def activity(self) -> str:
        return next(reversed(self._calls.values()), self._doing)

    def follow(self, event: events.Event) -> None:
        self._follow_activity(event)
        match event:
            case events.Verify():
                self.check = event
            case events.TurnStarted():
                self._has_had_turn, self.error = True, ""
            case events.TurnEnded():
                self.result = event
            case events.Error(message=message) if self._doing or not self._has_had_turn:
                self.error = message
            case interaction.Info(text=text) | events.Reply(text=text):
                self._answer = text
            case interaction.CommandEnded(starts_turn=False) if not self._has_had_turn:
                self.result = events.TurnEnded.of_command(event, self._answer, 0)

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
                self._calls[event.id] = headline(f"{event.name} {event.subject}")
            case events.CallFinished() | events.CallDenied():
                self._calls.pop(event.id, None)
            case events.TurnEnded():
                self._doing, self._calls = "", {}
