"""The base class of tools, their context and their result.

A tool's fields are its arguments, and its docstring is what the model reads about it.
"""

import functools
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeVar

import msgspec

from ...protocol.conversation import SandboxSide
from ...protocol.events import Diff, Shown
from ...protocol.images import EncodedImage
from ...protocol.jobs import FilesJob, Report
from ...protocol.wire import snake_case
from ..conversation.state import Conversation
from ..conversation.turn import Turn
from ..errors import InvalidCallError, RefusedError
from ..execution.executor import Executor
from ..execution.output import Capture
from ..frontend import Frontend
from ..hooks.runner import HookRunner
from ..journal.journal import Journal
from ..mcp.lazy import LazyMcpServers
from ..permissions.state import Permissions
from ..permissions.types import Effects, Facts
from ..processes.profile import Profile
from ..secrets.store import SecretStore
from ..settings.config import Config
from ..settings.schema import Settings
from ..skills.agents_md import Instructions
from ..skills.state import Skills
from ..workspace.paths import Paths, Workspace

MAX_RESULT_BYTES = 40_000
_MIN_RESULT_BYTES = 1200

R = TypeVar("R", bound=Report)
C = TypeVar("C", bound=Capture)


class Result(msgspec.Struct, frozen=True):
    text: str
    failed: bool = False
    breakdown: str = ""  # The fault that cut it short, as with a `BreakdownError`.
    ends_turn: bool = False
    is_unfinished: bool = False  # The command itself runs on in the background.
    quotes_user: bool = False  # Then compaction keeps it word for word.
    images: tuple[EncodedImage, ...] = ()
    job: str | None = None  # The background job that it has left running.
    conclusion: Shown | None = None  # Shown after it.

    def with_remarks(self, remarks: Iterable[str]) -> "Result":
        """What bosun adds is in brackets."""
        return msgspec.structs.replace(self, text="\n".join([self.text, *(f"[{one}]" for one in remarks)]))


class UserRefusedError(RefusedError):
    """A refusal that quotes the user's reason."""


class UnfinishedCallError(InvalidCallError):
    """The call has no result, since its command runs on as a background job."""

    def __init__(self, message: str, job: str | None) -> None:
        super().__init__(message)
        self.job = job


class LiveOutput:
    """What a call has printed so far. It is not lost if the call is interrupted."""

    def __init__(self) -> None:
        self._capture: Capture | None = None

    def follow(self, capture: C) -> C:
        self._capture = capture
        return capture

    def text(self) -> str:
        return self._capture.text() if self._capture else ""

    def whole(self) -> str:
        return self._capture.whole() if self._capture else ""


class ToolContext(msgspec.Struct, frozen=True, kw_only=True):
    """What a tool call may use."""

    config: Config
    frontend: Frontend
    conversation: Conversation
    executor: Executor
    permissions: Permissions
    hooks: HookRunner
    skills: Skills
    instructions: Instructions
    mcp: LazyMcpServers
    secrets: SecretStore
    tools: "Mapping[str, type[Tool]]"
    turn: Turn
    paths: Paths
    before_change: Callable[[], Awaitable[None]] | None = None  # Runs before the first call that may write.
    id: str = ""
    one_of: int = 1  # The number of calls in its reply.
    is_internal: bool = False  # bosun makes it, not the model.
    output: LiveOutput = msgspec.field(default_factory=LiveOutput)
    # These follow from the gate's verdict.
    profile: Profile | None = None
    side: SandboxSide | None = None
    only_reads: bool = False
    facts: Facts | None = None
    approved: frozenset[str] = frozenset()  # The parts of its command that the user was asked about.

    def for_call(self, call_id: str | None = None, *, one_of: int = 1) -> "ToolContext":
        """Without an id, the call is one of bosun's own."""
        return msgspec.structs.replace(
            self,
            id=call_id or f"own_{os.urandom(6).hex()}",
            is_internal=call_id is None,
            paths=Paths(self.workspace),
            output=LiveOutput(),
            one_of=one_of,
            profile=None,
            side=None,
            only_reads=False,
            facts=None,
            approved=frozenset[str](),
        )

    def with_profile(self, profile: Profile | None) -> "ToolContext":
        return msgspec.structs.replace(self, profile=profile)

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def workspace(self) -> Workspace:
        return self.executor.workspace

    @property
    def journal(self) -> Journal:
        return self.conversation.journal

    @property
    def max_bytes(self) -> int:
        """At about four bytes a token, one result takes a quarter of the window, and a reply's all 3/8."""
        window = self.conversation.window.tokens
        return min(MAX_RESULT_BYTES, window, max(3 * window // (2 * self.one_of), _MIN_RESULT_BYTES))

    @property
    def job_may_wake(self) -> bool:
        """Not the user's own, nor that of a review or a plan: the next turn would be free to edit."""
        return self.frontend.shows_own_turns and not self.is_internal and not self.permissions.turn_mode

    @property
    def workspace_root(self) -> bytes:
        return os.fsencode(self.workspace.root)

    async def prepare_paths(self) -> None:
        """Before any of the call's paths is resolved."""
        self.paths.scratch = await self.executor.sandbox.scratch(self.settings, self.workspace)
        if mirrors := self.workspace.mirrors:
            from ..sandbox.layer_stack import real_path

            self.paths.real_path = functools.partial(real_path, mirrors=mirrors)

    async def ask_file_worker(self, job: FilesJob, expected: type[R]) -> R:
        return await self.executor.ask_file_worker(job, expected, self.profile)


class Tool(msgspec.Struct, frozen=True, omit_defaults=True):
    # Arguments that models bring from other agents, or that a result names. The schema is smaller without.
    unlisted: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def tool_name(cls) -> str:
        return snake_case(cls.__name__)

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        """Whether this agent has the tool at all."""
        return call.permissions.allows_tool(cls.tool_name())

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        """For a tool that is offered only when it is needed."""
        return False

    def own_name(self) -> str:
        """As rules, hooks and people know this call."""
        return self.tool_name()

    def as_input(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def subject(self) -> str:
        """What people see beside the tool's name: by default, its first argument."""
        first = getattr(self, self.__struct_fields__[0])
        return ", ".join(first) if isinstance(first, list) else str(first)

    def in_full(self) -> str:
        """What a user who is asked to approve the call must be able to read."""
        return self.subject()

    def completed(self, call: ToolContext) -> "Tool":
        """With the arguments that default to something of the session's."""
        return self

    async def prepared(self, call: ToolContext) -> "Tool":
        """For a tool that has to look something up before it can tell its effects.

        What it gives stands in for it, with the same name and input.
        """
        return self

    def effects(self, paths: Paths) -> Effects:
        return Effects()

    async def preview(self, call: ToolContext) -> tuple[Diff, ...]:
        """What a user who is asked to approve the call is shown."""
        return ()

    async def run(self, call: ToolContext) -> Result:
        raise NotImplementedError


class InteractiveTool(Tool, frozen=True):
    """No role's list of tools takes this one from an agent that the user can write to."""

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return call.frontend.is_interactive or super().is_allowed(call)
