"""The subagent tools: task, message_helper and apply_branch. Their work is imported on first use."""

import re

from msgspec.structs import replace

from ...protocol.text import headline
from ..agent.state import caller_of
from ..errors import InvalidCallError, ToolError, UsageError, did_you_mean
from ..permissions.roles import ENGINEER, OTHER_NAMES, role_name
from ..permissions.state import Permissions
from ..permissions.types import Effects
from ..tools.base import Result, Tool, ToolContext
from ..workspace.paths import Paths
from .assignments import Assignment
from .registry import subagents_of

_MAX_DEPTH = 2


def may_delegate(permissions: Permissions) -> bool:
    """A subagent may if it is near enough to the top, and its role has no list of tools."""
    depth = len(permissions.roles) - 1
    is_barred = depth > 0 and (depth >= _MAX_DEPTH or permissions.role.tools is not None)
    return not is_barred and permissions.allows_tool(Task.tool_name())


class Task(Tool, frozen=True):
    """Give a large, self-contained subtask to a subagent. It sees only your prompt, and you get its answer.
    role is engineer (default) or researcher (read-only). With isolate it works in a git worktree, and leaves
    a branch. Read-only and isolated ones of one reply run at once. With background you go on meanwhile."""

    prompt: str
    role: str = ENGINEER.name
    read_only: bool = False
    isolate: bool = False
    background: bool = False
    name: str = ""

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return may_delegate(call.permissions)

    def subject(self) -> str:
        return headline(self.prompt, 200)

    def completed(self, call: ToolContext) -> "Task":
        roles = call.permissions.known_roles.by_name
        if not self.prompt.strip():
            raise InvalidCallError("The prompt is empty. Say all that the subagent needs to know.")
        name = role_name(self.role) or ENGINEER.name
        if not (role := roles.get(name) or OTHER_NAMES.get(name)):
            hint = did_you_mean(name, roles)
            raise InvalidCallError(f"No role is called {self.role!r}.{hint} Roles: {', '.join(roles)}.")
        is_held = call.permissions.mode != "build" or call.permissions.is_read_only
        role = roles[role.name]
        read_only = self.read_only or role.is_read_only or is_held
        return replace(
            self,
            role=role.name,
            read_only=read_only,
            isolate=(self.isolate or role.is_isolated) and not read_only,
            # A helper's own end with it.
            background=(self.background or role.is_background) and not caller_of(call).parent,
            name="-".join(re.findall(r"[a-z0-9_]+", self.name.lower()))[:40].strip("-"),
        )

    def effects(self, paths: Paths) -> Effects:
        # A worktree does not cover added folders.
        is_apart = self.read_only or (self.isolate and not paths.workspace.added)
        return Effects(role=self.role, changes_session=not is_apart)

    async def run(self, call: ToolContext) -> Result:
        from .helpers import delegate

        assignment = Assignment(self.role, self.read_only, self.isolate)
        return await delegate(call, assignment, self.prompt, self.name, waits=not self.background)


class MessageHelper(Tool, frozen=True):
    """Send a subagent a message. One at work gets it at its next step. One that has ended or was cut off goes
    on in the background, with its conversation and its worktree."""

    name: str
    text: str

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return super().is_allowed(call) and Task.is_allowed(call) and not caller_of(call).parent

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        is_any_there = call.executor.background.helpers or subagents_of(caller_of(call)).cut_off
        return cls.is_allowed(call) and bool(is_any_there)

    def subject(self) -> str:
        return f"{self.name}: {headline(self.text, 200)}"

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        from .helpers import message

        if not self.text.strip():
            raise InvalidCallError("The text is empty. Say what the subagent should do.")
        try:
            return Result(await message(caller_of(call), self.name, self.text, is_from_user=False))
        except UsageError as error:
            raise ToolError(str(error)) from None


class ApplyBranch(Tool, frozen=True):
    """Bring the changes that an isolated subagent left on its branch into your files. If they conflict with
    yours, nothing is changed, unless you set mark_conflicts."""

    branch: str
    mark_conflicts: bool = False

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def prepared(self, call: ToolContext) -> Tool:
        from .apply_branch import resolve_branch

        return await resolve_branch(self.branch, call.executor.git, marks_conflicts=self.mark_conflicts)
