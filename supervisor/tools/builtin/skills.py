from ...errors import InvalidCallError, did_you_mean
from ...permissions.types import Effects
from ...skills.prompt import skills_for, switch_on, text_of
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


class LoadSkill(Tool, frozen=True):
    """Read a listed skill before you do a task that it covers."""

    name: str = ""

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True, skill=self.name)

    async def run(self, call: ToolContext) -> Result:
        session = call.session
        skills = {skill.name: skill for skill in skills_for(session)}
        if not (name := self.name.strip().removeprefix("/")):
            return Result("\n".join(f"{one.name}: {one.description}" for one in skills.values()))
        if not (skill := skills.get(name)):
            hint = did_you_mean(name, skills) or " Without a name, load_skill lists them."
            raise InvalidCallError(f"No skill that you can load is called {name!r}.{hint}")
        switch_on(skill, session, "loaded by the model", is_read=True)
        call.quotes_user = True
        return Result(text_of(skill, session))
