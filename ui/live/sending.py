"""`bosun send`."""

import contextlib
import sys
from collections.abc import Mapping

from ...protocol.interaction import Disconnected, Received
from ...protocol.requests import Prompt
from ...protocol.text import one_line
from ...supervisor.admin.live import LiveSessions
from ...supervisor.errors import UserError
from ..background import attach_to
from ..transport.attachment import SessionGoneError


def send_message(name: str, text: str, env: Mapping[str, str]) -> None:
    """It is never taken for a command, since it may be anyone's text."""
    sessions, prompt = LiveSessions(env), Prompt(text, is_literal=True, wants_receipt=True)
    session_id = sessions.id_of(name)
    # It may exit for being idle just as the message comes.
    if not (
        _deliver(session_id, prompt, env)
        or (sessions.reopening(session_id) and _deliver(session_id, prompt, env))
    ):
        raise UserError(
            f"Session {session_id} is not running, so nothing was sent. "
            f'`bosun resume {session_id} --background "<task>"` starts it again.'
        )


def _deliver(session_id: str, prompt: Prompt, env: Mapping[str, str]) -> bool:
    with contextlib.suppress(SessionGoneError):
        attachment, status = attach_to(session_id, "status", env)
        with contextlib.closing(attachment):
            attachment.send(prompt)
            while not isinstance(answer := attachment.receive(None), Received | Disconnected):
                pass
        if status.question and isinstance(answer, Received):
            advice = f"It is read once this is answered, with `bosun attach {session_id}`"
            print(f"{advice}: {one_line(status.question.title)}", file=sys.stderr)
        return isinstance(answer, Received)
    return False
