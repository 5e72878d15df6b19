"""The program's first lines. Every import here delays every start."""

import gc
import os
import sys

from ...protocol import __version__


def main() -> int:
    if sys.argv[1:] in (["--version"], ["-V"]):
        print(f"bosun {__version__}")
        return 0
    _forget_pythonpath()
    # Imports make many objects and no garbage. The default threshold would scan them over and over.
    gc.set_threshold(100_000)
    try:
        from .app import run_command_line

        return run_command_line(sys.argv[1:])
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()  # Nor is there a point in collecting on the way out.


def _forget_pythonpath() -> None:
    """It is meant for the user's project, whose `msgpack.py` must not stand in for ours."""
    if (setting := os.environ.get("PYTHONPATH")) and not sys.flags.ignore_environment:
        theirs = {os.path.abspath(folder) for folder in setting.split(os.pathsep)}
        ours = (sys.prefix + os.sep, sys.base_prefix + os.sep + "lib")
        sys.path[:] = [entry for entry in sys.path if entry not in theirs or entry.startswith(ours)]
