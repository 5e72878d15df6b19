"""The changes that a verifier is shown. They come from checkpoints, so the user's own are not among them."""

import os
from collections.abc import Callable
from pathlib import Path

import msgspec

from ...protocol.checkpoints import Origin
from ...protocol.text import one_line
from ..agent.state import Agent
from ..checkpoints.undo import in_effect, of_calls
from ..context.diffs import in_parts, split_to_fit
from ..conversation.turn import Turn
from ..git.changes import between
from .registry import subagents_of


async def diff_of_turn(agent: Agent, turn: Turn) -> list[str]:
    """In parts that each fit a request."""
    if isolation := agent.parent and subagents_of(agent).running[agent.name].isolation:
        git = msgspec.structs.replace(agent.executor.git, folder=isolation.mirror.copy)
        changes = await between(git, isolation.base, await isolation.present_tree())
        return await in_parts(agent.conversation, agent.permissions.gate, changes) if changes.files else []
    diffs = await diffs_by_file(agent, lambda origin: origin.turn == turn.began_at)
    return await split_to_fit(agent.conversation, "", list(diffs.values())) if diffs else []


async def diffs_by_file(agent: Agent, is_wanted: Callable[[Origin], bool]) -> dict[str, str]:
    checkpoints = agent.executor.checkpoints
    await checkpoints.settle()
    standing = of_calls(in_effect((await checkpoints.browse(agent.executor)).checkpoints))
    if not (ids := [one.id for one in standing if is_wanted(one.origin)]):
        return {}
    is_guarded, diffs = agent.permissions.gate.guard(), {}
    for diff in (await checkpoints.compare(agent.executor, ids)).diffs:
        path = Path(os.fsdecode(diff.path))
        name = one_line(agent.workspace.show(path))
        hunks = "[Withheld, since it may hold credentials.]" if is_guarded(path) else diff.hunks
        diffs[name] = f"--- {name}\n{hunks}\n"
    return diffs
