"""The run_command tool, and running a shell command for the other tools."""

import math
import os
import re
import shlex
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import trio
from msgspec import Meta
from msgspec.structs import replace

from ....protocol.events import CallOutput, Notice
from ....protocol.jobs import Exited, RunProgram
from ....protocol.system.disk_reserve import disk_reserve
from ....protocol.text import listed
from ...errors import InvalidCallError, ToolError, plain_nursery
from ...execution.background import MAX_RUNNING, collect, pipeline_failures
from ...execution.limits import command_limits, full_disk_remark, limit_remark
from ...execution.output import MAX_SPOOL_BYTES, TerminalCapture
from ...git.client import configured, inert
from ...permissions.commands import is_allowed_outside
from ...permissions.git_attributes import write_attributes
from ...permissions.types import Effects
from ...processes.environment import find_program, with_own_environment, withheld_hint
from ...processes.worker import Worker, WorkerError
from ...sandbox.hints import sandbox_hint
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext

if TYPE_CHECKING:
    from ..broker.command import Brokers

DEFAULT_TIMEOUT_S = 120
_MAX_COMMAND_BYTES = 128 * 2**10
_SHOWS_CHANGES = r"\bgit (--no-pager )?(diff|show|log)\b"
_FINDS_PROCESSES = r"(?m)(?:^|[;&|(]) *(?:ps|pgrep|pidof|pkill|killall|lsof|fuser|jobs)(?![\w.=/-])"
_TAIL_EVERY_S = 0.1
_REMARK_ROOM = 0.05  # The share of a result that is kept free for what bosun adds to the output.

Timeout = Annotated[float, Meta(gt=0, le=86_400)]


class RunCommand(Tool, frozen=True):
    """Run a bash command and get its output. Each starts afresh in the workspace or workdir: cd and
    export do not carry over. There is no input or terminal. With background, or after 120 s, it becomes a
    job and you are told when it ends: never sleep or poll. timeout_secs kills it at that limit instead.
    End it with & to leave a server running. outside_sandbox needs approval: set it only if the sandbox is
    at fault."""

    command: str
    workdir: str = ""
    timeout_secs: Timeout | None = None
    background: bool = False
    outside_sandbox: bool = False

    def completed(self, call: ToolContext) -> "RunCommand":
        return replace(self, command=in_folder(self.command, self.workdir, call.workspace.root), workdir="")

    def effects(self, paths: Paths) -> Effects:
        return Effects(command=startable(self.command), outside_sandbox=self.outside_sandbox)

    async def run(self, call: ToolContext) -> Result:
        if not self.background:
            return await run_shell(call, self.command, self.timeout_secs)
        if len(call.executor.background.running) >= MAX_RUNNING:
            raise ToolError(f"There are {MAX_RUNNING} background jobs. Use wait or stop_server first.")
        result = await run_shell(call, self.command, None, foreground_s=0)
        if result.job and self.timeout_secs:
            call.executor.background.find(result.job).timer.deadline = trio.current_time() + self.timeout_secs
        return result


def in_folder(command: str, workdir: str, root: Path) -> str:
    """The folder becomes a `cd`, so that rules, hooks and the user all see where the command runs."""
    folder = os.path.expanduser(workdir)
    if root / folder == root:
        return command
    joint = "|| exit;" if re.search(r"[;\n]|\|\||(?<![&>])&(?![&>])", command) else "&&"
    quoted = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    return f"cd {quoted} {joint} {command}"


def startable(command: str) -> str:
    """There is no point in asking a user about a command that the kernel would refuse."""
    if "\0" in command:
        raise InvalidCallError("A command cannot contain a NUL character. Write it as an escape instead.")
    if len(command.encode()) >= _MAX_COMMAND_BYTES:
        raise InvalidCallError("The command is too long to start. Write it to a file and run that.")
    return command


