"""Applying a branch for the user. A helper resolves any conflict, in a copy of their files."""

import functools

from ...protocol.conversation import ToolResult
from ...protocol.events import Notice
from ...protocol.jobs import Changed
from ..agent.state import Agent
from ..conversation.turn import Turn
from ..errors import ToolError, UserError
from ..git.interruption import uninterrupted
from ..journal.branches import prompts_in
from ..permissions.roles import ENGINEER
from ..tools.scheduler import run_internal
from ..worktrees.checkout import some
from ..worktrees.conflicts import begin_merge, unresolved
from ..worktrees.merging import Side, merge
from ..worktrees.records import describe
from .apply_branch import ResolvedApplyBranch, resolve_branch
from .merge_helper import MergeHelper
from .registry import SubagentSpec
from .tools import ApplyBranch

_BRIEFING = (
    "You resolve the conflicts between the user's present files and a branch that is being merged into them."
)


async def apply_resolving(agent: Agent, turn: Turn, branch: str, checks: str = "") -> ToolResult:
    """Raises `UserError`, with nothing changed, if a conflict remains or its resolution fails `checks`."""
    try:
        wanted = await resolve_branch(branch, agent.executor.git)
        *_, obstacles = await wanted.merged(agent.permissions.gate.credentials)
    except ToolError:  # The call reports it.
        wanted, obstacles = None, []
    if not (wanted and obstacles) or agent.permissions.is_read_only:
        return await run_internal(ApplyBranch(branch), agent.tool_context(turn))
    await agent.frontend.emit(Notice(f"{wanted.branch} conflicts with changes here, in {some(obstacles)}."))
    spec = SubagentSpec(
        role=ENGINEER,
        title="merge",
        prompt=f"Merge {wanted.branch}",
        hidden_context=await _both_sides(agent, wanted),
        briefing=_BRIEFING,
        settings={"check_command": checks or None, "find_checks": False},
        is_isolated=True,
        has_added_folders=False,
    )
    helper = MergeHelper(agent, spec, functools.partial(_merge, wanted))
    try:
        await helper.see_through()
        if not (resolved := helper.branch):
            raise UserError("The conflicts were resolved by keeping the files as they are.")
        return await run_internal(ApplyBranch(resolved), agent.tool_context(turn))
    finally:
        turn.requests += helper.turn.requests
        if helper.branch:
            async with uninterrupted():
                await wanted.git.holds("branch", "-D", helper.branch)


async def _merge(wanted: ResolvedApplyBranch, helper: MergeHelper, agent: Agent) -> str:
    isolation = helper.subagent.isolation
    assert isolation
    git, (start, tip) = isolation.git, wanted.changes.span

    async def conflicts() -> list[str]:
        """A merge that the model has aborted is begun again."""
        if not await git.find("MERGE_HEAD") and not await git.contains("HEAD", tip):
            head = await git.text("rev-parse", "HEAD")
            merged = await merge(git, [start], Side(head, "your files"), Side(tip, wanted.branch))
            install = functools.partial(agent.executor.ask_file_worker, expected=Changed, profile=None)
            await begin_merge(git, head, tip, merged, install)
        return await unresolved(git, await isolation.present_tree(), isolation.base)

    await helper.resolve(agent, conflicts)
    if not agent.settings.check_command:
        return "No conflict is left. No check has run on the result."
    resolve = functools.partial(helper.resolve, agent, conflicts)
    await helper.pass_checks(agent, "Make the checks pass on the merge.", resolve)
    return "No conflict is left, and the checks pass."


async def _both_sides(agent: Agent, wanted: ResolvedApplyBranch) -> str:
    task = (await describe(wanted.branch, wanted.git, agent.config.home)).task
    prompts = "".join(f"\n- {one.text[:1000]}" for one in prompts_in(agent.journal.entries)[-3:])
    since = f"\n\nWhat the user has lately asked for in their own files:{prompts}" if prompts else ""
    return f"The task of the branch {wanted.branch}:\n{task}{since}"
