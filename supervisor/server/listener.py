"""The session's socket: its entry in the folder of live sessions, and accepting front ends."""

import contextlib
import fcntl
import logging
import os
import socket
from collections.abc import Iterator
from pathlib import Path

import trio

from ...protocol.system.unix_socket import short_path
from ..errors import describe
from ..storage.live import DETACHED, KEY, LIVE, SOCKET, remove_entry
from .control import SessionControl
from .detached import look_after
from .guest import serve_guest

_RETRY_S = 0.1
_log = logging.getLogger(__name__)


async def listen(control: SessionControl, home: Path) -> None:
    """Until the session has ended. One that cannot listen works all the same, but cannot be detached."""
    hub = control.hub
    try:
        async with trio.open_nursery() as guests:
            guests.start_soon(look_after, control)
            while not control.has_ended and (session := hub.backlog.session):
                await _listen_as(session.session_id, control, home, guests)
            control.is_unlisted = True
            hub.note_change()
    except Exception as error:
        control.listening_fault = describe(error)
        if control.is_detached:
            control.end(control.listening_fault)  # Nobody could see it or stop it.
    finally:
        control.is_listening = False
        hub.note_change()


async def _listen_as(session_id: str, control: SessionControl, home: Path, guests: trio.Nursery) -> None:
    """Until /new or the like gives the process another session."""

    def is_over() -> bool:
        session = control.hub.backlog.session
        return control.has_ended or session is None or session.session_id != session_id

    stem, key = f"{home}/{LIVE}/{session_id}.{os.getpid()}", os.urandom(32).hex()
    with _entry(stem, key) as listener:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_accept, listener, key, control, guests)
            control.is_listening = True
            control.hub.note_change()
            await control.hub.until(lambda: control.is_detached or is_over())
            if control.is_detached:
                with contextlib.suppress(OSError):
                    os.close(os.open(stem + DETACHED, os.O_CREAT, 0o600))
            await control.hub.until(is_over)
            nursery.cancel_scope.cancel()


@contextlib.contextmanager
def _entry(stem: str, key: str) -> Iterator[socket.socket]:
    """Each file gets its name only when it is ready, so none is ever taken for stale, or for deaf."""
    folder, draft = Path(stem).parent, f"{stem}.new"
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    with contextlib.ExitStack() as stack:
        stack.callback(Path(draft).unlink, missing_ok=True)
        file = stack.enter_context(open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0))
        stack.callback(remove_entry, stem)
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(key.encode())
        os.rename(draft, stem + KEY)
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        with short_path(draft) as address:
            listener.bind(address)
        os.chmod(draft, 0o600)
        listener.listen()
        listener.setblocking(False)
        os.rename(draft, stem + SOCKET)
        yield listener


async def _accept(listener: socket.socket, key: str, control: SessionControl, guests: trio.Nursery) -> None:
    while True:
        await trio.lowlevel.wait_readable(listener)
        try:
            connection, _ = listener.accept()
        except OSError:  # Out of descriptors, or the other side has given up.
            await trio.sleep(_RETRY_S)
        else:
            guests.start_soon(_serve, connection, key, control)


async def _serve(connection: socket.socket, key: str, control: SessionControl) -> None:
    try:
        await serve_guest(connection, key, control)
    except Exception:  # Whatever goes wrong with one front end, the session and the others go on.
        _log.debug("A front end was dropped", exc_info=True)
    finally:
        connection.close()
