"""Seccomp user notification: a process's system calls wait for another process to answer them."""

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import struct
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from . import prctl
from .linux import pidfd_getfd, pidfd_open, syscall

_ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
# On each of those. Newer architectures lack the calls that take no directory.
_NUMBERS = {
    "connect": (42, 203), "creat": (85, None), "execve": (59, 221), "execveat": (322, 281),
    "io_uring_setup": (425, 425), "link": (86, None), "linkat": (265, 37), "open": (2, None),
    "openat": (257, 56), "openat2": (437, 437), "rename": (82, None), "renameat": (264, 38),
    "renameat2": (316, 276), "seccomp": (317, 277), "sendmmsg": (307, 269), "sendmsg": (46, 211),
    "sendto": (44, 206), "socket": (41, 198), "symlink": (88, None), "symlinkat": (266, 36),
    "truncate": (76, 45), "unlink": (87, None), "unlinkat": (263, 35),
}  # fmt: skip
_AUDIT_ARCH, _COLUMN = _ARCHITECTURES.get(os.uname().machine, (0, 0))
_NUMBER_OF = {name: number for name, row in _NUMBERS.items() if (number := row[_COLUMN]) is not None}
_NAME_OF = {number: name for name, number in _NUMBER_OF.items()}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT, _X32_BIT = 0, 4, 16, 0x40000000
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000 | errno.ENOSYS
_SET_FILTER, _KEEP_SPECULATION, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_ADD_DESCRIPTOR, _AS_THE_ANSWER = 0x40182103, 2
_SET_FLAGS, _SAME_CPU = 0x40082104, 1
_NOTIFICATION = struct.Struct("=QIIiIQ6q")
_PATH_BYTES = 4096

# On an older kernel, a signal can make a call start again after its work has been done for it.
CAN_ACT_FOR_CALLS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 19)

# The index of an argument and bits of which it must have one, or None for every call.
Condition = tuple[int, int] | None


def compile_filter(calls: Mapping[str, Condition], *, allows_32_bits: bool) -> bytes:
    foreign = _ALLOW if allows_32_bits else _FAIL
    program = [(_LOAD, 0, 0, _ARCH_AT), (_IF_EQUAL, 1, 0, _AUDIT_ARCH), (_RETURN, 0, 0, foreign)]
    program += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_ANY_BIT, 0, 1, _X32_BIT), (_RETURN, 0, 0, foreign)]
    for name, condition in calls.items():
        if name in _NUMBER_OF:
            body = [(_RETURN, 0, 0, _NOTIFY)]
            if condition:
                test = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * condition[0]), (_IF_ANY_BIT, 0, 1, condition[1])]
                body = [*test, *body, (_RETURN, 0, 0, _ALLOW)]
            program += [(_IF_EQUAL, 0, len(body), _NUMBER_OF[name]), *body]
    return b"".join(struct.pack("=HBBI", *one) for one in [*program, (_RETURN, 0, 0, _ALLOW)])


def install(program: bytes) -> int:
    """For this thread and all that it starts. Gives the descriptor on which their calls arrive."""
    instructions = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(instructions))
    prctl.forbid_new_privileges()
    flags = _NEW_LISTENER | _KEEP_SPECULATION
    with contextlib.suppress(
        OSError
    ):  # Before Linux 5.19, a signal interrupts a call that is being answered.
        return syscall(_NUMBER_OF["seccomp"], _SET_FILTER, flags | _WAIT_KILLABLE, header)
    return syscall(_NUMBER_OF["seccomp"], _SET_FILTER, flags, header)


def prefer_quick_wakeups(listener: int) -> None:
    """From Linux 6.6. Until a call has been received, a signal can still interrupt it."""
    with contextlib.suppress(OSError):
        fcntl.ioctl(listener, _SET_FLAGS, _SAME_CPU)


def is_available() -> bool:
    """Not before Linux 5.6, where ptrace is forbidden, or below another listener, as in some WSL set-ups."""

    def attempt() -> None:
        with contextlib.suppress(OSError):
            opened.append(install(compile_filter({}, allows_32_bits=True)))
            opened.append(pidfd_open(os.getpid()))
            opened.append(pidfd_getfd(opened[1], opened[0]))

    with contextlib.suppress(OSError):
        if int(Path("/proc/sys/kernel/yama/ptrace_scope").read_bytes()) > 1:
            return False
    opened: list[int] = []
    if _AUDIT_ARCH:
        thread = threading.Thread(target=attempt)  # A filter cannot be removed, but it ends with its thread.
        thread.start()
        thread.join()
    for descriptor in opened:
        os.close(descriptor)
    return len(opened) == 3


class SystemCall(NamedTuple):
    """One that is waiting. Reading from its process raises `OSError` once that has gone."""

    listener: int
    id: int
    thread: int
    name: str
    arguments: tuple[int, ...]

    @classmethod
    def receive(cls, listener: int) -> "SystemCall":
        fcntl.ioctl(listener, _RECEIVE, data := bytearray(_NOTIFICATION.size))
        identity, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(data)
        return cls(listener, identity, thread, _NAME_OF[number], tuple(arguments))

    def integer(self, argument: int) -> int:
        return ctypes.c_int(self.arguments[argument]).value

    def memory(self, argument: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, self.arguments[argument])
        finally:
            os.close(memory)

    def string(self, argument: int) -> str:
        return os.fsdecode(self.memory(argument, _PATH_BYTES).partition(b"\0")[0])

    def descriptor(self, argument: int) -> int:
        """A copy of it, which the caller must close."""
        status = Path(f"/proc/{self.thread}/status").read_bytes()
        process = pidfd_open(int(status.partition(b"\nTgid:")[2].split()[0]))
        try:
            return pidfd_getfd(process, self.integer(argument))
        finally:
            os.close(process)

    def proceed(self) -> None:
        self._respond(0, _CONTINUE)

    def answer(self, error: int) -> None:
        """In the kernel's place. 0 is success."""
        self._respond(-error, 0)

    def answer_with(self, descriptor: int, flags: int) -> None:
        """The process gets a copy of it, as the call's result."""
        request = struct.pack("=QIIII", self.id, _AS_THE_ANSWER, descriptor, 0, flags)
        fcntl.ioctl(self.listener, _ADD_DESCRIPTOR, bytearray(request))

    def _respond(self, error: int, flags: int) -> None:
        with contextlib.suppress(OSError):  # It has been killed meanwhile.
            fcntl.ioctl(self.listener, _SEND, bytearray(struct.pack("=QqiI", self.id, 0, error, flags)))