async def shell_job(
    call: ToolContext, command: str, variables: Mapping[str, str] | None = None, *, pipefail: bool = False
) -> RunProgram:
    disk_reserve.hold(call.journal.folder)
    env = await call.executor.command_env_under(call.profile)
    for mirror in call.workspace.mirrors:
        env = with_own_environment(env, mirror)
    shows_changes = "git" in command and (call.only_reads or re.search(_SHOWS_CHANGES, command))
    attributes = await write_attributes(call.permissions.gate, call.journal.spool) if shows_changes else None
    if call.only_reads:
        env = inert(env, attributes)
    elif attributes:
        env = configured(env, {"core.attributesFile": str(attributes)})
    env = {**env, **(variables or {})}
    bash, has_pipe = find_program("bash", call.executor.env), "|" in command.replace("||", "")
    options = [b"-o", b"pipefail"] if pipefail and bash else []
    return RunProgram(
        argv=(os.fsencode(bash or "/bin/sh"), *options, b"-c", command.encode()),
        watches_pipelines=has_pipe and not pipefail,
        limits=command_limits(call.settings),
        may_skip_after=MAX_SPOOL_BYTES,
        cwd=call.workspace_root,
        env={os.fsencode(name): os.fsencode(value) for name, value in env.items()},
    )


async def run_shell(
    call: ToolContext,
    command: str,
    timeout_s: float | None,
    variables: Mapping[str, str] | None = None,
    *,
    limit: str = "timeout_secs",
    foreground_s: float = DEFAULT_TIMEOUT_S,
    is_check: bool = False,
) -> Result:
    output = call.output.follow(
        call.conversation.new_terminal_capture(int(call.max_bytes * (1 - _REMARK_ROOM)))
    )
    from ...shell_analysis.pipelines import may_break_a_pipe  # The shell's parser is slow to import.

    job = await shell_job(call, command, variables, pipefail=is_check and not may_break_a_pipe(command))
    brokers, result = brokers_for(call), None
    try:
        with trio.move_on_after(timeout_s or math.inf) as timer:
            async with call.executor.workers.lease("shell", call.profile) as worker:
                await brokers.start(worker, job)
                exited = None
                with call.executor.background.foreground(math.inf if timeout_s else foreground_s) as patience:
                    brokers.prompts.timers += [timer, patience]
                    exited = await _follow(call, worker, output)
                result = await _conclude(call, command, worker, output, exited, is_check=is_check)
    except WorkerError as error:
        result = replace(_result(output, [str(error)], failed=True), breakdown=f"Its worker {error.fault}.")
    finally:
        disk_reserve.release_if_full()
        await brokers.wait_if_ended()
    if result is None:
        ending = (
            f"Timed out after {timeout_s:g} s, and all its processes were ended. Raise {limit} if needed."
        )
        result = _result(output, [ending], failed=True)
    if result.failed:
        given = {**call.executor.command_env, **(variables or {})}
        result = result.with_remarks(withheld_hint(f"{command}\n{result.text}", call.config.inherited, given))
    if names := await call.executor.withheld_under(call.profile):
        remark = f"Outside the sandbox, the project's env and CLAUDE_ENV_FILE do not set {listed(names, 5)}."
        result = result.with_remarks([remark])
    return await brokers.with_refusals(result)


def brokers_for(call: ToolContext) -> "Brokers":
    from ..broker.command import Brokers  # Not before the first request.

    return Brokers(call)


async def _follow(call: ToolContext, worker: Worker, output: TerminalCapture) -> Exited:
    # A front end that is suspended, or slow to read, must not keep a command from ending in time.
    async with plain_nursery() as nursery:
        nursery.start_soon(_show_output, call, output)
        report = await collect(worker, output)
        nursery.cancel_scope.cancel()
    if not isinstance(report, Exited):
        raise WorkerError("shell", "answered out of turn")
    return report


async def _show_output(call: ToolContext, output: TerminalCapture) -> None:
    shown = 0
    while True:
        await trio.sleep(_TAIL_EVERY_S)
        if output.received > shown:
            shown = output.received
            await call.frontend.emit(CallOutput(call.id, output.live_tail()))


