"""Starting a session in the background, and reaching one by its id."""

import contextlib
import time
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from ..protocol import wire
from ..protocol.events import Error, Event, Notice, Question, SessionStarted, StartFailed
from ..protocol.interaction import Disconnected, Recalled
from ..protocol.live import LiveStatus, Purpose
from ..protocol.requests import CANNOT_DETACH, DETACH, Open, Prompt
from ..supervisor.admin.live import LiveSessions
from ..supervisor.errors import UsageError, UserError
from .transport.attachment import Attachment, SessionGoneError, read_one
from .transport.process import SupervisorProcess

_HANDOVER_S, _RETRY_S = 10, 0.1


def start_detached(
    opening: Open,
    prompt: Prompt | None,
    env: Mapping[str, str],
    warn: Callable[[str], None],
    *,
    outlives_us: bool = False,
) -> SessionStarted:
    """If we go before it returns, nothing is left running, unless the session is to outlive us even then."""
    opening = replace(
        opening, attendance="present", asks_at_start=False, can_detach=True, outlives_owner=outlives_us
    )
    prompt = prompt and replace(prompt, is_unattended=True)
    process, session, has_asked = SupervisorProcess(env), None, False
    with contextlib.closing(process), contextlib.suppress(EOFError, ConnectionError):
        try:
            process.socket.sendall(b"".join(map(wire.encode, filter(None, (opening, prompt)))))
        except wire.FrameError as error:
            raise UsageError(f"The task is too large: {error}.") from None
        while True:
            match event := read_one(process.socket, Event):
                case StartFailed(message=message, is_usage_error=is_usage_error):
                    raise (UsageError if is_usage_error else UserError)(message)
                case SessionStarted():
                    session = event
                case Notice(message=message):
                    warn(message)
                case Recalled() | Question() if not has_asked:  # It has opened, or needs the user to.
                    process.socket.sendall(wire.encode(Prompt(DETACH)))
                    has_asked = True
                case Error(message=message) if message.startswith(CANNOT_DETACH):
                    raise UserError(message)
                case Disconnected(reason="detached") if session:
                    process.hang_up()
                    return session
    raise UserError("The session ended before it could be left running. `bosun doctor` may show why.")


def attach_to(session_id: str, purpose: Purpose, env: Mapping[str, str]) -> tuple[Attachment, LiveStatus]:
    """One that has exited for being idle is reopened. Any other that is gone raises `SessionGoneError`."""
    sessions, give_up = LiveSessions(env), time.monotonic() + _HANDOVER_S
    while True:
        # In this order, since one that is exiting is still listed, and one that is reopening not yet.
        opening, address = sessions.reopening(session_id), sessions.address_of(session_id)
        try:
            if address and not opening:
                return (attachment := Attachment(address, purpose)), attachment.greeting()
            if not opening:
                raise SessionGoneError(f"Session {session_id} is not running.")
            start_detached(opening, None, env, lambda _: None)  # Its warnings are in the replay.
        except UsageError:
            raise
        except UserError:  # Its last process still has it, or someone else is reopening it too.
            if time.monotonic() > give_up:
                raise
            time.sleep(_RETRY_S)
