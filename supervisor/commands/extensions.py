"""The commands on extensions: /skills, /skill, /trace, /config, /reload and /mcp."""

from ...protocol.interaction import Info, Table
from ...protocol.text import counted, headline
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..errors import UsageError, did_you_mean
from ..journal.entries import Switched
from ..skills.types import SkillOrRule
from .arguments import words_of
from .base import one_of

SWITCHES = ("load", "unload")


async def skills(agent: Agent, _: str) -> None:
    """List the skills and rules."""

    def mark(skill: SkillOrRule) -> str:
        is_offered = skill.kind == "skill" and skill.is_listed and agent.skills.applies(skill)
        return "*" if agent.skills.is_active(skill) else "+" if is_offered else " "

    def about(skill: SkillOrRule) -> str:
        scope = ", ".join([*skill.agents, *skill.paths])
        return (f"(for {scope}) " if scope else "") + headline(skill.description, 100)

    skills = sorted(agent.skills.all, key=lambda one: (one.kind, one.name))
    rows = tuple((f"{mark(one)} {one.name}", one.kind, one.origin, about(one)) for one in skills)
    await agent.frontend.emit(Table("Skills and rules (* is active; the model can load +)", rows))


async def skill(agent: Agent, argument: str) -> None:
    """Load or unload a skill or a rule."""
    action, _, name = argument.partition(" ")
    if not (name := name.strip().removeprefix("/")):
        raise UsageError("Write /skill load <name> or /skill unload <name>. /skills lists them.")
    action, skills = one_of(action, SWITCHES), agent.session.skills.by_any_name
    if not (skill := skills.get(name)):
        raise UsageError(
            f"No skill or rule is called {name!r}.{did_you_mean(name, skills) or ' /skills lists them.'}"
        )
    if action == "load":
        agent.skills.switch_on(skill, "loaded by you")
    else:
        agent.journal.append(Switched(skill.name, "off"))
    await agent.frontend.emit(Info(f"The {skill.kind} {name} is {action}ed from the next request."))


async def trace(agent: Agent, _: str) -> None:
    """Show the hooks, rules, tools, skills and subagents of the last turn."""
    skills = agent.skills.all
    traced = list(agent.conversation.trace.entries)
    named = {one.name for one in traced if one.kind in ("rule", "skill")}
    rows = [
        (one.kind, one.name, "in force", "")
        for one in skills
        if agent.skills.is_active(one) and one.name not in named
    ]
    for one in traced:
        time = "" if one.seconds is None else f"{one.seconds * 1000:,.0f} ms"
        rows.append(
            (
                one.kind,
                (f"{one.agent}: " if one.agent else "") + headline(one.name, 60),
                headline(one.outcome, 160),
                time,
            )
        )
    await agent.frontend.emit(
        Table("The last turn", tuple(rows)) if rows else Info("Nothing ran in the last turn.")
    )


async def config(agent: Agent, wish: str) -> TurnRequest:
    """Have the model change your settings, hooks, commands or skills. You approve a diff."""
    from ..agent.config_proposal import briefing

    if not wish:
        raise UsageError("Say what you want, as in: /config run ruff format after every edit")
    if agent.frontend.attendance == "nobody":
        raise UsageError(
            "/config needs a person to approve its changes. Run it in a terminal, without --json."
        )
    return TurnRequest(wish, briefing(agent.config.home), mode="config")


async def reload(agent: Agent, _: str) -> None:
    """Read the settings, instructions, skills, commands, hooks and servers again."""
    from ..agent.reload import reload_extensions

    caveat = await reload_extensions(
        agent, agent.frontend.ask if agent.frontend.attendance == "present" else None
    )
    skills = agent.session.skills
    hooks = sum(map(len, agent.session.hooks.by_event.values()))
    counts = (
        *(
            counted(sum(one.kind == kind for one in skills.by_name.values()), kind)
            for kind in ("skill", "rule")
        ),
        counted(len({one.name for one in skills.commands.values()}), "command"),
        counted(hooks, "hook"),
    )
    await agent.frontend.emit(Info(f"Reloaded: {', '.join(counts)}. {caveat}".strip()))


async def mcp(agent: Agent, argument: str) -> None:
    """List the MCP servers or one's tools; add, remove, reconnect or sign in to them."""
    from ..agent.reload import reload_servers
    from ..mcp import manage

    frontend = agent.frontend
    servers = agent.session.mcp.load()
    action, *words = words_of(argument) or ["list"]
    match action:
        case "list":
            pass
        case "add":
            manage.add_server(agent.config.home, words)
            await reload_servers(agent)
        case "remove":
            outcome = manage.remove_server(
                agent.config.home, agent.config.files.folder, manage.the_name(action, words)
            )
            await reload_servers(agent)
            await frontend.emit(Info(outcome))
            return
        case "login" | "logout":
            server = servers.named(manage.the_name(action, words))
            await (manage.log_in if action == "login" else manage.log_out)(
                server, servers.deps, frontend.emit
            )
            await servers.reset(server.name)
        case "reload":
            await reload_servers(agent, frontend.ask if frontend.attendance == "present" else None)
            for name in list(servers.by_name):
                if frontend.attendance == "present":
                    await manage.confirm_changes(servers.named(name), frontend)
                await servers.reset(name)
        case _:
            await servers.settled([server := servers.named(action)])
            await frontend.emit(manage.details(server))
            return
    if waiting := [
        one.name for one in servers.by_name.values() if one.state in ("not started", "connecting")
    ]:
        await frontend.emit(Info(f"Connecting to {', '.join(waiting)}…"))
    await servers.settled()
    await frontend.emit(manage.overview(servers.by_name.values()))
