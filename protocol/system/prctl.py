"""Linux prctl settings: subreaper, dumpability and privileges. Elsewhere they do nothing."""

import ctypes
import struct
import sys

_SET_DUMPABLE = 4
_SET_CHILD_SUBREAPER = 36
_SET_NO_NEW_PRIVILEGES = 38
_CAPABILITIES_VERSION_3 = 0x20080522
_OWNER_CAPABILITIES = 0b1011  # CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER.


def adopt_orphans() -> None:
    """Descendants whose parent dies become our children instead of init's, so none gets out of sight."""
    _prctl(_SET_CHILD_SUBREAPER, 1)


def hide_memory() -> None:
    """Other processes of this user can no longer read our memory, descriptors or environment in /proc."""
    _prctl(_SET_DUMPABLE, 0)


def forbid_new_privileges() -> None:
    _prctl(_SET_NO_NEW_PRIVILEGES, 1)


def drop_privileges(*, overrides_owners: bool) -> None:
    """For good: neither a setuid program nor being root brings any back."""
    forbid_new_privileges()
    kept = _OWNER_CAPABILITIES if overrides_owners else 0
    header = ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITIES_VERSION_3, 0))
    if ctypes.CDLL(None, use_errno=True).capset(header, struct.pack("=6I", kept, kept, 0, 0, 0, 0)) != 0:
        raise OSError(ctypes.get_errno(), "capset failed")


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        arguments = map(ctypes.c_ulong, (value, 0, 0, 0))
        if ctypes.CDLL(None, use_errno=True).prctl(option, *arguments) != 0:
            raise OSError(ctypes.get_errno(), f"prctl({option}) failed")
