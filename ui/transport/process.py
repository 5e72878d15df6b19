"""The supervisor's process. It ends with everything it started as soon as its socket closes,
unless it is detached.

Keep its imports light: the TUI starts the process first, so that both load at once.
"""

import contextlib
import socket
import subprocess
import threading
from collections.abc import Mapping

from ...protocol.system.python import python_module
from .link import drain

_EXIT_TIMEOUT_S = 5


class SupervisorProcess:
    is_guest = False

    def __init__(self, env: Mapping[str, str]) -> None:
        self._is_ours = True
        self.socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*python_module("bosun.supervisor"), str(theirs.fileno())],
                env=env,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def close(self) -> None:
        """Returns when it is gone, so the shell's prompt means that nothing is running."""
        if not self._is_ours:
            return
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
        try:
            self._process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def hang_up(self) -> None:
        """Returns when it has detached the session, or has ended all that it ran."""
        self._is_ours = False
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
        drain(self.socket)
        self.socket.close()
        threading.Thread(target=self._process.wait, daemon=True).start()  # We may outlive it: no zombie.
