"""`/land`, and what `/quit` asks in a worktree."""

from ...protocol.events import Error, Option
from ...protocol.interaction import Info, Quit
from ...protocol.text import listed
from ..agent.state import Agent
from ..errors import ChecksFailError, UsageError, UserError
from ..worktrees.location import worktree_around
from .base import Reopen
from .workflows import require_none_running


async def land(agent: Agent, argument: str) -> Reopen | None:
    """Merge a worktree or a subagent's branch into its base branch, if the checks pass."""
    from ..git.plumbing import BRANCH_PREFIX

    if len(argument.split()) > 1 or (argument.startswith("-") and argument != "--all"):
        raise UsageError("Give the name of one worktree or branch, or --all.")
    if argument == "--all":
        names = await _all(agent)
    else:
        names = [argument.removeprefix(BRANCH_PREFIX) or _own(agent) or await _pick(agent)]
    return await _land_each(agent, list(filter(None, names)), quits=agent.frontend.attendance != "present")


async def quit_(agent: Agent, _: str) -> Reopen | None:
    if (name := _own(agent)) and agent.frontend.attendance == "present" and _is_quiet(agent):
        from ..subagents.landing.leaving import ask_what_becomes_of_it, remove_on_closing

        match await ask_what_becomes_of_it(agent, name):
            case "l":
                return await _land_each(agent, [name], quits=True)
            case "d":
                await remove_on_closing(agent, "", discards=True, quits=True)
                return Reopen(quits=True)
    await agent.frontend.emit(Quit())
    return None


async def _land_each(agent: Agent, names: list[str], *, quits: bool) -> Reopen | None:
    """One that fails does not hold up the rest. The session's own goes last, and only goes if all landed."""
    from ..subagents.landing import steps
    from ..subagents.landing.leaving import remove_on_closing

    if names and agent.permissions.is_read_only:
        raise UserError(
            "Landing makes changes, which are refused now. Change the mode or the permission first."
        )
    own, failures = _own(agent), dict[str, UserError]()
    for name in sorted(names, key=lambda name: name == own):
        try:
            words = await steps.land(agent, name)
        except UserError as error:
            if len(names) == 1:
                raise
            failures[name] = error
            await agent.frontend.emit(Error(str(error)))
            continue
        if name == own and not failures:
            await remove_on_closing(agent, words, discards=False, quits=quits)
            session = agent.journal.header.id if agent.journal.saved.is_used else None
            return Reopen(session, keeps_status=True, leaves_worktree=True, quits=quits)
        await agent.frontend.emit(Info(words))
    if failures:
        kind = (
            ChecksFailError if all(isinstance(e, ChecksFailError) for e in failures.values()) else UserError
        )
        raise kind(f"{len(failures)} of {len(names)} did not land: {listed(list(failures), 10)}.")
    return None


async def _all(agent: Agent) -> list[str]:
    from ..subagents.landing.steps import session_git
    from ..worktrees.listing import waiting_to_land

    if not (names := await waiting_to_land(await session_git(agent), agent.config.home)):
        await agent.frontend.emit(Info("There is nothing to land."))
    return names


async def _pick(agent: Agent) -> str:
    from ..subagents.landing.steps import session_git
    from ..worktrees.listing import entries

    if agent.frontend.attendance != "present":
        raise UsageError("Name what is to land, or give --all. `bosun worktrees` lists them.")
    found = [one for one in await entries(await session_git(agent), agent.config.home) if one.branch]
    if not found:
        raise UserError("There is no worktree or subagent's branch to land.")
    return await agent.frontend.pick("Land which?", (Option(e.name, e.name, e.summary) for e in found)) or ""


def _own(agent: Agent) -> str | None:
    return around.copy.name if (around := worktree_around(agent.workspace.root)) else None


def _is_quiet(agent: Agent) -> bool:
    try:
        require_none_running(agent, "land")
    except UsageError:
        return False
    return True
