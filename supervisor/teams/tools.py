"""The team tools. None needs approval: what a teammate then does passes the gate call by call.

Every session loads this module, so their work is imported on first use.
"""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from ...protocol.text import headline
from ..agent.state import caller_of
from ..errors import InvalidCallError, ToolError, did_you_mean
from ..journal.team_entries import CONVERSATION, TeamStep
from ..permissions.roles import role_name
from ..permissions.types import Effects
from ..tools.base import Result, Tool, ToolContext
from ..workspace.paths import Paths
from . import board
from .state import name_in_team, running_team

if TYPE_CHECKING:
    from .team import Team

Words = Annotated[str, Meta(min_length=1, max_length=16_000)]


class _OfEveryMember(Tool, frozen=True):
    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return name_in_team(call.frontend) is not None

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return call.journal.history.has_team or bool(running_team(caller_of(call)))

    def subject(self) -> str:
        values = (getattr(self, name) for name in self.__struct_fields__[:2])
        return headline(
            " ".join(str(value) for value in values if isinstance(value, str | int) and value), 120
        )

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        if not (team := running_team(caller_of(call))):
            is_interrupted = call.journal.history.has_team
            raise ToolError(
                f"No team is running. {'team_resume' if is_interrupted else 'team_start'} comes first."
            )
        return Result(await self.act(team, call.frontend.agent_name or CONVERSATION, call))

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        raise NotImplementedError


class _OfTheCoordinator(_OfEveryMember, frozen=True):
    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        name, team = call.frontend.agent_name, running_team(caller_of(call))
        return not name or bool(team and team.record.driver == name)


class TeamStart(_OfEveryMember, frozen=True):
    """Start a team of lasting teammates that you coordinate, if the user asks for one. Give a recipe (such as
    feature or audit), or roles for a read-only team."""

    recipe: str = ""
    roles: tuple[str, ...] = ()

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return not call.frontend.agent_name and call.permissions.allows_tool(cls.tool_name())

    async def run(self, call: ToolContext) -> Result:
        from . import lifecycle
        from .prompt import COORDINATING, roster

        recipes, roles = lifecycle.recipes_of(caller_of(call)), ",".join(self.roles).replace(",", " ").split()
        slug = role_name(self.recipe)
        if bool(slug) == bool(roles) or (slug and slug not in recipes):
            known = "".join(f"\n- {one.slug}: {one.description}" for one in recipes.values())
            raise InvalidCallError(
                f"Give either roles or a recipe.{did_you_mean(self.recipe, recipes)} Recipes:{known}"
            )
        recipe = recipes[slug] if slug else lifecycle.ad_hoc(roles)
        team = await lifecycle.start(caller_of(call), recipe)
        limit = "It can only read." if "readonly" in (recipe.permission, call.permissions.permission) else ""
        brief = call.conversation.redactor.text(recipe.brief)
        return Result(
            "\n".join(filter(None, [COORDINATING, roster(team.record), limit, brief])),
            quotes_user=True,
        )


class TeamDelegate(_OfEveryMember, frozen=True):
    """Hand the coordination to a teammate, by name, or by role (a new one if none has it). By default, to the
    recipe's lead. Stopping that teammate hands it back."""

    brief: Words
    role: str = ""
    name: str = ""

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return not call.frontend.agent_name

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from .lifecycle import delegate

        return f"{await delegate(team, self.role, self.name, self.brief)} coordinates now. End your turn."


class TeamSpawnTeammate(_OfTheCoordinator, frozen=True):
    """Add a teammate. With isolate it works in a git worktree, and leaves a branch for each task."""

    role: str
    name: str = ""
    isolate: bool = False

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from .lifecycle import spawn

        return f"{(await spawn(team, self.role, self.name, self.isolate)).name} has joined."


