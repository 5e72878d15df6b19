"""What a session knows of teams: its recipes, and the team that runs."""

from typing import TYPE_CHECKING

from ..agent.state import Agent
from ..frontend import Frontend
from ..journal.team_entries import CONVERSATION

if TYPE_CHECKING:
    from .recipes import Recipe
    from .team import Team


class TeamState:
    def __init__(self) -> None:
        self.recipes: dict[str, Recipe] = {}  # Without the bundled ones.
        self.latest: Team | None = None  # That has run in this process.

    @property
    def running(self) -> "Team | None":
        return self.latest if self.latest and self.latest.is_live else None


def teams_of(agent: Agent) -> TeamState:
    return agent.session.state_of(TeamState)


def running_team(agent: Agent) -> "Team | None":
    return teams_of(agent).running


def name_in_team(frontend: Frontend) -> str | None:
    """None for a subagent that is no teammate."""
    return (frontend.agent_name or CONVERSATION) if frontend.is_interactive else None
