"""The commands on subagents: /agents, /helpers, /attempts and /apply."""

import time

from ...protocol.events import Excerpt, HelperEnded, Option
from ...protocol.interaction import Info, Table
from ...protocol.text import counted, headline, valid_text
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..conversation.state import Conversation
from ..conversation.turn import Turn
from ..errors import UsageError, UserError, did_you_mean
from ..journal.entries import Noted
from ..journal.reader import JOURNAL_NAME, read_saved
from ..permissions.roles import MODEL_FAMILIES, Role
from ..settings.presets import serves_claude
from ..settings.schema import MAX_HELPERS
from ..subagents.registry import subagents_of
from ..tools.replay import replay

_MAX_SHOWN_EVENTS = 500


async def agents(agent: Agent, _: str) -> None:
    """List the roles that a subagent can have."""
    roles = agent.permissions.known_roles.by_name.values()
    rows = tuple(
        (role.name, headline(role.description, 100), _terms(role, agent.conversation)) for role in roles
    )
    await agent.frontend.emit(Table("Roles", rows))
    own = agent.config.home / "agents"
    folders = f"{own}, ~/.claude/agents and, once trusted, .bosun/agents and .claude/agents"
    await agent.frontend.emit(Info(valid_text(f"Agent files are read from {folders}.")))


async def helpers(agent: Agent, argument: str) -> TurnRequest | None:
    """Show a subagent's transcript, send it a message, or stop it."""
    frontend = agent.frontend
    running, states = subagents_of(agent).running, _states(agent)
    if not states:
        await frontend.emit(Info("No subagent has run in this session."))
        return None
    if not argument and (frontend.attendance != "present" or frontend.asker.is_busy):
        await frontend.emit(Table("Subagents", tuple(states.items())))
        return None
    options = [
        *(Option(name, name, state) for name, state in states.items() if name in running),
        *(Option(f"stop {name}", f"stop {name}", "the others go on") for name in running),
        *(Option(name, name, state) for name, state in states.items() if name not in running),
    ]
    match (argument or await frontend.pick("Subagents", options) or "").split(maxsplit=2):
        case []:
            pass
        case ["stop", name] if name in running:
            running[name].scope.cancel()
        case ["stop", name] if name in states:
            await frontend.emit(Info(f"{name} has already ended."))
        case ["tell", name, text]:
            return await tell(agent, name, text)
        case [name] if name in states:
            await show_transcript(agent, name)
        case [*_, name]:
            hint = did_you_mean(name, states) or " /helpers lists them."
            raise UsageError(
                f"Use /helpers <name>, /helpers stop <name> or /helpers tell <name> <text>.{hint}"
            )
    return None


async def tell(agent: Agent, name: str, text: str) -> TurnRequest | None:
    """To a helper or a teammate. Where its result could start no turn, one has to wait for it."""
    from ..subagents.helpers import message

    await agent.hooks.require_accepted(text)
    await agent.frontend.emit(Info(await message(agent, name, text, is_from_user=True)))
    if agent.frontend.shows_own_turns:
        return None
    return TurnRequest(f"I have just written to {name}. Wait for it, and tell me what comes of that.")


async def show_transcript(agent: Agent, name: str) -> None:
    from ..subagents.spawn import journals_folder

    if not ((folder := journals_folder(agent) / name) / JOURNAL_NAME).exists():
        await agent.frontend.emit(Info(f"{name} has said nothing."))
        return
    is_running = name in subagents_of(agent).running
    past = [
        event
        for part in replay(read_saved(folder).entries, agent.session.tools, is_running=is_running)
        for event in part.events
    ]
    title = (
        name
        + (", so far" if is_running else "")
        + (": the last part" if len(past) > _MAX_SHOWN_EVENTS else "")
    )
    await agent.frontend.emit(Excerpt(title, tuple(past[-_MAX_SHOWN_EVENTS:])))


async def attempts(agent: Agent, argument: str) -> TurnRequest:
    """Have several subagents try a task at once, and apply the best result."""
    from ..git.plumbing import plumbing_for

    count, *task = argument.split(maxsplit=1) or [""]
    if not (task and count.isdecimal() and len(count) < 9 and 1 <= int(count) <= MAX_HELPERS):
        raise UsageError(f"Attempts need a number up to {MAX_HELPERS}, and then the task.")
    if agent.permissions.is_read_only:
        raise UsageError(
            "Attempts make changes, which are refused now. Change the mode or the permission first."
        )
    is_anything_allowed = agent.permissions.gate.grants.in_force or any(
        r.action == "allow" for r in agent.permissions.gate.rules
    )
    if (
        agent.frontend.attendance == "nobody"
        and agent.settings.permission == "ask"
        and not is_anything_allowed
    ):
        raise UsageError(
            "Nobody is here to approve the attempts' changes. Pass --permission-mode sandboxed or auto."
        )
    await (await plumbing_for(agent.executor.git)).head()  # Said once, not by each of them.
    return TurnRequest(task[0], attempts=int(count))


async def apply(agent: Agent, branch: str) -> None:
    """Merge a subagent's branch into your files, as a step that can be undone."""
    from ..git.plumbing import plumbing_for
    from ..subagents.resolving import apply_resolving
    from ..worktrees.branches import branches

    if not branch:
        if not (known := await branches(await plumbing_for(agent.executor.git))):
            raise UsageError("No subagent has left a branch here.")
        if not (
            branch := await agent.frontend.pick(
                "Apply which branch?", (Option(one, one, headline(subject)) for one, subject in known.items())
            )
            or ""
        ):
            await agent.frontend.emit(
                Info("Nothing was applied. /apply <branch> takes one that `bosun worktrees` lists.")
            )
            return
    turn = Turn()
    turn.count_prompt(f"/apply {branch}", time.time())
    try:
        result = await apply_resolving(agent, turn, branch)
    except UserError as error:
        raise UserError(valid_text(f"{branch} was not applied. {error}")) from None
    await agent.executor.checkpoints.settle()
    if result.is_error:
        raise UserError(f"{branch} was not applied.")
    agent.journal.append(Noted(f"The user ran /apply. {result.content}"))


def _states(agent: Agent) -> dict[str, str]:
    """Those at work, then the others from the latest back. A journal without a report was cut off."""
    from ..subagents.spawn import journals_folder

    states = {
        name: f"at work · {headline(one.spec.prompt)}" for name, one in subagents_of(agent).running.items()
    }
    for entry in reversed(agent.journal.entries):
        if isinstance(entry, HelperEnded):
            states[entry.name] = f"{entry.status} · {counted(entry.steps, 'step')} · {headline(entry.task)}"
    return states | {
        one.name: "cut off" for one in journals_folder(agent).glob("*") if one.name not in states
    }


def _terms(role: Role, conversation: Conversation) -> str:
    is_unmet = role.model in MODEL_FAMILIES and not serves_claude(conversation.model.endpoint.provider)
    terms = [
        {"readonly": "read-only", "auto": ""}.get(role.at_most, f"at most {role.at_most}"),
        "" if role.commands is None else f"runs only: {', '.join(role.commands) or 'nothing'}",
        "" if role.tools is None else f"tools: {', '.join(sorted(role.tools - role.withheld)) or 'none'}",
        f"left out: {', '.join(role.unknown_tools)}" if role.unknown_tools else "",
        f"model: {'yours, in place of ' * is_unmet}{role.model}" if role.model else "",
        valid_text(str(role.path or "built in")),
    ]
    return " · ".join(filter(None, terms))
