"""Unix sockets at paths of any length, and who is at their other end."""

import contextlib
import os
import socket
import struct
import sys
from collections.abc import Iterator
from typing import NamedTuple

_MAX_PATH_BYTES = 100  # Linux takes 107, and macOS 103.
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2  # macOS.


class Credentials(NamedTuple):
    pid: int  # 0 if it is in a PID namespace that we cannot see.
    uid: int


@contextlib.contextmanager
def short_path(path: str) -> Iterator[str]:
    """A name that `bind` and `connect` take, for the length of the block."""
    folder, name = os.path.split(path)
    if len(os.fsencode(path)) <= _MAX_PATH_BYTES:
        yield path
    elif sys.platform == "linux":
        descriptor = os.open(folder, os.O_PATH)
        try:
            yield f"/proc/self/fd/{descriptor}/{name}"
        finally:
            os.close(descriptor)
    else:
        with contextlib.chdir(folder):
            yield name


def peer_of(connection: socket.socket) -> Credentials:
    if sys.platform == "linux":
        return Credentials(
            *struct.unpack("iI", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 8))
        )
    _, uid = struct.unpack_from("II", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))
    return Credentials(connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID), uid)
