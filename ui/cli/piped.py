"""Input from a pipe, which is used whole or refused."""

import contextlib
import glob
import os
import select
import signal
import stat
import sys
import threading

from .errors import CommandLineError

MAX_PIPED_BYTES = 32 * 2**20  # The largest file that grep_files searches.
_SILENCE_S = 3.0
_TOO_LATE = (
    "input arrived on stdin after the run had begun without it, so the run is stopped. "
    "Write it sooner, or start `cat | bosun ...`, which waits."
)
_SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "zsh"})


def read_piped(*, may_be_unused: bool) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data = bytearray()
    patience_s: float | None = _SILENCE_S
    while len(data) <= MAX_PIPED_BYTES:
        if not _is_readable(patience_s):
            # Some CI systems leave a pipe open that nobody will ever write to.
            if may_be_unused and not data and not _has_a_writer() and not _is_readable(0):
                _say("stdin is ignored, since no program writes to it (</dev/null skips the wait)")
                threading.Thread(target=_stop_at_late_input, daemon=True).start()
                return ""
            _say("waiting for the end of stdin (</dev/null runs without it)")
            patience_s = None
        elif chunk := _read_some():
            data += chunk
        else:
            break
    if len(data) > MAX_PIPED_BYTES:
        raise CommandLineError(
            f"the piped input is over the limit of {MAX_PIPED_BYTES >> 20} MiB. "
            "Save it to a file, and name that in the task."
        )
    if b"\0" in data:
        raise CommandLineError(
            "the piped input is binary or UTF-16. Pipe UTF-8 text, or name the file in the task."
        )
    text = data.decode("utf-8-sig", "backslashreplace").rstrip("\n")
    return text if text.strip() else ""


def say_if_piped() -> None:
    """For a subcommand that reads none. A git hook may be given some, so that is no error."""
    is_a_pipe = sys.stdin is not None and stat.S_ISFIFO(os.fstat(0).st_mode)
    if is_a_pipe and (_has_a_writer() or (_is_readable(0) and _read_some())):
        _say("this subcommand takes no piped input, so stdin is ignored")


def _stop_at_late_input() -> None:
    """A parent that is slow to write looks like one that never will. Without its input, the run is wrong."""
    while _is_readable(None) and (chunk := _read_some()):
        if chunk.strip():
            with contextlib.suppress(OSError):
                os.write(2, f"bosun: {_TOO_LATE}\n".encode())
            os.kill(os.getpid(), signal.SIGTERM)
            return


def _has_a_writer() -> bool:
    """Whether stdin is a program's output, as against a pipe that a parent merely holds open."""
    import psutil  # Only a silent pipe pays for it.

    if not stat.S_ISFIFO(os.fstat(0).st_mode):
        return False
    if any(_holds_stdin(pid, "[12]") for pid in psutil.pids()):
        return True
    ancestors = {parent.pid for parent in psutil.Process().parents()}
    if any(_has_put_stdout_aside(pid) for pid in psutil.pids() if pid not in ancestors):
        return True
    # A writer under sudo cannot be looked into, but a shell gives a pipeline one process group.
    strangers = (
        pid for pid in psutil.pids() if pid not in ancestors and not os.access(f"/proc/{pid}/fd", os.R_OK)
    )
    return not any(_holds_stdin(pid, "*") for pid in ancestors) and any(map(_is_in_our_group, strangers))


def _holds_stdin(pid: int, descriptors: str) -> bool:
    for link in glob.glob(f"/proc/{pid}/fd/{descriptors}"):
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(link), os.fstat(0)):
                return True
    return False


def _has_put_stdout_aside(pid: int) -> bool:
    """During a redirection a shell keeps it at 10 or above. Unlike a leaked descriptor, it closes on exec."""
    with contextlib.suppress(OSError):
        if os.path.basename(os.readlink(f"/proc/{pid}/exe")) not in _SHELLS:
            return False
        for number in os.listdir(f"/proc/{pid}/fd"):
            if int(number) >= 10 and _holds_stdin(pid, number):
                with open(f"/proc/{pid}/fdinfo/{number}") as info:
                    flags = next(int(line.split()[1], 8) for line in info if line.startswith("flags:"))
                if flags & os.O_WRONLY and flags & os.O_CLOEXEC:
                    return True
    return False


def _is_in_our_group(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return pid != os.getpid() and os.getpgid(pid) == os.getpgrp()
    return False


def _is_readable(within_s: float | None) -> bool:
    return bool(select.select([0], [], [], within_s)[0])


def _read_some() -> bytes:
    try:
        return os.read(0, 2**16)
    except OSError:  # nohup leaves a stdin that cannot be read.
        return b""


def _say(message: str) -> None:
    print(f"bosun: {message}", file=sys.stderr)
