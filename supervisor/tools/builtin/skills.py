"""The load_skill tool."""

from ...errors import InvalidCallError, did_you_mean
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


class LoadSkill(Tool, frozen=True):
    """Read a listed skill before you do a task that it covers."""

    name: str = ""

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True, skill=self.name)

    async def run(self, call: ToolContext) -> Result:
        skills = {skill.name: skill for skill in call.skills.loadable}
        if not (name := self.name.strip().removeprefix("/")):
            return Result("\n".join(f"{one.name}: {one.description}" for one in skills.values()))
        if not (skill := skills.get(name)):
            hint = did_you_mean(name, skills) or " Without a name, load_skill lists them."
            raise InvalidCallError(f"No skill that you can load is called {name!r}.{hint}")
        call.skills.switch_on(skill, "loaded by the model", is_read=True)
        return Result(call.conversation.redactor.text(call.skills.text_of(skill)), quotes_user=True)
