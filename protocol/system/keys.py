"""Scrubbing inherited API keys from the process's environment."""

import ctypes
import os

from . import prctl


def is_key_variable(name: str) -> bool:
    return name.upper().endswith(("_API_KEY", "_API_TOKEN")) or name in ("HF_TOKEN", "ANTHROPIC_AUTH_TOKEN")


def take_environment() -> dict[str, str]:
    """The whole environment. Afterwards its keys are in neither `os.environ` nor /proc/<pid>/environ."""
    inherited = dict(os.environ)
    prctl.hide_memory()
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    for name in filter(is_key_variable, inherited):
        # /proc shows the block that the process started with, and root can read it whatever prctl says.
        if address := getenv(os.fsencode(name)):
            ctypes.memset(address, 0, len(ctypes.string_at(address)))
        del os.environ[name]
    return inherited
