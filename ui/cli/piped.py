"""A task from the command line, from a pipe, or from both."""

import os
import select
import sys

from .failure import CommandLineError

MAX_PIPED_BYTES = 2**20
_SILENCE_S = 3.0


def task_with_piped_input(task: str, example: str) -> str:
    task = task.strip()
    piped = _read_piped(may_be_unused=bool(task))
    if not task and not piped:
        raise CommandLineError(f"there is no task. Give one, as in: bosun {example}")
    return f"{task}\n\n[stdin]\n{piped}" if task and piped else task or piped


def _read_piped(*, may_be_unused: bool) -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    data = bytearray()
    patience_s: float | None = _SILENCE_S
    while len(data) <= MAX_PIPED_BYTES:
        if not select.select([0], [], [], patience_s)[0]:
            # Some CI systems leave a pipe open that nobody will ever write to.
            if may_be_unused and not data:
                _say(f"stdin was silent for {_SILENCE_S:g} s and is ignored (</dev/null skips the wait)")
                return ""
            _say("waiting for the end of stdin")
            patience_s = None
        elif chunk := _read_some():
            data += chunk
        else:
            break
    if b"\0" in data:
        raise CommandLineError(
            "the piped input is binary or UTF-16. Pipe UTF-8 text, or name the file in the task."
        )
    text = data[:MAX_PIPED_BYTES].decode("utf-8-sig", "replace").replace("\r\n", "\n").rstrip("\n")
    if len(data) > MAX_PIPED_BYTES:
        _say("the piped input was cut at 1 MiB")
        return f"{text}\n[the rest was cut: stdin is limited to 1 MiB]"
    return text if text.strip() else ""


def _read_some() -> bytes:
    try:
        return os.read(0, 2**16)
    except OSError:  # nohup leaves a stdin that cannot be read.
        return b""


def _say(message: str) -> None:
    print(f"bosun: {message}", file=sys.stderr)
