"""A verifier's evidence: the commands that it ran. They come from its journal, and not from its words."""

from ...protocol.events import CallDenied, CallFinished, CallStarted
from ...protocol.text import headline
from ..agent.state import Agent
from ..tools.replay import replay

_LAST_COMMANDS, _LAST_LINES, _LINE_CHARS = 5, 4, 300


def commands_run(verifier: Agent) -> list[str]:
    """The last few, each with the end of its output."""
    commands: dict[str, str] = {}
    shown: list[str] = []
    for part in replay(verifier.journal.entries, verifier.session.tools):
        for event in part.events:
            match event:
                case CallStarted(name="run_command"):
                    commands[event.id] = event.subject
                case CallFinished(content=text) | CallDenied(reason=text) if event.id in commands:
                    tail = [line for line in text.splitlines() if line.strip()][-_LAST_LINES:]
                    lines = [
                        f"$ {headline(commands[event.id], _LINE_CHARS)}",
                        *(one[:_LINE_CHARS] for one in tail),
                    ]
                    shown.append("\n  ".join(lines))
    return shown[-_LAST_COMMANDS:]
