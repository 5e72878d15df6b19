"""`bosun stop`."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Callable

from ...protocol.interaction import Disconnected
from ...protocol.live import Address
from ...protocol.system.unix_socket import peer_of
from ...protocol.text import printable
from ...supervisor.admin.live import LiveSessions
from ..transport.attachment import AttachError, Attachment, NoAnswerError, SessionGoneError
from ..transport.link import drain

_PATIENCE_S = 8.0
_LAST_LOOK_S = 0.01
_Say = Callable[[str], None]


def _print(words: str) -> None:
    print(printable(words), file=sys.stderr)


def stop_sessions(names: list[str] | None, say: _Say = _print) -> int:
    """Without names, all. It returns when they have ended. If a name is unknown, none is stopped."""
    sessions = LiveSessions(os.environ)
    live = sessions.addresses()
    wanted = dict.fromkeys(map(sessions.id_of, names) if names else (one.session_id for one in live))
    for session_id in wanted.keys() - {one.session_id for one in live}:
        say(f"Session {session_id} was not running.")
    if not wanted:
        say("No session is running.")
    asked = [_ask(address, say) for address in live if address.session_id in wanted]
    deadline = time.monotonic() + _PATIENCE_S
    ended = [attachment is not None and _await_end(attachment, deadline, say) for attachment in asked]
    for session_id in wanted:
        sessions.keep_closed(session_id)
    return 0 if all(ended) else 1


def _ask(address: Address, say: _Say) -> Attachment | None:
    try:
        attachment = Attachment(address, "stop")
    except AttachError as error:
        say(f"bosun: {error}")
        return None
    _signal(attachment, signal.SIGCONT)  # One that is suspended could not even end.
    return attachment


def _signal(attachment: Attachment, number: int) -> bool:
    """The kernel names the process, since a pid in a file's name may be of another container."""
    with contextlib.suppress(OSError):
        if pid := peer_of(attachment.socket).pid:
            os.kill(pid, number)
            return True
    return False


def _await_end(attachment: Attachment, deadline: float, say: _Say) -> bool:
    session_id = attachment.address.session_id
    with contextlib.closing(attachment):
        try:
            answer = attachment.receive(max(deadline - time.monotonic(), _LAST_LOOK_S))
        except NoAnswerError:
            return _kill(attachment, say)
        except SessionGoneError:
            answer = None
    if isinstance(answer, Disconnected) and answer.reason == "refused":
        say(f"bosun: Session {session_id} refuses. {answer.message}")
        return False
    say(f"Stopped {session_id}.")
    return True


def _kill(attachment: Attachment, say: _Say) -> bool:
    """Its workers then end all that they run."""
    session_id = attachment.address.session_id
    if not _signal(attachment, signal.SIGKILL):
        say(f"bosun: Session {session_id} does not answer, and cannot be killed from here.")
        return False
    drain(attachment.socket)
    say(f"Killed {session_id}, which did not end in {_PATIENCE_S:.0f} s.")
    return True
