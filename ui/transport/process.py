"""The supervisor's process. It ends with everything it started as soon as its socket closes.

Keep its imports light: the TUI starts the process first, so that both load at once.
"""

import contextlib
import socket
import subprocess
from collections.abc import Mapping

from ...protocol.system.python import python_module

_EXIT_TIMEOUT_S = 5


class SupervisorProcess:
    def __init__(self, env: Mapping[str, str]) -> None:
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
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
        try:
            self._process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
