"""The hooks around one tool call. Their machinery is imported only if there is such a hook."""

from typing import Literal

from ..errors import InvalidCallError, RefusedError, ToolError, breakdown_in
from ..permissions.hook_decision import HookDecision
from ..permissions.types import Effects, Level
from .authorize import Authorization, authorize_tool
from .base import Result, Tool, ToolContext


class ToolHooks:
    def __init__(self, call: ToolContext) -> None:
        self._call = call
        self.remarks: list[str] = []  # For the model, below the result.

    async def before(
        self, event: Literal["PreToolUse", "PermissionRequest"], tool: Tool
    ) -> tuple[Tool, HookDecision]:
        """A hook may change the tool's input."""
        if not self._call.hooks.has(event):
            return tool, HookDecision()
        from .hook_payloads import before

        changed, decision = await before(event, tool, self._call)
        self._take_note(decision)
        if decision.denies or decision.halt:
            raise RefusedError(decision.halt or decision.sentence("Blocked"))
        if changed == tool:
            return tool, decision
        self.remarks.append(f"A hook changed this call to: {changed.subject()}")
        return changed, decision

    async def answer_permission_request(
        self, tool: Tool, authorization: Authorization, earlier: HookDecision
    ) -> tuple[Tool, Authorization]:
        """Where the user would be asked, a hook may answer first."""
        if authorization.verdict.level != Level.ASK:
            return tool, authorization
        changed, answer = await self.before("PermissionRequest", tool)
        if answer.action != "allow" and changed is tool:
            return tool, authorization
        return changed, await authorize_tool(changed, self._call, answer if answer.action else earlier)

    async def run_with_post_hooks(self, tool: Tool, effects: Effects, call: ToolContext) -> Result:
        """Runs the tool, and then the PostToolUse hooks, which hear of a failure too."""
        if not call.hooks.has("PostToolUse"):
            return await tool.run(call)
        from .hook_payloads import after

        try:
            result = await tool.run(call)
        except (InvalidCallError, RefusedError):
            raise
        except ToolError as error:
            result = Result(str(error), failed=True, breakdown=breakdown_in(error))
        self._take_note(decision := await after(tool, effects, result, call))
        if decision.denies:
            self.remarks.append(decision.sentence("The call has run, and is objected to"))
        return result

    def _take_note(self, decision: HookDecision) -> None:
        turn = self._call.turn
        turn.halt = turn.halt or decision.halt
        if decision.context:
            self.remarks.append(f"From a hook: {decision.context}")
