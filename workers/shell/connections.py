"""Taking over a command's TCP connections at `connect`, so that every program reaches the network broker.

Nothing here enforces anything: a call that is not taken over finds no route, or is refused by Landlock.
"""

import contextlib
import errno
import functools
import socket
import struct
import time
from typing import Literal

from ...protocol.brokers import Connect
from ...protocol.system.listeners import Address, listeners, plain_address
from ...protocol.system.seccomp import Condition, SystemCall
from ..runtime import in_background
from .link import Link

OWN_ADDRESS = "127.0.0.54"  # For the worker's listeners, which are not forwarded as a command's are.
_INTERNET = (socket.AF_INET, socket.AF_INET6)
_FRESH_S = 0.2
# Landlock checks only the `connect` of plain TCP, so the other ways out are closed here.
_AROUND_LANDLOCK: dict[str, Condition] = {
    "socket": None,
    "io_uring_setup": None,
    "sendto": (3, 0x20000000),  # MSG_FASTOPEN
    "sendmmsg": (3, 0x20000000),
    "sendmsg": (2, 0x20000000),
}


class Connections:
    def __init__(self, link: Link, confinement: Literal["namespace", "landlock"]) -> None:
        self._link, self._has_namespace = link, confinement == "namespace"
        self.calls: dict[str, Condition] = {"connect": None} | (
            {} if self._has_namespace else _AROUND_LANDLOCK
        )
        self._ports: frozenset[int] = frozenset()
        self._ports_read_at = 0.0

    def handle(self, call: SystemCall) -> None:
        if call.name == "connect":
            if destination := _destination(call):
                in_background(functools.partial(self._connect, call, *destination))
            else:
                call.proceed()
        elif call.name == "socket" and (call.integer(0) not in _INTERNET or _is_plain_tcp(call)):
            call.proceed()
        else:
            call.answer(errno.EACCES if call.name == "socket" else errno.EOPNOTSUPP)

    def _connect(self, call: SystemCall, written: str, port: int) -> None:
        try:
            with socket.socket(fileno=call.descriptor(0)) as theirs:
                address = plain_address(written)
                if not _is_unconnected_tcp(theirs) or self._is_served_inside(address, port):
                    call.proceed()
                elif self._has_namespace:
                    call.answer(self._relay(theirs, _name_of(address), port))
                else:
                    call.answer(self._link.ask(Connect("direct", written, port), theirs.fileno()))
        except OSError:
            call.proceed()

    def _is_served_inside(self, address: Address, port: int) -> bool:
        if not (self._has_namespace and (address.is_loopback or address.is_unspecified)):
            return False
        if port not in self._ports or time.monotonic() - self._ports_read_at > _FRESH_S:
            self._ports, self._ports_read_at = frozenset(one.port for one in listeners()), time.monotonic()
        return port in self._ports

    def _relay(self, theirs: socket.socket, name: str, port: int) -> int:
        """The command's socket is connected to a listener from which the broker carries it out."""
        with socket.create_server((OWN_ADDRESS, 0)) as listener:
            if error := self._link.ask(Connect("relay", name, port), listener.fileno()):
                return error
            if theirs.family == socket.AF_INET:
                return theirs.connect_ex(listener.getsockname())
            theirs.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            return theirs.connect_ex((f"::ffff:{OWN_ADDRESS}", listener.getsockname()[1]))


def _destination(call: SystemCall) -> tuple[str, int] | None:
    with contextlib.suppress(OSError, OverflowError, ValueError, struct.error):
        data = call.memory(1, 24)
        if (family := struct.unpack_from("=H", data)[0]) in _INTERNET:
            packed = data[4:8] if family == socket.AF_INET else data[8:24]
            return socket.inet_ntop(family, packed), int.from_bytes(data[2:4])
    return None


def _is_plain_tcp(call: SystemCall) -> bool:
    return call.integer(1) & 0xF == socket.SOCK_STREAM and call.integer(2) in (0, socket.IPPROTO_TCP)


def _is_unconnected_tcp(one: socket.socket) -> bool:
    """A program may call `connect` again to learn how its first call went."""
    closed = 7
    is_tcp = one.family in _INTERNET and one.type == socket.SOCK_STREAM
    return is_tcp and one.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == closed


def _name_of(address: Address) -> str:
    """The sandbox's resolver knows which name it gave this address to."""
    if not (address.is_loopback or address.is_unspecified):
        with contextlib.suppress(OSError):
            return socket.gethostbyaddr(str(address))[0]
    return str(address)
