"""Landlock's three system calls, with which a process gives up rights for itself and its descendants."""

import contextlib
import errno
import os
import stat
import struct
from collections.abc import Mapping

from .linux import syscall

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = (1 << bit for bit in range(4))
MAKE_CHAR, MAKE_BLOCK = 1 << 6, 1 << 11
TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
BIND_TCP, CONNECT_TCP = 1, 2
EVERYTHING = (1 << 17) - 1

# The version of the interface that brought each.
MOVES_SINCE, TRUNCATE_SINCE, TCP_SINCE, IOCTL_SINCE, SCOPES_SINCE, SOCKETS_SINCE = 2, 3, 4, 5, 6, 9

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_OF_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
_ABSTRACT_SOCKETS, _SIGNALS = 1, 2


def version() -> int:
    """0 where the kernel has no Landlock."""
    with contextlib.suppress(OSError):
        return syscall(_CREATE_RULESET, None, 0, 1)
    return 0


def restrict(rules: Mapping[str, int], required: str = "", *, closed_tcp: int) -> None:
    """From here on, a path has only the rights of the rules on it and on the folders above it."""
    abi = version()
    known = (
        1 << 13 + sum(abi >= since for since in (MOVES_SINCE, TRUNCATE_SINCE, IOCTL_SINCE, SOCKETS_SINCE))
    ) - 1
    network = closed_tcp if abi >= TCP_SINCE else 0
    attributes = struct.pack(
        "=QQQ", known, network, _SIGNALS | _ABSTRACT_SOCKETS if abi >= SCOPES_SINCE else 0
    )
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for path, rights in rules.items():
        try:
            _allow(ruleset, path, rights & known)
        except OSError:  # A rule that cannot be added only leaves its path closed.
            if path == required:
                raise
    syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def close_abstract_sockets() -> None:
    """To this thread and all that it starts, but for those that they make. No mount can hide one."""
    attributes = struct.pack("=QQQ", 0, 0, _ABSTRACT_SOCKETS)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    try:
        syscall(_RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        if stat.S_ISLNK(mode := os.fstat(descriptor).st_mode):
            raise OSError(errno.ELOOP, f"{path} is a link")
        rule = struct.pack("=Qi", rights if stat.S_ISDIR(mode) else rights & _OF_FILES, descriptor)
        syscall(_ADD_RULE, ruleset, 1, rule, 0)
    finally:
        os.close(descriptor)
