"""A command's limits, and what the model is told when it passes one."""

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
        f"Make it use less, or ask the user to raise {setting}"
    )
