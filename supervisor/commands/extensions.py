"""Seeing and changing what a session is extended with."""

from ...protocol.interaction import Info, Table
from ...protocol.text import counted, headline
from ..agent.state import Session
from ..errors import UsageError, did_you_mean
from ..journal.entries import Switched
from ..skills.prompt import applies, is_active, switch_on
from ..skills.types import SkillOrRule
from .base import Task, one_of
from .custom import words_of

SWITCHES = ("load", "unload")


async def skills(session: Session, _: str) -> None:
    """List the skills and rules."""

    def mark(guide: SkillOrRule) -> str:
        is_offered = guide.kind == "skill" and guide.is_listed and applies(guide, session)
        return "*" if is_active(guide, session) else "+" if is_offered else " "

    def about(guide: SkillOrRule) -> str:
        scope = ", ".join([*guide.agents, *guide.paths])
        return (f"(for {scope}) " if scope else "") + headline(guide.description, 100)

    guides = sorted(session.extensions.guides.values(), key=lambda one: (one.kind, one.name))
    rows = tuple((f"{mark(one)} {one.name}", one.kind, one.origin, about(one)) for one in guides)
    await session.emit(Table("Skills and rules (* is active; the model can load +)", rows))


async def skill(session: Session, argument: str) -> None:
    """Put a skill or a rule in force, or take it out."""
    action, _, name = argument.partition(" ")
    if not (name := name.strip().removeprefix("/")):
        raise UsageError("Write /skill load <name> or /skill unload <name>. /skills lists them.")
    action, guides = one_of(action, SWITCHES), session.extensions.guides
    if not (guide := guides.get(name)):
        raise UsageError(
            f"No skill or rule is called {name!r}.{did_you_mean(name, guides) or ' /skills lists them.'}"
        )
    if action == "load":
        switch_on(guide, session, "loaded by you")
    else:
        session.journal.append(Switched(name, "off"))
    await session.emit(Info(f"The {guide.kind} {name} is {action}ed from the next request."))


async def trace(session: Session, _: str) -> None:
    """Show the hooks, rules, tools, skills and helpers of the last turn."""
    guides = session.extensions.guides.values()
    traced = list(session.extensions.trace)
    named = {one.name for one in traced if one.kind in ("rule", "skill")}
    rows = [
        (one.kind, one.name, "in force", "")
        for one in guides
        if is_active(one, session) and one.name not in named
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
    await session.emit(Table("The last turn", tuple(rows)) if rows else Info("Nothing ran in the last turn."))


async def config(session: Session, wish: str) -> Task:
    """Have the model change your settings, hooks, commands or skills. You approve a diff."""
    from .configure import briefing

    if not wish:
        raise UsageError("Say what you want, as in: /config run ruff format after every edit")
    if session.attendance == "nobody":
        raise UsageError(
            "/config needs a person to approve its changes. Run it in a terminal, without --json."
        )
    return Task(wish, briefing(session), errand="config")


async def reload(session: Session, _: str) -> None:
    """Read the settings, instructions, skills, commands, hooks and servers again."""
    from .reload import reload_extensions

    caveat = await reload_extensions(session, session.asker.ask if session.attendance == "present" else None)
    extensions = session.extensions
    hooks = sum(map(len, extensions.hooks.values()))
    counts = (
        *(
            counted(sum(one.kind == kind for one in extensions.guides.values()), kind)
            for kind in ("skill", "rule")
        ),
        counted(len(set(extensions.commands.values())), "command"),
        counted(hooks, "hook"),
    )
    await session.emit(Info(f"Reloaded: {', '.join(counts)}. {caveat}".strip()))


async def mcp(session: Session, argument: str) -> None:
    """List the MCP servers or one's tools; add, remove, reconnect or sign in to them."""
    from ..mcp import manage
    from ..mcp.registry import servers_of
    from .reload import reload_servers

    servers = servers_of(session)
    action, *words = words_of(argument) or ["list"]
    match action:
        case "list":
            pass
        case "add":
            manage.add_server(session.home, words)
            await reload_servers(session)
        case "remove":
            outcome = manage.remove_server(session.home, manage.the_name(action, words))
            await reload_servers(session)
            await session.emit(Info(outcome))
            return
        case "login" | "logout":
            server = servers.named(manage.the_name(action, words))
            await (manage.log_in if action == "login" else manage.log_out)(
                server, servers.around, session.emit
            )
            await servers.reset(server.name)
        case "reload":
            await reload_servers(session, session.asker.ask if session.attendance == "present" else None)
            for name in list(servers.by_name):
                await servers.reset(name)
        case _:
            await servers.settled([server := servers.named(action)])
            await session.emit(manage.details(server))
            return
    if waiting := [
        one.name for one in servers.by_name.values() if one.state in ("not started", "connecting")
    ]:
        await session.emit(Info(f"Connecting to {', '.join(waiting)}…"))
    await servers.settled()
    await session.emit(manage.overview(servers.by_name.values()))
