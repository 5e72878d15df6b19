"""Starting a team, changing its roster, and ending it."""

import contextlib
import itertools
from collections.abc import Iterable, Sequence

import trio
from msgspec.structs import replace

from ...protocol.events import Notice, Option, Question
from ...protocol.interaction import Info
from ...protocol.teams import GRACE_S, Milestone
from ...protocol.text import headline
from ..agent.state import Agent
from ..errors import ToolError, UserError, did_you_mean
from ..journal.team_entries import BOSUN, CONVERSATION, LEAD, MailMessage, Member, TeamBegan, TeamStep
from ..permissions.roles import OTHER_NAMES, Role, role_name
from ..permissions.state import Permissions
from ..subagents.limiter import parallel_limit
from ..subagents.registry import subagents_of
from ..subagents.spawn import journals_folder
from . import board
from .prompt import COORDINATING
from .recipes import MAX_MEMBERS, RESERVED_NAMES, Recipe, bundled_recipes
from .state import running_team, teams_of
from .team import Team
from .teammate import Teammate


def recipes_of(agent: Agent) -> dict[str, Recipe]:
    return bundled_recipes() | teams_of(agent).recipes


def ad_hoc(roles: Sequence[str]) -> Recipe:
    """It has no recipe that a user has vouched for, so it only reads."""
    members: dict[str, Member] = {}
    for role in map(role_name, roles):
        name = _free_name(role, members)
        members[name] = Member(name, role)
    return Recipe("ad-hoc", "", "", "readonly", tuple(members.values()))


async def start(agent: Agent, recipe: Recipe) -> Team:
    if running_team(agent):
        raise ToolError(
            "A team is running already. Change its roster with team_spawn_teammate, or call team_finish."
        )
    if agent.journal.history.has_team:
        raise ToolError(
            "An interrupted team is waiting. team_resume brings it back, and team_finish closes it."
        )
    if len(recipe.members) > MAX_MEMBERS:
        raise ToolError(f"A team has at most {MAX_MEMBERS} members.")
    for member in recipe.members:
        await _check(agent, member)
    limiter = await parallel_limit(agent, MAX_MEMBERS)
    for member in recipe.members:
        _make_room_for(member.name, agent)
    id_ = f"{recipe.slug}-{agent.journal.header.id.rpartition('-')[2]}"
    agent.journal.append(
        TeamBegan(id_, recipe.slug, recipe.brief, recipe.permission, recipe.members, recipe.lead)
    )
    team = _bring_up(agent, limiter)
    for member in recipe.members:
        await team.announce(Milestone("spawned", f"spawned {member.name} — {member.role}"))
    return team


async def resume(agent: Agent) -> Team:
    limiter = await parallel_limit(agent, MAX_MEMBERS)
    if team := running_team(agent):  # The user and the model have both asked for it.
        return team
    record = agent.journal.history.team
    assert record
    lost = tuple(
        replace(one, state="failed") for one in record.active if not _role_called(one.role, agent.permissions)
    )
    back = [one.name for one in record.active if _role_called(one.role, agent.permissions)]
    claimed, driver = record.tasks_that_are("claimed"), record.driver if record.driver in back else ""
    absences = [f"{one.name} is not back: its role {one.role} is gone." for one in lost]
    words = [f"The team was interrupted, and has been resumed half finished ({record.progress})."]
    if claimed:
        words.append(f"{board.numbers(one.id for one in claimed)} went back on the board.")
    letters = [MailMessage(BOSUN, LEAD, " ".join([*words, *absences]))]
    letters += (
        MailMessage(
            BOSUN,
            one.owner,
            f"bosun stopped, and your task #{one.id} is open again. Claim it to go on with it.",
        )
        for one in claimed
        if one.owner in back
    )
    agent.journal.append(TeamStep(lost, board.released(claimed), tuple(letters), driver=driver))
    team = _bring_up(agent, limiter)
    news = f'team "{record.began.title}" resumed — {len(back)} teammate(s) back online'
    await team.announce(Milestone("resumed", " ".join([news, *absences])))
    return team


async def offer_to_resume(agent: Agent) -> None:
    record = agent.journal.history.team
    assert record
    facts = f"{len(record.active) + 1} agents, {record.progress}"
    options = (Option("y", "resume it"), Option("n", "close it for good"))
    question = Question("confirm", f'Team "{record.began.title}" was interrupted ({facts}). Resume?', options)
    answer = await agent.frontend.ask(question)
    if running_team(agent) or record.is_finished:  # The model has seen to it meanwhile.
        return
    with contextlib.suppress(UserError):  # The next turn reports that the disk is full.
        match answer.key:
            case "y":
                await resume(agent)
            case "n":
                agent.journal.append(TeamStep(finishes=True))
                await agent.frontend.emit(Info("resume declined — team closed."))
            case _:
                still = "the team is still interrupted and will be offered again next time"
                await agent.frontend.emit(Info(f"resume offer dismissed — {still}."))


async def spawn(team: Team, role: str, name: str, isolate: bool) -> Member:
    agent, record = team.agent, team.record
    member = Member(role_name(name) or _free_name(role_name(role), team.mates), role_name(role), isolate)
    await _check(agent, member)
    if len(team.mates) >= MAX_MEMBERS:
        raise ToolError(f"A team has at most {MAX_MEMBERS} members. Stop one first.")
    _make_room_for(member.name, agent)
    team.commit(TeamStep(members=(member,)))
    _launch(team, record.members[member.name])
    await team.announce(Milestone("spawned", f"spawned {member.name} — {member.role}"))
    return member


