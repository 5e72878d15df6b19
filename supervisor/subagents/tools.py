"""The subagent tools: task and apply_branch. Their work is imported on first use."""

from msgspec.structs import replace

from ...protocol.text import headline
from ..errors import InvalidCallError, did_you_mean
from ..permissions.roles import ENGINEER, OTHER_NAMES, role_name
from ..permissions.state import Permissions
from ..permissions.types import Effects
from ..tools.base import Result, Tool, ToolContext
from ..workspace.paths import Paths

_MAX_DEPTH = 2


def may_delegate(permissions: Permissions) -> bool:
    """A subagent may if it is near enough to the top, and its role has no list of tools."""
    depth = len(permissions.roles) - 1
    is_barred = depth > 0 and (depth >= _MAX_DEPTH or permissions.role.tools is not None)
    return not is_barred and permissions.allows_tool(Task.tool_name())


class Task(Tool, frozen=True):
    """Give a large, self-contained subtask to a helper. It sees only your prompt, and you get its answer.
    role is engineer (default) or researcher (read-only). With isolate it works in a git worktree, and leaves
    a branch. Read-only and isolated helpers of one reply run at once."""

    prompt: str
    role: str = ENGINEER.name
    read_only: bool = False
    isolate: bool = False

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return may_delegate(call.permissions)

    def subject(self) -> str:
        return headline(self.prompt, 200)

    def completed(self, call: ToolContext) -> "Task":
        roles = call.permissions.known_roles.by_name
        if not self.prompt.strip():
            raise InvalidCallError("The prompt is empty. Say all that the helper needs to know.")
        name = role_name(self.role) or ENGINEER.name
        if not (role := roles.get(name) or OTHER_NAMES.get(name)):
            hint = did_you_mean(name, roles)
            raise InvalidCallError(f"No role is called {self.role!r}.{hint} Roles: {', '.join(roles)}.")
        is_held = call.permissions.mode != "build" or call.permissions.is_read_only
        read_only = self.read_only or roles[role.name].is_read_only or is_held
        return replace(self, role=role.name, read_only=read_only, isolate=self.isolate and not read_only)

    def effects(self, paths: Paths) -> Effects:
        # A worktree does not cover added folders.
        is_apart = self.read_only or (self.isolate and not paths.workspace.added)
        return Effects(role=self.role, changes_session=not is_apart)

    async def run(self, call: ToolContext) -> Result:
        from .delegate import delegate

        role = call.permissions.known_roles.by_name[self.role]
        return await delegate(call, role, self.prompt, is_read_only=self.read_only, is_isolated=self.isolate)


class ApplyBranch(Tool, frozen=True):
    """Bring the changes that an isolated helper left on its branch into your files. If they conflict with
    yours, nothing is changed, unless you set mark_conflicts."""

    branch: str
    mark_conflicts: bool = False

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def prepared(self, call: ToolContext) -> Tool:
        from .apply_branch import resolve_branch

        return await resolve_branch(self.branch, call.executor.git, marks_conflicts=self.mark_conflicts)