class TeamStopTeammate(_OfTheCoordinator, frozen=True):
    """Stop a teammate. Its tasks go back on the board."""

    name: str

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from . import lifecycle

        await lifecycle.stop(team, (member := lifecycle.member_called(team, self.name, name)).name)
        return f"{member.name} is stopped."


class TeamReplaceTeammate(_OfTheCoordinator, frozen=True):
    """Put a fresh teammate of the same name in the place of one, with another role if you give one."""

    name: str
    role: str = ""

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from . import lifecycle

        member = await lifecycle.replace_member(
            team, lifecycle.member_called(team, self.name, name), self.role
        )
        return f"{member.name} has started afresh, as {member.role}."


class TeamPause(_OfTheCoordinator, frozen=True):
    """Hold every teammate before its next step."""

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        if name != CONVERSATION:
            team.tell(CONVERSATION, "I have paused the team. team_resume lets it go on.", name)
        await team.set_paused(True)
        return "Paused."


class TeamResume(_OfTheCoordinator, frozen=True):
    """Let a paused or interrupted team go on."""

    async def run(self, call: ToolContext) -> Result:
        from . import lifecycle

        if team := running_team(caller_of(call)):
            await team.set_paused(False)
        elif call.journal.history.has_team:
            await lifecycle.resume(caller_of(call))
        else:
            raise ToolError("There is no team to resume.")
        return Result("The team goes on.")


class TeamFinish(_OfTheCoordinator, frozen=True):
    """End the team, and stop all its members."""

    summary: Words

    async def run(self, call: ToolContext) -> Result:
        if running_team(caller_of(call)) or not call.journal.history.has_team:
            return await super().run(call)
        call.journal.append(TeamStep(finishes=True))
        return Result("The interrupted team is closed.")

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from .lifecycle import finish

        return await finish(team, name, self.summary)


class TeamCreateTask(_OfEveryMember, frozen=True):
    """Put a task on the board. It is open once those that it depends on are done. With requires_approval, the
    user has to accept its result."""

    title: Words
    description: Annotated[str, Meta(max_length=16_000)] = ""
    depends_on: tuple[int, ...] = ()
    requires_approval: bool = False

    def subject(self) -> str:
        return headline(self.title, 120)

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        task = board.create(
            team.record, self.title, self.description, self.depends_on, self.requires_approval
        )
        team.commit(TeamStep(tasks=(task,)))
        return f"Task #{task.id} is on the board."


class TeamClaimTask(_OfEveryMember, frozen=True):
    """Take an open task, and read it in full."""

    id: int

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from .prompt import in_full

        team.commit(TeamStep(tasks=(task := board.claim(team.record, self.id, name),)))
        return in_full(task, team.record)


class TeamCompleteTask(_OfEveryMember, frozen=True):
    """Mark your task as done. The summary goes to the coordinator."""

    id: int
    summary: Words

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from .completion import complete_task

        return await complete_task(team, call, name, self.id, self.summary)


class TeamSendMessage(_OfEveryMember, frozen=True):
    """Write to a teammate, to lead (the coordinator) or to all. It wakes them."""

    to: str
    text: Words

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        return f"Sent to {team.send(name, self.to.strip().lower(), self.text)}."


class TeamStatus(_OfEveryMember, frozen=True):
    """The roster, and the whole board with its summaries."""

    async def act(self, team: "Team", name: str, call: ToolContext) -> str:
        from .prompt import roster, whole_board

        working = ", ".join(one.name for one in team.mates.values() if one.is_working) or "nobody"
        state = "Paused." if team.is_paused else f"At work: {working}."
        return "\n".join([roster(team.record), state, *whole_board(team.record)])


TEAM_TOOLS = (
    TeamStart,
    TeamCreateTask,
    TeamClaimTask,
    TeamCompleteTask,
    TeamSendMessage,
    TeamStatus,
    TeamSpawnTeammate,
    TeamStopTeammate,
    TeamReplaceTeammate,
    TeamPause,
    TeamResume,
    TeamFinish,
    TeamDelegate,
)
