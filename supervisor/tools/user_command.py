"""The user's own commands, which pass no gate: `!command`, and the setting `worktree_setup`."""

from collections.abc import Mapping

import trio

from ...protocol.events import CallFinished, CallStarted
from ..errors import ToolError, UsageError, UserError
from ..journal.entries import UserRan
from ..processes.environment import users_secrets
from ..processes.profile import Access
from .base import Result, ToolContext
from .builtin.shell import run_shell, startable
from .report import LAST_WORDS_S

NAME = "shell"


async def run_user_command(call: ToolContext, command: str, *, shown: str = "") -> bool:
    """True if it succeeds."""
    if not command:
        raise UsageError("Put a command after the !, as in !git status.")
    access = Access(writes=True, is_command=True) if call.settings.sandbox == "require" else None
    variables = users_secrets(call.config.inherited)
    return not (await run_ungated(call, command, access, shown=shown, variables=variables)).failed


async def run_ungated(
    call: ToolContext,
    command: str,
    access: Access | None,
    *,
    shown: str = "",
    timeout_s: float | None = None,
    variables: Mapping[str, str] | None = None,
) -> Result:
    """Without an access, it is not sandboxed."""
    call = call.for_call()
    if access:
        call = call.with_profile(await call.executor.profile(access))
        if call.profile is None and call.settings.sandbox == "require":
            raise UserError("The setting sandbox is require, and no sandbox works on this machine.")
    scanner = call.conversation.secret_scanner
    await scanner.scan(call.workspace.folders)
    started = CallStarted(call.id, NAME, {}, shown or command, "inside" if call.profile else None)
    await call.frontend.emit(started)
    result, began = None, trio.current_time()
    try:
        result = await run_shell(call, startable(command), timeout_s, variables, limit="check_timeout_secs")
    except ToolError as error:
        result = Result(str(error), failed=True)
    finally:
        result = result or Result(f"{call.output.text()}\n[Interrupted]".lstrip(), failed=True)
        scanner.scan_named(call.workspace.root, command, result.text)
        seconds = trio.current_time() - began
        finished = CallFinished(call.id, NAME, result.text, result.failed, seconds, result.job)
        call.conversation.inbox.add_note(f"The user ran `{shown or command}`, which gave:\n{result.text}")
        with trio.move_on_after(LAST_WORDS_S, shield=True):
            await call.frontend.emit(finished)
        call.journal.append(UserRan(started, finished))
    return result


async def run_worktree_setup(call: ToolContext) -> None:
    """The command is the user's own, so nobody is asked. It runs the project's code, so it is sandboxed."""
    if command := call.settings.worktree_setup:
        timeout_s = call.settings.check_timeout_secs
        result = await run_ungated(call, command, Access(writes=True, is_command=True), timeout_s=timeout_s)
        if result.failed:
            raise UserError(f"The setting worktree_setup failed: {command}\n{result.text[-2000:]}")
