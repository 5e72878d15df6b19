"""The tools for servers and REPLs: programs that keep running under a terminal that can be typed at."""

import contextlib
import re
from collections.abc import Iterator

import trio
from msgspec.structs import replace

from ....protocol.jobs import Input
from ...errors import InvalidCallError, ToolError
from ...execution.background import MAX_RUNNING, BackgroundJob
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from .shell import brokers_for, in_folder, shell_job, startable

_POLL_S, _QUIET_S = 0.05, 0.4
_START_S, _ANSWER_S, _PROMPT_S, _GRACE_S = 2.0, 5.0, 15.0, 2.0
_MAX_LINE_BYTES = 4095  # A terminal drops the rest of a longer line.
_MAX_INPUT_BYTES = 2**16
_PLAIN_TERMINAL = {"TERM": "dumb", "NO_COLOR": "1"}


class StartServer(Tool, frozen=True):
    """Start a dev server, a REPL or another program that keeps running, under a terminal, and name it.
    It ends with the session. Next use wait_for_url, read_server_log, send_input or stop_server."""

    name: str  # If it is empty, the job gets a number.
    command: str
    workdir: str = ""

    def subject(self) -> str:
        return self.command

    def completed(self, call: ToolContext) -> "StartServer":
        return replace(self, command=in_folder(self.command, self.workdir, call.workspace.root), workdir="")

    def effects(self, paths: Paths) -> Effects:
        if self.name and not re.fullmatch(r"\w[\w.-]{0,39}", self.name):
            raise InvalidCallError("The name must be one short word, such as web or api-1.")
        if re.search(r"(?<![&\\])&\s*$", self.command):
            raise InvalidCallError("Leave out the final &: start_server keeps it running.")
        return Effects(command=startable(self.command))

    async def run(self, call: ToolContext) -> Result:
        background = call.executor.background
        if any(job.name == self.name for job in background.running):
            raise ToolError(f"{self.name} is running already. Use stop_server first, or another name.")
        if len(background.running) >= MAX_RUNNING:
            raise ToolError(f"There are {MAX_RUNNING} background jobs. Use stop_server first.")
        program = replace(await shell_job(call, self.command, _PLAIN_TERMINAL), has_terminal=True)
        brokers = brokers_for(call)
        async with call.executor.workers.lease("shell", call.profile) as worker:
            await brokers.start(worker, program)
            call.executor.workers.give_up(worker)
        job = background.adopt(
            self.command, worker, call.conversation.new_terminal_capture(call.max_bytes // 2), self.name
        )
        job.has_terminal, job.is_outside, job.wakes = True, call.side == "outside", call.job_may_wake
        try:
            await _wait_for_answer(job, _START_S)
        except trio.Cancelled:
            await background.stop(job)  # The call that started it was stopped.
            raise
        result = Result(job.report(), failed=not job.is_running, breakdown=job.breakdown)
        return await brokers.with_refusals(replace(result, job=job.name if job.is_running else None))


class SendInput(Tool, frozen=True):
    """Type a line at a program that start_server started, and get what it prints next. Enter is added
    unless the text ends with one or with a control character such as \\u0003 for Ctrl+C."""

    name: str
    text: str

    def subject(self) -> str:
        return f"{self.name}: {self.text}"

    def effects(self, paths: Paths) -> Effects:
        return Effects(typed=(self.name, self.text))

    async def prepared(self, call: ToolContext) -> Tool:
        job = call.executor.background.find(self.name)
        if not job.is_running:
            raise ToolError(f"{job.name} {job.ending}. start_server starts it again.")
        if not job.has_terminal:
            raise ToolError(f"{job.name} has no terminal. Start the program with start_server.")
        data = self.text.encode()
        if len(data) > _MAX_INPUT_BYTES or max(map(len, data.split(b"\n"))) >= _MAX_LINE_BYTES:
            raise InvalidCallError(
                "That is too much to type. Put it in a file, and have the program read that."
            )
        return _SendOutside(self.name, self.text) if job.is_outside else self

    async def run(self, call: ToolContext) -> Result:
        job = call.executor.background.find(self.name)
        is_ended = "\0" <= self.text[-1:] < " " and not self.text.endswith("\t")
        unread, had_prompt = job.capture.peek_new(), _shows_prompt(job)
        await job.worker.send(Input((self.text + ("" if is_ended else "\n")).replace("\n", "\r").encode()))
        seconds = _PROMPT_S if had_prompt else _ANSWER_S
        await _wait_for_answer(job, seconds, echo=unread + self.text, until_prompt=had_prompt)
        return Result(job.report(), failed=bool(job.breakdown), breakdown=job.breakdown)


class _SendOutside(SendInput, frozen=True):
    def own_name(self) -> str:
        return SendInput.tool_name()

    def effects(self, paths: Paths) -> Effects:
        return Effects(typed=(self.name, self.text), outside_sandbox=True)


class ReadServerLog(Tool, frozen=True):
    """Show what a server or a background job has printed, and whether it is still running."""

    name: str

    async def run(self, call: ToolContext) -> Result:
        job = call.executor.background.find(self.name)
        # This call takes the place of the note, which would have carried the breakdown.
        is_owed = job.is_awaited and job in call.executor.background.unreported
        call.executor.background.mark_reported(job)
        job.capture.take_new()
        text = f"[{job.state}]\n{job.capture.text() or '(no output)'}"
        return Result(text, breakdown=job.breakdown if is_owed else "")


class StopServer(Tool, frozen=True):
    """End a server, a background job or a subagent, and all its processes."""

    name: str

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        background = call.executor.background
        if helper := background.subagents.get(self.name):
            helper.stop()
            await helper.ended.wait()
            background.mark_reported(helper)
            return Result(helper.report())
        await background.stop(background.find(self.name), _GRACE_S)
        return Result(f"{self.name} has ended.")


@contextlib.contextmanager
def watching(job: BackgroundJob) -> Iterator[None]:
    job.is_watched = True
    try:
        yield
    finally:
        job.is_watched = False


def _shows_prompt(job: BackgroundJob) -> bool:
    return bool(job.capture.live_tail().rpartition("\n")[2].strip())


async def _wait_for_answer(
    job: BackgroundJob, seconds: float, echo: str = "", *, until_prompt: bool = False
) -> None:
    """Until it has printed something and fallen quiet, or has ended. A REPL is not done before its prompt."""
    seen, changed_at = job.capture.received, trio.current_time()
    with watching(job):
        with trio.move_on_after(seconds):
            while job.is_running:
                await trio.sleep(_POLL_S)
                if job.capture.received != seen:
                    seen, changed_at = job.capture.received, trio.current_time()
                has_answered = job.capture.peek_new().strip() not in echo
                is_busy = until_prompt and not _shows_prompt(job)
                if has_answered and not is_busy and trio.current_time() - changed_at > _QUIET_S:
                    break
        if not job.is_running:
            await job.ended.wait()
