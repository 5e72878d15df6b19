"""Linux system calls that Python leaves out when it is built against an old C library, as conda's is."""

import ctypes
import errno
import os
import struct
import sys

_PIDFD_OPEN, _PIDFD_GETFD = 434, 438  # The same on every architecture.
_MFD_CLOEXEC = 1
_CLONE_NEWNS, _MS_REC, _MS_SLAVE = 0x20000, 0x4000, 0x80000
_AT_FDCWD, _STATX_BTIME = -100, 0x800
_STATX = struct.Struct("=I76xqI164x")  # The fields that are filled in, and the time of birth.


def syscall(*arguments: int | bytes | None) -> int:
    if sys.platform != "linux":
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    words = (ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)
    return _checked(ctypes.CDLL(None, use_errno=True).syscall(*words))


def pidfd_open(pid: int) -> int:
    """A descriptor that becomes readable when the process ends."""
    return syscall(_PIDFD_OPEN, pid, 0)


def pidfd_getfd(process: int, descriptor: int) -> int:
    """A copy of another process's descriptor."""
    return syscall(_PIDFD_GETFD, process, descriptor, 0)


def setns(namespace: int) -> None:
    _checked(ctypes.CDLL(None, use_errno=True).setns(namespace, 0))


def unshare_mounts() -> None:
    """What is mounted from here on stays out of the machine's own namespace."""
    libc = ctypes.CDLL(None, use_errno=True)
    _checked(libc.unshare(_CLONE_NEWNS))
    _checked(libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_SLAVE), None))


def mount(kind: str, target: str, options: str) -> None:
    words = (kind.encode(), os.fsencode(target), kind.encode(), ctypes.c_ulong(0), os.fsencode(options))
    _checked(ctypes.CDLL(None, use_errno=True).mount(*words))


def memfd_create() -> int:
    if not (create := getattr(ctypes.CDLL(None, use_errno=True), "memfd_create", None)):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    return _checked(create(b"bosun", _MFD_CLOEXEC))


def created_ns(path: bytes) -> int:
    """Raises `OSError` where the file system does not keep that time."""
    if statx := getattr(ctypes.CDLL(None, use_errno=True), "statx", None):
        _checked(statx(_AT_FDCWD, path, 0, _STATX_BTIME, buffer := ctypes.create_string_buffer(_STATX.size)))
        filled, seconds, nanoseconds = _STATX.unpack(buffer.raw)
        if filled & _STATX_BTIME and seconds:
            return seconds * 10**9 + nanoseconds
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
