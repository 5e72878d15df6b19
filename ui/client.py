"""bosun from Python: `Session` blocks, and `AsyncSession` works under trio and asyncio.

Each has a supervisor process of its own, which ends with all that it started when the `with` block does.
Or it attaches to a session that is running, which goes on afterwards.
"""

import contextlib
import inspect
import os
import socket
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, Literal, Self, TypeVar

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
    Said,
    SessionStarted,
    StartFailed,
    TurnEnded,
)
from ..protocol.interaction import (
    CommandEnded,
    CommandStarted,
    Disconnected,
    Info,
    Mode,
    Received,
    Returned,
    Table,
)
from ..protocol.requests import Answer, Interrupt, Open, Prompt, Request, goal_fault
from .console.lines import parts_of
from .transport.link import Link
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
        attach: str | None = None,
        approve: Approver | None = None,
        settings: Mapping[str, Any] | None = None,
        mode: Mode = "build",
        agent: str | None = None,
        added_folders: Sequence[StrPath] = (),
        trust_project: str | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`resume` is a session's id, or True for the folder's latest. Without `approve`, a call that needs
        approval is refused. `settings` outrank the files, as flags do. `attach` names a running session,
        which keeps its settings, and whose questions wait for others if there is no `approve`."""
        if attach is not None and (
            resume or settings or agent or added_folders or trust_project or mode != "build"
        ):
            raise ValueError("A running session has its settings, so only approve and env go with attach.")
        if resume == "" or isinstance(added_folders, str):
            raise ValueError("resume must be an id or True, and added_folders a list.")
        self.id, self._attach = "", attach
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
        self._link: Link | None = None
        self._decoder, self._sending = wire.Decoder[Event](Event), threading.Lock()
        self._parts: list[Event] = []  # Of a changeset, still to be given out.
        self._result: Result | None = None
        # Other front ends can start turns too. Ours is not the next to end until these have come.
        self._awaited: Literal["receipt", "echo", None] = None
        self._is_watching = False  # It waits for whichever turn is running.
        self._turn: object | None = None  # While one runs.
        self._answer, self._error, self._began = "", "", 0.0

    def cancel(self) -> None:
        """Stops the turn and its processes; its events still end with a `TurnEnded`. For any thread."""
        with contextlib.suppress(BosunError):
            self._post(Interrupt())

    def _start(self) -> None:
        if self._link:
            raise BosunError("A session can be entered once. Make another, with resume=session.id.")
        if self._attach is None:
            self._link = SupervisorProcess(self._env)
        else:
            self._link = self._attached(self._attach)

    def _attached(self, name: str) -> Link:
        from ..supervisor.admin.live import LiveSessions
        from ..supervisor.errors import UserError
        from .background import attach_to
        from .transport.attachment import AttachError

        sessions = LiveSessions(self._env)
        try:
            attachment, status = attach_to(sessions.id_of(name), "events", self._env)
        except (AttachError, UserError) as error:
            raise BosunError(str(error)) from None
        attachment.socket.settimeout(None)
        with contextlib.suppress(UserError):
            end, error = (
                (status.result, status.error) if status.result else sessions.last_result(status.session_id)
            )
            self._result = _result_of(end, error)
        return attachment

    def _open(self) -> None:
        if self._attach is None:
            self._post(self._opening)

    @property
    def _last_result(self) -> Result:
        if self._result is None:
            raise BosunError("No turn of this session has ended yet.")
        return self._result

    def _close(self) -> None:
        self._turn = None
        if self._link:
            self._link.close()

    @property
    def _socket(self) -> socket.socket:
        if not self._link or self._link.socket.fileno() < 0:
            raise BosunError("The session is not open. Use it inside its `with` block.")
        return self._link.socket

    def _post(self, request: Request) -> None:
        try:
            with self._sending:
                self._socket.sendall(wire.encode(request))
        except wire.FrameError as error:
            raise ValueError(f"The prompt is too large: {error}.") from None
        except OSError:
            raise self._lost() from None

    def _begin(self, prompt: Prompt) -> object:
        self._post(msgspec.structs.replace(prompt, wants_receipt=True))
        self._awaited, self._is_watching = "receipt", not prompt.text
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
            case Received(was_busy=was_busy):
                self._awaited = "echo" if was_busy and not self._is_watching else None
                self._turn = None if self._is_watching and not was_busy else self._turn
                self._answer = self._error = ""
                return event if self._is_watching else self._take()
            case Said() | Returned() | CommandStarted() if self._awaited == "echo":
                self._awaited = None
            case Error(message=message) | Disconnected(message=message):
                self._error = message
            case Reply(text=text) | Info(text=text):
                self._answer = text
            case Table(title=title, rows=rows):
                self._answer += "\n".join([title, *map("  ".join, rows), ""])
            case CommandEnded(starts_turn=False, reopens=False):
                event = TurnEnded.of_command(event, self._answer, time.monotonic() - self._began)
        return self._ended(event) if isinstance(event, TurnEnded) else event

    def _ended(self, end: TurnEnded) -> Event | None:
        self._result = _result_of(end, self._error)
        if self._awaited:
            return self._take()
        self._turn = None
        return end

    def _is_for_approve(self, question: Question) -> bool:
        """A session with a user in it also asks for text and choices, which a verdict cannot give."""
        return self._attach is None or question.kind in ("approval", "confirm")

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
            self._open()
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
        return self._last_result

    def command(self, line: str) -> Result:
        """A slash command. A prompt never is one, since it may be anyone's text."""
        self._finish()
        self._begin(_command(line))
        self._finish()
        return self._last_result

    def wait(self) -> Result:
        """For the turn that is running, whoever started it. If none is, it gives the last one's result."""
        self._finish()
        self._begin(Prompt(""))
        self._finish()
        return self._last_result

    def _finish(self) -> None:
        while self._turn:
            self._next()

    def _events(self, turn: object) -> Iterator[Event]:
        while self._turn is turn:
            yield self._next()

    def _next(self) -> Event:
        while (event := self._take()) is None:
            self._read()
        if isinstance(event, Question) and self._approve and self._is_for_approve(event):
            verdict = None
            try:
                verdict = self._approve(event)
            finally:
                self._reply(event, verdict)
        return event


class AsyncSession(_Conversation[Callable[[Question], Verdict | Awaitable[Verdict]]]):
    _approving: anyio.CancelScope | None = None

    async def __aenter__(self) -> Self:
        if self._attach is None:
            self._start()
        else:  # It may have to reopen the session.
            await anyio.to_thread.run_sync(self._start)
        try:
            self._open()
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
        return self._last_result

    async def command(self, line: str) -> Result:
        """A slash command. A prompt never is one, since it may be anyone's text."""
        await self._finish()
        self._begin(_command(line))
        await self._finish()
        return self._last_result

    async def wait(self) -> Result:
        """For the turn that is running, whoever started it. If none is, it gives the last one's result."""
        await self._finish()
        self._begin(Prompt(""))
        await self._finish()
        return self._last_result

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
        if isinstance(event, Question) and self._approve and self._is_for_approve(event):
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
