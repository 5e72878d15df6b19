"""The /ps command."""

import re

from ...protocol.events import Option
from ...protocol.interaction import Info, Table
from ...protocol.text import headline
from ..agent.state import Agent
from ..errors import UsageError

_MAX_ROWS = 200


async def ps(agent: Agent, argument: str) -> None:
    """Show bosun's processes, or kill one and its children."""
    from ..processes.ps import kill_tree, measure_usage, process_tree  # psutil is slow to import.

    if argument and not re.fullmatch(r"kill(\s+\d+)?", argument):
        raise UsageError("Use /ps to list the processes, and /ps kill <pid> to end one.")
    tree = process_tree(agent.executor.processes)
    names = {seen.process.pid: headline(agent.conversation.redactor.text(seen.name), 60) for seen in tree}
    if not argument:
        rows = [
            (
                str(seen.process.pid),
                "· " * seen.depth + names[seen.process.pid],
                seen.label.owner,
                agent.executor.sandbox.name if seen.label.is_sandboxed else "none",
                f"{seen.cpu_percent:.0f}%",
                f"{seen.memory_bytes / 2**20:.0f} MiB",
            )
            for seen in await measure_usage(tree)
        ]
        more = [("…", f"and {len(rows) - _MAX_ROWS:,} more", "", "", "", "")] if len(rows) > _MAX_ROWS else []
        heading = ("pid", "process", "owner", "sandbox", "CPU", "memory")
        await agent.frontend.emit(Table("Processes (/ps kill ends one)", (heading, *rows[:_MAX_ROWS], *more)))
        return
    ours = {str(seen.process.pid): seen for seen in tree[1:]}
    options = [Option("", "nothing")]
    options += (Option(pid, f"{pid} {names[int(pid)]}", seen.label.owner) for pid, seen in ours.items())
    if not (pid := argument.removeprefix("kill").strip() or await agent.frontend.pick("End which?", options)):
        return
    if pid not in ours:
        raise UsageError(f"{pid} is not a process that this session has started. /ps lists them.")
    kill_tree(ours[pid].process)
    await agent.frontend.emit(Info(f"Ended {pid}, {names[int(pid)]}, and all that was below it."))
