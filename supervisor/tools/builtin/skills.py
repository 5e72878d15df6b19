"""The load_skill tool."""

from ...errors import InvalidCallError, did_you_mean
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..approval_prompt import require_approval
from ..authorize import authorize
from ..base import Result, Tool, ToolContext


class LoadSkill(Tool, frozen=True):
    """Read a listed skill before you do a task that it covers."""

    name: str = ""

    def completed(self, call: ToolContext) -> "LoadSkill":
        """A rule about a skill holds under whichever name it is asked for."""
        skill = call.skills.registry.by_any_name.get(self.name.strip().removeprefix("/"))
        return LoadSkill(skill.name) if skill else self

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True, skill=self.name)

    async def run(self, call: ToolContext) -> Result:
        skills = {skill.name: skill for skill in call.skills.loadable}
        if not (name := self.name.strip()):
            return Result("\n".join(f"{one.name}: {one.description}" for one in skills.values()))
        if not (skill := skills.get(name)):
            hint = did_you_mean(name, skills) or " Without a name, load_skill lists them."
            raise InvalidCallError(f"No skill that you can load is called {name!r}.{hint}")
        if skill.other_name not in ("", skill.name):
            as_other = await authorize(self.own_name(), Effects(skill=skill.other_name), call)
            await require_approval(as_other, self, call)
        call.skills.switch_on(skill, "loaded by the model", is_read=True)
        # Nobody has asked for this skill, so it cannot hand the model a whole tool.
        rules = call.skills.rules_of(skill.layer)
        call.permissions.add_turn_rules(
            rule for rule in rules if rule.action != "allow" or (rule.pattern or "").strip("*: /")
        )
        return Result(call.conversation.redactor.text(call.skills.text_of(skill)), quotes_user=True)
