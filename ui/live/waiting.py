"""`bosun wait`."""

import contextlib
import os
import sys

from ...protocol.events import TurnEnded
from ...protocol.live import Address, LiveStatus
from ...protocol.text import one_line, printable
from ...supervisor.admin.live import LiveSessions
from ..console.lines import closing_lines
from ..headless.exit_codes import exit_code
from ..headless.json_lines import result_line
from ..transport.attachment import Attachment, SessionGoneError


def wait_for(name: str, *, as_json: bool) -> int:
    sessions = LiveSessions(os.environ)
    session_id = sessions.id_of(name)
    address = sessions.address_of(session_id)
    end, error = (address and _follow(address)) or sessions.last_result(session_id)
    code = exit_code(end, is_legacy=False)
    if error:
        print(f"bosun: {printable(error)}", file=sys.stderr)
    if as_json:
        sys.stdout.write(result_line(end, code, session_id))
    else:
        answer = end.output or end.answer
        if answer:
            print((printable(answer) if sys.stdout.isatty() else answer).removesuffix("\n"))
        sys.stderr.writelines(f"{line.text}\n" for line in closing_lines(end, session_id))
    sys.stdout.flush()
    return code


def _follow(address: Address) -> tuple[TurnEnded, str] | None:
    """None if only the journal can tell: its process has had no turn, or has gone in the middle of one."""
    with contextlib.suppress(SessionGoneError), contextlib.closing(Attachment(address, "status")) as session:
        status, announced = session.greeting(), None
        while isinstance(status, LiveStatus):
            if status.state == "idle":
                return (status.result, status.error) if status.result else None
            if status.question and status.question != announced:
                announced, advice = status.question, f"`bosun attach {address.session_id}` answers"
                print(f"It waits for you. {advice}: {one_line(status.question.title)}", file=sys.stderr)
            status = session.receive(None)
    return None
