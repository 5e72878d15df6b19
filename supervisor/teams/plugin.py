"""The plugin that adds teams: their tools, their mail, and their part in a turn's end."""

from collections.abc import Sequence

from ...protocol.text import listed
from ..agent.state import Agent, Delivery, Plugin
from ..conversation.turn import Turn
from ..settings.sources import Source
from .state import TeamState
from .tools import TEAM_TOOLS, TeamStart


class TeamPlugin(Plugin):
    tools = TEAM_TOOLS
    notes_come_last = True

    def __init__(self) -> None:
        self.state = self._teams = TeamState()

    def define(self, sources: Sequence[Source], warnings: list[str]) -> None:
        self._teams.recipes = {}
        if files := [source for source in sources if source.source_dir.kind == "team"]:
            from .recipes import recipes_in

            self._teams.recipes = recipes_in(files, warnings)

    def prompt_notes(self, agent: Agent) -> dict[str, str]:
        notes: dict[str, str] = {}
        if self._teams.recipes and TeamStart.is_allowed(agent.tool_context()):
            notes["recipes"] = f"More recipes for team_start: {listed(list(self._teams.recipes), 30)}"
        if agent.main.journal.history.team:
            from .prompt import status_for

            notes["team"] = status_for(agent)
        return notes

    async def on_start(self, agent: Agent) -> None:
        if agent.journal.history.has_team and agent.frontend.shows_own_turns:  # Or it would work unseen.
            from .lifecycle import offer_to_resume

            await offer_to_resume(agent)

    def has_work_under_way(self, agent: Agent) -> bool:
        return agent.journal.history.has_team

    def before_request(self, agent: Agent) -> Delivery | None:
        if not (team := self._teams.latest):
            return None
        from .mail import MailDelivery

        return MailDelivery(team, agent)

    async def has_more_work(self, agent: Agent, turn: Turn) -> bool:
        if not (team := self._teams.latest):
            return False
        from .mail import has_more_mail

        return await has_more_mail(team, agent, turn)

    async def after_turn(self, agent: Agent, turn: Turn) -> None:
        if team := self._teams.latest:
            from .mail import end_turn

            await end_turn(team, turn)

    def on_interrupt(self, agent: Agent) -> None:
        if team := self._teams.running:
            from .lifecycle import interrupt

            agent.executor.nursery.start_soon(interrupt, team)

    async def aclose(self, *, is_leaving: bool) -> None:
        if team := self._teams.running:
            from .lifecycle import wind_down

            await wind_down(team, has_grace=is_leaving)
