"""The listening TCP sockets of a network namespace."""

import contextlib
import ipaddress
import itertools
import os
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

from .descendants import with_descendants

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_LISTENING = "0A"


class Listener(NamedTuple):
    address: Address
    port: int
    inode: int

    @property
    def is_on_localhost(self) -> bool:
        return self.address.is_unspecified or str(self.address) in ("127.0.0.1", "::1")


def plain_address(address: str | bytes) -> Address:
    """An IPv4 address is one, also when it is written as IPv6."""
    parsed = ipaddress.ip_address(address)
    return getattr(parsed, "ipv4_mapped", None) or parsed


def listeners(pid: int | str = "self") -> Iterator[Listener]:
    """In the namespace of this process."""
    for table in ("tcp", "tcp6"):
        with (
            contextlib.suppress(FileNotFoundError),
            open(f"/proc/{pid}/net/{table}", encoding="ascii") as file,
        ):
            rows = map(str.split, itertools.islice(file, 1, None))
            for row in itertools.takewhile(lambda row: row[3] == _LISTENING, rows):  # They come first.
                address, port = row[1].split(":")
                words = struct.unpack(f">{len(address) // 8}I", bytes.fromhex(address))
                yield Listener(
                    plain_address(struct.pack(f"={len(words)}I", *words)), int(port, 16), int(row[9])
                )


def descriptors_of(pid: int) -> Iterator[str]:
    """What each leads to, such as `socket:[inode]`."""
    with contextlib.suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                yield os.readlink(f"/proc/{pid}/fd/{name}")


def ports_of_tree(root: int) -> set[int]:
    """On which a process or its descendants listen, each in its own namespace."""
    ports: set[int] = set()
    for pid in with_descendants([root]):
        if sockets := {one for one in descriptors_of(pid) if one.startswith("socket:")}:
            with contextlib.suppress(OSError):
                ports |= {one.port for one in listeners(pid) if f"socket:[{one.inode}]" in sockets}
    return ports


def forwarding_mark(project: str, port: int) -> socket.socket:
    """While it is open, other processes can tell that the port leads into a sandbox of this project."""
    mark = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    mark.bind(_mark_name(project, port))
    return mark


def is_forwarded(project: str, port: int) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        return probe.connect_ex(_mark_name(project, port)) == 0


def _mark_name(project: str, port: int) -> str:
    return f"\0bosun-{project}-forwards-{port}"
