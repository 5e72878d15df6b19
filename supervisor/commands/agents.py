"""Switching the conversation's agent, and its team. Their work is imported when it is used."""

import functools

from ...protocol.events import Notice
from ...protocol.interaction import Info, Table
from ...protocol.teams import TASK_MARKS, TEAM_WORDS
from ...protocol.text import headline
from ..agent.state import Session
from ..agent.switch import agent_called, available_agents, switch_agent
from ..errors import UsageError, did_you_mean
from ..hooks.runner import require_accepted
from ..journal.team_entries import CONVERSATION, TeamStep
from ..permissions.roles import AGENT_ALIASES, AGENTS, role_name
from ..tools.registry import may_call
from .base import Command, Task


async def agent(session: Session, name: str) -> None:
    """List the agents, or give this conversation to another."""
    if not name:
        roles = available_agents(session).values()
        rows = (
            (f"{'*' if one.name == session.role.name else ' '} {one.name}", headline(one.description, 100))
            for one in roles
        )
        await session.emit(Table("Agents", tuple(rows)))
        return
    if (role := agent_called(name, session)).name != session.role.name:
        await end_team(session, "the agent was switched")
    switch_agent(role, session)
    caveat = f" Its model, {role.model}, is for helpers; /model changes yours." if role.model else ""
    await session.emit(
        Info(f"The agent is {role.name}: {headline(role.description, 100).removesuffix('.')}.{caveat}")
    )


async def _switch_to(name: str, session: Session, _: str) -> None:
    await agent(session, name)


SHORTCUTS = [
    Command(
        name,
        functools.partial(_switch_to, name),
        needs_rest=True,
        summary=f"Switch to the agent {AGENT_ALIASES.get(name, name)}",
    )
    for name in (*AGENTS, *AGENT_ALIASES)
]


async def end_team(session: Session, why: str) -> None:
    if team := session.team:
        from ..teams.lifecycle import finish

        await finish(team, CONVERSATION, why)


async def team(session: Session, argument: str) -> Task | None:
    """Start a team from a recipe; or show, pause, resume, stop or write to the one that runs."""
    from ..teams import lifecycle

    word, rest = [*argument.split(maxsplit=1), "", ""][:2]
    running, is_unfinished = session.team, session.journal.history.has_team
    match word:
        case "":
            await _show(session)
        case "resume" if is_unfinished and session.attendance != "present":
            return Task("Resume the team and coordinate it to completion.")
        case "resume" if is_unfinished:
            await (running.set_paused(False) if running else lifecycle.resume(session))
        case "stop" if running:
            await end_team(session, "stopped by the user")
        case "stop" if is_unfinished:
            session.journal.append(TeamStep(finishes=True))
            await session.emit(Info("The interrupted team is closed."))
        case "pause" if running:
            await running.set_paused(True)
        case "tell" if running:
            name, _, text = rest.strip().partition(" ")
            if name not in running.mates or not text.strip():
                raise UsageError(f"Write /team tell <name> <message>. Teammates: {', '.join(running.mates)}.")
            await require_accepted(session, text)
            running.idle_letters = 0
            running.tell(name, text.strip(), "the user")
            if running.is_paused:
                await session.emit(Notice(f"{name} reads that after /team resume."))
        case _ if word in TEAM_WORDS:
            raise UsageError("No team is running. /team lists the recipes.")
        case _:
            return _starting(session, role_name(word), rest.strip())
    return None


def _starting(session: Session, slug: str, task: str) -> Task:
    from ..teams.lifecycle import recipes_of

    if slug not in (recipes := recipes_of(session)):
        raise UsageError(
            f"No recipe is called {slug!r}.{did_you_mean(slug, recipes)} Recipes: {', '.join(recipes)}."
        )
    if faults := recipes[slug].faults(session.crew.roles):
        raise UsageError(" ".join(faults))
    if session.journal.history.has_team:
        raise UsageError("This conversation has a team already. /team shows it, and /team stop ends it.")
    if not may_call(session, "team_start"):
        raise UsageError(
            f"The agent {session.role.name} cannot start a team. /code switches to one that can."
        )
    prompt = f'Start the "{slug}" team recipe and coordinate it to completion.\n\n{task}'.rstrip()
    return Task(prompt, f'Call team_start(recipe="{slug}").')


async def _show(session: Session) -> None:
    from ..teams.lifecycle import recipes_of

    if not (running := session.team):
        rows = tuple((one.slug, headline(one.description, 100)) for one in recipes_of(session).values())
        await session.emit(Table("Recipes: /team <name> [task] starts one", rows))
        if session.journal.history.has_team:
            await session.emit(Info("A team was interrupted here. /team resume brings it back."))
        return
    shown = running.shown
    members = (
        (one.name + (" [driver]" if one.is_driver else ""), one.role, "working" if one.is_working else "idle")
        for one in shown.members
    )
    await session.emit(Table(f"Team {shown.id}: {shown.state}", tuple(members)))
    tasks = (
        (f"{TASK_MARKS[one.state]} #{one.id}", one.title, f"{one.state} {one.owner}".strip())
        for one in shown.tasks
    )
    await session.emit(Table(f"Board: {shown.progress}", tuple(tasks)))
