"""The /team command. Its work is imported on first use."""

from ...protocol.interaction import Info, Table
from ...protocol.teams import TASK_MARKS, TEAM_WORDS
from ...protocol.text import headline
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..errors import UsageError, did_you_mean
from ..journal.team_entries import CONVERSATION, TeamStep
from ..permissions.roles import role_name
from ..teams.state import running_team
from ..tools.registry import may_call
from .subagents import tell


async def end_team(agent: Agent, why: str) -> None:
    if team := running_team(agent):
        from ..teams.lifecycle import finish

        await finish(team, CONVERSATION, why)


async def team(agent: Agent, argument: str) -> TurnRequest | None:
    """Start a team from a recipe; or show, pause, resume, stop or write to the one that runs."""
    from ..teams import lifecycle

    word, rest = [*argument.split(maxsplit=1), "", ""][:2]
    running, is_unfinished = running_team(agent), agent.journal.history.has_team
    match word:
        case "":
            await _show(agent)
        case "resume" if is_unfinished and not agent.frontend.shows_own_turns:
            return TurnRequest("Resume the team and coordinate it to completion.")
        case "resume" if is_unfinished:
            await (running.set_paused(False) if running else lifecycle.resume(agent))
        case "stop" if running:
            await end_team(agent, "stopped by the user")
        case "stop" if is_unfinished:
            agent.journal.append(TeamStep(finishes=True))
            await agent.frontend.emit(Info("The interrupted team is closed."))
        case "pause" if running:
            await running.set_paused(True)
        case "tell" if running:
            name, _, text = rest.strip().partition(" ")
            if name not in running.mates or not text.strip():
                raise UsageError(f"Write /team tell <name> <message>. Teammates: {', '.join(running.mates)}.")
            return await tell(agent, name, text.strip())
        case _ if word in TEAM_WORDS:
            raise UsageError("No team is running. /team lists the recipes.")
        case _:
            return _starting(agent, role_name(word), rest.strip())
    return None


def _starting(agent: Agent, slug: str, task: str) -> TurnRequest:
    from ..teams.lifecycle import recipes_of

    if slug not in (recipes := recipes_of(agent)):
        raise UsageError(
            f"No recipe is called {slug!r}.{did_you_mean(slug, recipes)} Recipes: {', '.join(recipes)}."
        )
    if faults := recipes[slug].faults(agent.permissions.known_roles.by_name):
        raise UsageError(" ".join(faults))
    if agent.journal.history.has_team:
        raise UsageError("This conversation has a team already. /team shows it, and /team stop ends it.")
    if not may_call(agent.tool_context(), "team_start"):
        raise UsageError(
            f"The agent {agent.permissions.role.name} cannot start a team. /code switches to one that can."
        )
    prompt = f'Start the "{slug}" team recipe and coordinate it to completion.\n\n{task}'.rstrip()
    return TurnRequest(prompt, f'Call team_start(recipe="{slug}").')


async def _show(agent: Agent) -> None:
    from ..teams.lifecycle import recipes_of

    frontend = agent.frontend
    if not (running := running_team(agent)):
        rows = tuple((one.slug, headline(one.description, 100)) for one in recipes_of(agent).values())
        await frontend.emit(Table("Recipes: /team <name> [task] starts one", rows))
        if agent.journal.history.has_team:
            await frontend.emit(Info("A team was interrupted here. /team resume brings it back."))
        return
    shown = running.shown
    members = (
        (one.name + (" [driver]" if one.is_driver else ""), one.role, "working" if one.is_working else "idle")
        for one in shown.members
    )
    await frontend.emit(Table(f"Team {shown.id}: {shown.state}", tuple(members)))
    tasks = (
        (f"{TASK_MARKS[one.state]} #{one.id}", one.title, f"{one.state} {one.owner}".strip())
        for one in shown.tasks
    )
    await frontend.emit(Table(f"Board: {shown.progress}", tuple(tasks)))