async def _conclude(
    call: ToolContext,
    command: str,
    worker: Worker,
    output: TerminalCapture,
    exited: Exited | None,
    *,
    is_check: bool,
) -> Result:
    if exited is None:
        detail = "You will be told when it ends, or use wait"
        remark, job = await _keep_running(call, command, worker, output, detail)
        if job:
            call.executor.background.find(job).is_awaited = not call.is_internal
        return Result(
            f"{output.take_new().rstrip()}\n[{remark}]".lstrip(),
            failed=not worker.is_alive,
            is_unfinished=True,
            job=job,
        )
    if exited.over_limit:
        if exited.leftovers:
            await worker.end()
        return _result(output, [limit_remark(exited.over_limit)], failed=True)
    from ...shell_analysis.pipelines import failures_of_a_check, found_nothing

    is_empty_search = not is_check and found_nothing(command, exited.code, output.text())
    remarks = (
        failures_of_a_check(command, exited.pipelines) if is_check else pipeline_failures(command, exited)
    )
    has_failed = bool(remarks) or (exited.code != 0 and not is_empty_search)
    if exited.code:
        remarks.append(_how_it_ended(exited.code) + ": the search found nothing" * is_empty_search)
    if breakdown := "The disk is full." * disk_reserve.has_run_out():
        has_failed = True
        remarks.append(full_disk_remark(call.executor.config.home, call.profile and call.profile.tmp))
        await call.frontend.emit(Notice(f"{remarks[-1]}."))
    remarks += await _sandbox_remarks(call, output, has_failed=has_failed) or await _unseen_jobs(
        call, command
    )
    if not exited.leftovers:
        return replace(_result(output, remarks, failed=has_failed), breakdown=breakdown)
    remark, job = await _keep_running(call, command, worker, output, "; ".join(exited.leftovers))
    return replace(_result(output, [*remarks, remark], failed=has_failed, job=job), breakdown=breakdown)


async def _keep_running(
    call: ToolContext, command: str, worker: Worker, output: TerminalCapture, detail: str
) -> tuple[str, str | None]:
    """Gives a remark for the model, and the name of the job."""
    if len(call.executor.background.running) >= MAX_RUNNING:
        await worker.end()
        return (
            f"What was still running was ended: there are {MAX_RUNNING} background jobs. Use stop_server.",
            None,
        )
    call.executor.workers.give_up(worker)
    job = call.executor.background.adopt(command, worker, output)
    job.wakes = call.job_may_wake
    return (
        f"Still running as background job {job.name}, until the session ends. {detail}. "
        "read_server_log and stop_server take that name."
    ), job.name


async def _sandbox_remarks(call: ToolContext, output: TerminalCapture, *, has_failed: bool) -> list[str]:
    settings = call.settings
    backend = call.profile and await call.executor.backend()
    if not backend or (call.only_reads and not has_failed):
        return []
    is_isolated = bool(call.workspace.isolations)
    audience = call.frontend.audience
    if call.facts and is_allowed_outside(call.facts, call.permissions.gate.rules):
        audience = audience._replace(can_approve=True)  # The rule answers for the user.
    hint = sandbox_hint(output.text(), has_failed, backend, settings, audience, is_isolated=is_isolated)
    return [hint] if hint else []


async def _unseen_jobs(call: ToolContext, command: str) -> list[str]:
    """A search for their processes finds nothing, and the model would take them for ended."""
    names = [job.name for job in call.executor.background.running]
    if not (names and call.profile and re.search(_FINDS_PROCESSES, command)):
        return []
    backend = await call.executor.backend()
    if not (backend and backend.has_mounts):
        return []
    return [
        f"A command sees only its own processes. Still running: {listed(names, 5)}. Use stop_server or wait."
    ]


def _how_it_ended(code: int) -> str:
    return f"Exit code {code}" if code > 0 else f"Killed by signal {-code} ({signal.strsignal(-code)})"


def _result(output: TerminalCapture, remarks: list[str], *, failed: bool, job: str | None = None) -> Result:
    output.feed(b"", final=True)
    lines = [output.take_new().rstrip("\n"), *(f"[{remark}]" for remark in remarks)]
    return Result("\n".join(filter(None, lines)) or "(no output)", failed, job=job)
