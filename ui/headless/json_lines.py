"""`--json`: one object per line on stdout. Scripts depend on these, so fields are only ever added."""

from typing import TYPE_CHECKING, Any

import msgspec

from ...protocol import events
from ...protocol.diffs import Changeset
from ...protocol.interaction import Info, Table
from ...protocol.teams import Milestone
from ...protocol.text import printable
from ..console.lines import parts_of

if TYPE_CHECKING:
    from ..console.writer import Writer  # It loads trio, which a listing does without.

SCHEMA_VERSION = 1

_PUBLISHED = (
    events.SessionStarted,
    events.Reply,
    events.Finish,
    events.CallStarted,
    events.CallFinished,
    events.CallDenied,
    events.Diff,
    events.Todos,
    events.Plan,
    events.Verify,
    events.Goal,
    events.Finding,
    events.HelperEnded,
    events.Notice,
    events.Error,
    Milestone,
    Info,
    Table,
)
# Valid inside a JSON string, but some readers split lines at these and terminals obey them.
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x80, 0xA0), 0x2028, 0x2029)}


def json_line(fields: dict[str, Any]) -> str:
    line = msgspec.json.encode({"type": fields["type"], "schema_version": SCHEMA_VERSION, **fields}).decode()
    return (line if line.isascii() else line.translate(_ESCAPES)) + "\n"


def result_line(end: events.TurnEnded, exit_code: int, session_id: str) -> str:
    result = {
        "type": "result",
        "outcome": end.outcome,
        "exit_code": exit_code,
        "session_id": session_id,
        "answer": end.answer,
        "output": end.output and msgspec.Raw(end.output),
        "turns": end.requests,
        "tokens_in": end.usage.input,
        "tokens_out": end.usage.output,
        "cost_usd": end.cost_usd,
        "denied": len(end.denials),
        "denials": [msgspec.structs.asdict(denial) for denial in end.denials],
    }
    return json_line(result)


class JsonLines:
    def __init__(self, stdout: "Writer", stderr: "Writer") -> None:
        self._stdout, self._stderr = stdout, stderr
        self._session_id = ""

    async def show(self, event: events.Event) -> None:
        origin = {}
        if isinstance(event, events.Relayed):
            event, origin = event.event, {"agent": event.agent}
        elif isinstance(event, events.Excerpt):
            for one in event.events:
                await self.show(events.Relayed(event.title, one))
        elif isinstance(event, Changeset):
            for part in parts_of(event):
                await self.show(part)
        elif isinstance(event, events.SessionStarted):
            self._session_id = event.session_id
        elif isinstance(event, events.StartFailed):
            await self._stderr.write(f"bosun: {printable(event.message)}\n")
            event = events.Error(event.message)
        if isinstance(event, _PUBLISHED) and event != events.Reply(""):
            await self._stdout.write(json_line(msgspec.to_builtins(event) | origin))

    async def animate(self) -> None:
        pass

    async def conclude(self, end: events.TurnEnded, exit_code: int) -> None:
        await self._stdout.write(result_line(end, exit_code, self._session_id))
