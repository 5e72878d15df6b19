"""A command's limits, and what the model is told when it passes one."""

from pathlib import Path

from ...protocol.jobs import Limits, OverLimit
from ..processes.cgroups import default_memory_mb
from ..settings.schema import Settings


def command_limits(settings: Settings) -> Limits:
    return Limits(settings.max_command_memory_mb or default_memory_mb(), settings.max_command_processes)


def limit_remark(over: OverLimit) -> str:
    used, unit, setting = (
        (f"{over.used} MB of memory", " MB", "max_command_memory_mb")
        if over.resource == "memory"
        else (f"{over.used} processes", "", "max_command_processes")
    )
    return (
        f"It used {used}, over the limit of {over.limit}{unit}, so all its processes were ended. "
        f"Make it use less, or the user can raise {setting}"
    )


def full_disk_remark(home: Path, tmp: str | None) -> str:
    """The sandbox's /tmp, if there is one, is on the disk of bosun's home."""
    if tmp:
        return f"The disk of the session's /tmp ({tmp}) is full. Remove what you do not need from $TMPDIR"
    return f"The disk that holds {home} is full. Remove what you have written and do not need"
