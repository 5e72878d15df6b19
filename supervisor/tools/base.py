"""What a tool is. Its fields are its arguments, its docstring is what the model reads about it."""

import functools
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

import msgspec
import msgspec.inspect as inspect
import trio

from ...protocol.conversation import Side, ToolSchema
from ...protocol.events import Diff, Shown
from ...protocol.images import Encoded
from ...protocol.jobs import FilesJob, Report
from ...protocol.wire import snake_case
from ..agent.state import Session
from ..conversation.turn import Turn
from ..execution.output import Capture
from ..permissions.types import Effects
from ..processes.profile import Profile
from ..processes.worker import WorkerError
from ..workspace.paths import Paths

MAX_RESULT_BYTES = 40_000
_MIN_RESULT_BYTES = 1200
FILE_JOB_S = 60

R = TypeVar("R", bound=Report)


class Result(msgspec.Struct, frozen=True):
    text: str
    failed: bool = False
    ends_turn: bool = False
    is_unfinished: bool = False  # The command itself runs on in the background.


class ToolContext(msgspec.Struct):
    """What a running tool may use."""

    id: str
    session: Session
    paths: Paths
    one_of: int = 1  # The number of calls in its reply.
    profile: Profile | None = None  # Set by the gate, as are the next three.
    verdict: str = ""
    side: Side | None = None
    only_reads: bool = False
    began: float = msgspec.field(default_factory=trio.current_time)
    has_begun: bool = False
    quotes_user: bool = False
    output: Capture | None = None  # What an interrupted call had printed is not lost.
    job: str | None = None  # Set if it runs on in the background.
    tally: Turn = msgspec.field(default_factory=Turn)  # Of its turn.
    is_unasked: bool = False  # bosun makes it, not the model.
    conclusion: Shown | None = None  # Shown after its result.
    before_a_change: Callable[[], Awaitable[None]] | None = None  # For a helper that works in its place.
    pictures: tuple[Encoded, ...] = ()  # They go with its result.

    @property
    def max_bytes(self) -> int:
        """At about four bytes a token, one result takes a quarter of the window, and a reply's all 3/8."""
        window = self.session.window.tokens
        return min(MAX_RESULT_BYTES, window, max(3 * window // (2 * self.one_of), _MIN_RESULT_BYTES))

    @property
    def workspace_root(self) -> bytes:
        return os.fsencode(self.session.workspace.root)

    def new_capture(self, max_bytes: int) -> Capture:
        return Capture(max_bytes, self.session.journal.new_spool_path(), self.session.redactor)

    async def ask_file_worker(self, job: FilesJob, expected: type[R]) -> R:
        async with self.session.workers.lease("files", self.profile) as worker:
            with trio.move_on_after(FILE_JOB_S):
                await worker.send(job)
                return await worker.receive(expected)
            raise WorkerError("files", f"gave no answer in {FILE_JOB_S} s")


class Tool(msgspec.Struct, frozen=True, omit_defaults=True):
    @classmethod
    def tool_name(cls) -> str:
        return snake_case(cls.__name__)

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
        """What a person who is asked to approve the call must be able to read."""
        return self.subject()

    def completed(self, session: Session) -> "Tool":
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
        """What a person who is asked to approve the call is shown."""
        return ()

    async def run(self, call: ToolContext) -> Result:
        raise NotImplementedError


# MERGED A tool's JSON Schema, in the small subset that every provider and chat template understands.

_SCALARS = {
    inspect.StrType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
}


@functools.cache
def schema_of(tool: type[Tool]) -> ToolSchema:
    return ToolSchema(
        tool.tool_name(), " ".join((tool.__doc__ or "").split()), _schema(inspect.type_info(tool))
    )


def _schema(info: inspect.Type) -> dict[str, Any]:
    """Not `msgspec.json.schema`: Ollama drops its references, and its nulls and titles cost tokens."""
    match info:
        case inspect.StructType(fields=fields):
            properties = {field.encode_name: _schema(field.type) for field in fields}
            required = [field.encode_name for field in fields if field.required]
            return {"type": "object", "properties": properties, "required": required}
        case inspect.UnionType(types=types):
            [only] = (option for option in types if not isinstance(option, inspect.NoneType))
            return _schema(only)
        case inspect.ListType(item_type=item) | inspect.VarTupleType(item_type=item):
            return {"type": "array", "items": _schema(item)}
        case inspect.LiteralType(values=values):
            return {"type": "string", "enum": list(values)}
        case _:
            return {"type": _SCALARS[cast(Any, type(info))]}
