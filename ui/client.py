"""bosun from Python: `Session` blocks, and `AsyncSession` works under trio and asyncio.

Each has a supervisor process of its own, which ends with all that it started when the `with` block does.
"""

import contextlib
import inspect
import os
import socket
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, Self, TypeVar

import anyio
import anyio.to_thread
import msgspec

from ..protocol import wire
from ..protocol.diffs import Changeset
from ..protocol.events import (
    CallDenied,
    Error,
    Event,
    Outcome,
    Question,
    Reply,
    SessionStarted,
    StartFailed,
    TurnEnded,
)
from ..protocol.interaction import CommandEnded, Info, Mode, Table
from ..protocol.requests import Answer, Interrupt, Open, Prompt, Request, goal_fault
from .console.lines import parts_of
from .transport.process import SupervisorProcess

__all__ = ["AsyncSession", "BosunError", "Result", "Session"]

StrPath = str | os.PathLike[str]
Schema = Mapping[str, Any]
Verdict = bool | str  # Text refuses, and tells the model why.
Approver = TypeVar("Approver", bound=Callable[[Question], object])


class BosunError(Exception):
    """The session could not start, or has ended."""


class Result(msgspec.Struct, frozen=True, kw_only=True):
    outcome: Outcome
    answer: str
    output: Any  # The value that fits `output_schema`, or None.
    error: str  # Why it fell short, where bosun says.
    denials: tuple[CallDenied, ...]
    tokens_in: int
    tokens_out: int
    cost_usd: float | None


