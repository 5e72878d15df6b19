"""Carrying out a `task` call."""

from msgspec.structs import replace

from ...protocol.text import headline
from ..agent.state import Session
from ..errors import InvalidCallError, did_you_mean
from ..permissions.roles import ENGINEER, OTHER_NAMES, role_name
from ..permissions.types import Effects
from ..tools.base import Result, Tool, ToolContext
from ..workspace.paths import Paths


class Task(Tool, frozen=True):
    """Give a large, self-contained subtask to a helper. It sees only your prompt, and you get its answer.
    role is engineer (default) or researcher (read-only). With isolate it works in a git worktree, and leaves
    a branch. Read-only and isolated helpers of one reply run at once."""

    prompt: str
    role: str = ENGINEER.name
    read_only: bool = False
    isolate: bool = False

    def subject(self) -> str:
        return headline(self.prompt, 200)

    def completed(self, session: Session) -> "Task":
        roles = session.crew.roles
        if not self.prompt.strip():
            raise InvalidCallError("The prompt is empty. Say all that the helper needs to know.")
        name = role_name(self.role) or ENGINEER.name
        if not (role := roles.get(name) or OTHER_NAMES.get(name)):
            hint = did_you_mean(name, roles)
            raise InvalidCallError(f"No role is called {self.role!r}.{hint} Roles: {', '.join(roles)}.")
        is_held = session.mode != "build" or session.settings_in_force.permission == "readonly"
        read_only = self.read_only or roles[role.name].is_read_only or is_held
        return replace(self, role=role.name, read_only=read_only, isolate=self.isolate and not read_only)

    def effects(self, paths: Paths) -> Effects:
        # A worktree does not cover added folders.
        is_apart = self.read_only or (self.isolate and not paths.workspace.added)
        return Effects(role=self.role, changes_session=not is_apart)

    async def run(self, call: ToolContext) -> Result:

        role = call.session.crew.roles[self.role]
        from .delegate import delegate

        return await delegate(call, role, self.prompt, is_read_only=self.read_only, is_isolated=self.isolate)


class ApplyBranch(Tool, frozen=True):
    """Bring the changes that an isolated helper left on its branch into your files. If they conflict with
    yours, nothing is changed."""

    branch: str

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def prepared(self, call: ToolContext) -> Tool:
        from .apply_branch import application_of

        return await application_of(self.branch, call.session)