def member_called(team: Team, name: str, caller: str) -> Member:
    if not (member := team.record.members.get(role_name(name))):
        raise ToolError(f"No teammate is called {name!r}. Members: {', '.join(team.record.members)}.")
    if member.name == caller:
        raise ToolError("You cannot stop or replace yourself. Ask the conversation to, or call team_finish.")
    return member


async def stop(team: Team, name: str) -> None:
    if mate := team.mates.get(name):
        mate.job.stop()
        await mate.job.ended.wait()


async def replace_member(team: Team, member: Member, role: str) -> Member:
    await _check(team.agent, replace(member, name="", role=role_name(role) or member.role))
    await stop(team, member.name)
    return await spawn(team, role or member.role, member.name, member.isolate)


async def delegate(team: Team, role: str, name: str, brief: str) -> str:
    if not (wanted := role_name(name or role) or team.record.began.lead):
        raise ToolError("The recipe names no lead. Give a role, or a teammate's name.")
    has_role = [one.name for one in team.record.active if one.role == wanted and not name]
    if wanted in team.mates:
        driver = wanted
    elif has_role:
        driver = has_role[0]
    elif former := team.record.members.get(wanted):
        driver = (await spawn(team, role or former.role, former.name, former.isolate)).name
    else:
        driver = (await spawn(team, role or wanted, name, False)).name
    team.commit(
        TeamStep(driver=driver, letters=(MailMessage(CONVERSATION, driver, f"{COORDINATING}\n{brief}"),))
    )
    return driver


async def interrupt(team: Team) -> None:
    """Esc. A team that is doing nothing is left as it is."""
    if working := [one for one in team.mates.values() if one.is_working]:
        for mate in working:
            mate.interrupt()
        await team.set_paused(True)


async def finish(team: Team, caller: str, summary: str) -> str:
    """Gives what the coordinator should know. A driver that calls this ends with the others."""
    if team.is_leaving:
        raise ToolError("The session is closing. The team can be finished once it is resumed.")
    left = board.numbers(task.id for task in team.record.unfinished)
    remark = f" Not done: {left}." if left else ""
    news = MailMessage(caller, CONVERSATION, f"I have finished the team.{remark} {summary}")
    team.commit(TeamStep(letters=(news,) if caller != CONVERSATION else (), driver="", finishes=True))
    with trio.CancelScope(shield=True):
        await team.announce(Milestone("finished", f"team finished: {headline(summary, 200)}"))
    if driver := team.mates.get(caller):
        driver.ending = "done"
    await _disband(team)
    return f"The team has finished.{remark}"


async def wind_down(team: Team, *, has_grace: bool = True) -> None:
    """The team stays in the journal, unfinished, which is what interrupted means."""
    before, after = team.shown.words_on_leaving
    team.is_leaving = team.asker.is_closed = True
    team.asker.deny_all()
    team.note_change()
    if has_grace:
        await team.agent.frontend.emit(Notice(before))
    with trio.move_on_after(GRACE_S * has_grace):
        while not team.is_quiet:
            await team.wait_for_change()
    await _disband(team)
    await team.agent.frontend.emit(team.shown)
    await team.agent.frontend.emit(Notice(after))


async def _disband(team: Team) -> None:
    mates = list(team.mates.values())
    team.is_live, team.is_paused, team.asker.is_closed = False, False, True
    team.asker.deny_all()
    team.note_change()
    for mate in mates:
        mate.job.stop()
    for mate in mates:
        await mate.job.ended.wait()


def _bring_up(agent: Agent, limiter: int) -> Team:
    record = agent.journal.history.team
    assert record
    teams_of(agent).latest = team = Team(agent, record, limiter)
    for member in record.active:
        _launch(team, member)
    agent.executor.nursery.start_soon(team.keep_shown)
    team.note_change()
    return team


def _launch(team: Team, member: Member) -> None:
    role = _role_called(member.role, team.agent.permissions)
    assert role, "checked by the caller"
    team.mates[member.name] = mate = Teammate(team, member, role)
    mate.job.start(trio.CapacityLimiter(1))
    team.note_change()


async def _check(agent: Agent, member: Member) -> None:
    if not _role_called(member.role, agent.permissions):
        roles = agent.permissions.known_roles.by_name
        raise ToolError(
            f"No role is called {member.role!r}.{did_you_mean(member.role, roles)} Roles: {', '.join(roles)}."
        )
    if member.isolate:
        from ..git.plumbing import plumbing_for

        try:
            await (await plumbing_for(agent.executor.git)).head()
        except UserError as error:
            raise ToolError(f"{member.name} cannot be isolated. {error}") from None
    is_taken = member.name in subagents_of(agent).running or (
        (team := running_team(agent)) and member.name in team.mates
    )
    if is_taken or member.name in RESERVED_NAMES:
        raise ToolError(f"The name {member.name} is taken. Give another.")


def _role_called(name: str, permissions: Permissions) -> Role | None:
    return permissions.known_roles.by_name.get(name) or OTHER_NAMES.get(name)


def _free_name(role: str, taken: Iterable[str]) -> str:
    names = itertools.chain([role], (f"{role}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken and name not in RESERVED_NAMES)


def _make_room_for(name: str, agent: Agent) -> None:
    """The journal of an earlier one of that name is kept beside it."""
    if (folder := journals_folder(agent) / name).exists():
        earlier = (folder.with_name(f"{name}.{number}") for number in itertools.count(1))
        folder.rename(next(one for one in earlier if not one.exists()))