class _Conversation(Generic[Approver]):
    """All but the waiting."""

    def __init__(
        self,
        folder: StrPath = ".",
        *,
        resume: str | bool = False,
        approve: Approver | None = None,
        settings: Mapping[str, Any] | None = None,
        mode: Mode = "build",
        agent: str | None = None,
        added_folders: Sequence[StrPath] = (),
        trust_project: str | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`resume` is a session's id, or True for the folder's latest. Without `approve`, a call that needs
        approval is refused. `settings` outrank the files, as flags do."""
        if resume == "" or isinstance(added_folders, str):
            raise ValueError("resume must be an id or True, and added_folders a list.")
        self.id = ""
        self._approve, self._env = approve, dict(os.environ if env is None else env)
        opening = Open(
            os.fsencode(os.path.abspath(folder)),
            dict(settings or {}),
            resume_latest=resume is True,
            resume_id=resume if isinstance(resume, str) else None,
            attendance="approvals" if approve else "nobody",
            added_folders=tuple(os.fsencode(os.path.abspath(one)) for one in added_folders),
            trust_digest=trust_project,
            mode=mode,
            agent=agent,
        )
        self._opening = msgspec.convert(
            msgspec.to_builtins(opening, builtin_types=[bytes], enc_hook=os.fspath),
            Open,
            builtin_types=[bytes],
        )
        self._process: SupervisorProcess | None = None
        self._decoder, self._sending = wire.Decoder[Event](Event), threading.Lock()
        self._parts: list[Event] = []  # Of a changeset, still to be given out.
        self._result: Result
        self._turn: object | None = None  # While one runs.
        self._answer, self._error, self._began = "", "", 0.0

    def cancel(self) -> None:
        """Stops the turn and its processes; its events still end with a `TurnEnded`. For any thread."""
        with contextlib.suppress(BosunError):
            self._post(Interrupt())

    def _start(self) -> None:
        if self._process:
            raise BosunError("A session can be entered once. Make another, with resume=session.id.")
        self._process = SupervisorProcess(self._env)

    def _close(self) -> None:
        self._turn = None
        if self._process:
            self._process.close()

    @property
    def _socket(self) -> socket.socket:
        if not self._process or self._process.socket.fileno() < 0:
            raise BosunError("The session is not open. Use it inside its `with` block.")
        return self._process.socket

    def _post(self, request: Request) -> None:
        try:
            with self._sending:
                self._socket.sendall(wire.encode(request))
        except wire.FrameError as error:
            raise ValueError(f"The prompt is too large: {error}.") from None
        except OSError:
            raise self._lost() from None

    def _begin(self, prompt: Prompt) -> object:
        self._post(prompt)
        self._answer, self._error, self._began, self._turn = "", "", time.monotonic(), object()
        return self._turn

    def _read(self) -> None:
        with contextlib.suppress(OSError):
            if data := self._socket.recv(wire.READ_BYTES):
                return self._decoder.feed(data)
        raise self._lost()

    def _lost(self) -> BosunError:
        return BosunError(self._error or f"bosun has stopped. resume={self.id!r} goes on from there.")

    def _take(self) -> Event | None:
        match event := self._parts.pop(0) if self._parts else self._decoder.take():
            case Changeset():
                self._parts += parts_of(event)
                return self._take()
            case StartFailed(message=message):
                raise BosunError(message)
            case SessionStarted():
                was_open, self.id = bool(self.id), event.session_id
                if was_open:  # The end of a command such as /new.
                    event = TurnEnded("success")
            case Error(message=message):
                self._error = message
            case Reply(text=text) | Info(text=text):
                self._answer = text
            case Table(title=title, rows=rows):
                self._answer += "\n".join([title, *map("  ".join, rows), ""])
            case CommandEnded(starts_turn=False, reopens=False):
                event = TurnEnded.of_command(event, self._answer, time.monotonic() - self._began)
        if isinstance(event, TurnEnded):
            self._turn, self._result = None, _result_of(event, self._error)
        return event

    def _reply(self, question: Question, verdict: object) -> None:
        """Only True allows, so that no slip in a callback does."""
        reason = verdict if isinstance(verdict, str) else ""
        self._post(Answer(question.id, "y") if verdict is True else Answer(question.id, "d", reason))


class Session(_Conversation[Callable[[Question], Verdict]]):
    def __enter__(self) -> Self:
        if inspect.iscoroutinefunction(self._approve):
            raise TypeError("An async `approve` needs an AsyncSession.")
        self._start()
        try:
            self._post(self._opening)
            while not self.id:
                self._next()
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def send(
        self, prompt: str, *, output_schema: Schema | None = None, goal: str | None = None
    ) -> Iterator[Event]:
        """Starts a turn, once the one before has ended. Its events end with a `TurnEnded`."""
        request = _prompt(prompt, output_schema, goal)
        self._finish()
        return self._events(self._begin(request))

    def run(self, prompt: str, *, output_schema: Schema | None = None, goal: str | None = None) -> Result:
        self.send(prompt, output_schema=output_schema, goal=goal)
        self._finish()
        return self._result

    def command(self, line: str) -> Result:
        """A slash command. A prompt never is one, since it may be anyone's text."""
        self._finish()
        self._begin(_command(line))
        self._finish()
        return self._result

    def _finish(self) -> None:
        while self._turn:
            self._next()

    def _events(self, turn: object) -> Iterator[Event]:
        while self._turn is turn:
            yield self._next()

    def _next(self) -> Event:
        while (event := self._take()) is None:
            self._read()
        if isinstance(event, Question) and self._approve:
            verdict = None
            try:
                verdict = self._approve(event)
            finally:
                self._reply(event, verdict)
        return event


class AsyncSession(_Conversation[Callable[[Question], Verdict | Awaitable[Verdict]]]):
    _approving: anyio.CancelScope | None = None

    async def __aenter__(self) -> Self:
        self._start()
        try:
            self._post(self._opening)
            while not self.id:
                await self._next()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(self._close)

    async def send(
        self, prompt: str, *, output_schema: Schema | None = None, goal: str | None = None
    ) -> AsyncIterator[Event]:
        """Starts a turn, once the one before has ended. Its events end with a `TurnEnded`."""
        request = _prompt(prompt, output_schema, goal)
        await self._finish()
        turn = self._begin(request)
        while self._turn is turn:
            yield await self._next()

    async def run(
        self, prompt: str, *, output_schema: Schema | None = None, goal: str | None = None
    ) -> Result:
        async for _ in self.send(prompt, output_schema=output_schema, goal=goal):
            pass
        return self._result

    async def command(self, line: str) -> Result:
        """A slash command. A prompt never is one, since it may be anyone's text."""
        await self._finish()
        self._begin(_command(line))
        await self._finish()
        return self._result

    def cancel(self) -> None:
        """It also cancels an `approve` that is waiting, so call it on the session's own loop."""
        super().cancel()
        if self._approving:
            self._approving.cancel()

    async def _finish(self) -> None:
        while self._turn:
            await self._next()

    async def _next(self) -> Event:
        while (event := self._take()) is None:
            await anyio.wait_readable(self._socket)
            self._read()
        if isinstance(event, Question) and self._approve:
            verdict = None
            try:
                with anyio.CancelScope() as self._approving:
                    verdict = await asked if inspect.isawaitable(asked := self._approve(event)) else asked
            finally:
                self._reply(event, verdict)
        return event


def _prompt(text: str, schema: Schema | None, goal: str | None) -> Prompt:
    if not text.strip():
        raise ValueError("The prompt is empty.")
    if goal is not None and (fault := goal_fault(goal)):
        raise ValueError(fault)
    prompt = Prompt(text, is_literal=True, goal=goal or "")
    if schema is None:
        return prompt
    from ..supervisor.admin.output_schema import validate_schema
    from ..supervisor.errors import UsageError

    try:
        return msgspec.structs.replace(prompt, output_schema=validate_schema(msgspec.json.encode(schema)))
    except UsageError as error:
        raise ValueError(str(error)) from None


def _command(line: str) -> Prompt:
    if not line.startswith("/"):
        raise ValueError("A command begins with /.")
    return Prompt(line)


def _result_of(end: TurnEnded, error: str) -> Result:
    return Result(
        outcome=end.outcome,
        answer=end.answer,
        output=end.output and msgspec.json.decode(end.output),
        error=error,
        denials=end.denials,
        tokens_in=end.usage.input,
        tokens_out=end.usage.output,
        cost_usd=end.cost_usd,
    )
