"""SessionStart hooks: what they tell the model, and the variables that they leave in CLAUDE_ENV_FILE."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio
from msgspec.structs import replace

from ...protocol.events import Notice
from ...protocol.jobs import RunProgram
from ...protocol.system.keys import is_secret_variable
from ...protocol.text import headline, listed, valid_text
from ..errors import ToolError, UserError
from ..permissions.hook_decision import joined
from ..processes.environment import find_program, loads_code_from
from ..processes.profile import Access
from ..settings.hooks import Hook
from ..settings.validation import read_small_file
from .dispatch import run_hooks
from .placement import place
from .registry import HookContext, Opening

_PRINT_BEFORE_AND_AFTER = b'env -0; printf "\\0"; eval "$(cat)" >&2; env -0'
_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL")
_TIMEOUT_S = 10
_MAX_OUTPUT_BYTES = 4 * 2**20


async def start_session(context: HookContext, source: str) -> Opening:
    return await _run(
        [hook for hook in context.hooks_for("SessionStart") if hook.matches(source)], source, context
    )


async def restart_session(context: HookContext, source: str) -> str:
    """One of bosun's own hooks has to name this source: without a matcher, it runs once in a process."""
    hooks = (one for one in context.hooks_for("SessionStart") if one.is_claudes or not one.matches_all)
    again = await _run([hook for hook in hooks if hook.matches(source)], source, context)
    context.export(again)
    return "" if again.context in context.registry.opening.context else again.context


async def _run(hooks: Sequence[Hook], source: str, context: HookContext) -> Opening:
    if not hooks:
        return Opening()
    fields = {"source": source, "model": context.conversation.model.endpoint.model}
    (path := context.conversation.journal.folder / "env.sh").touch(0o600)
    try:
        decision = joined(
            await run_hooks([(hook, fields) for hook in hooks], replace(context, env_file=path))
        )
        try:
            script = read_small_file(path)
            variables = await _without_secrets(script, context) if script else {}
            top = context.executor.config.files.project.top
            if any([(await place(hook, context)).is_sandboxed for hook in hooks]):
                script = None  # The project's code may have written it.
            return Opening(
                decision.context, variables, _for_outside(variables, os.fsdecode(script or b""), top)
            )
        except (ToolError, UserError) as error:
            await context.frontend.emit(Notice(valid_text(f"CLAUDE_ENV_FILE was not used. {error}")))
            return Opening(decision.context)
    finally:
        path.unlink(missing_ok=True)


def _for_outside(variables: Mapping[str, str], script: str, project: Path) -> dict[str, str]:
    """Only those that the hook has spelt out: a file that the script sources can set anything."""
    return {
        name: value
        for name, value in variables.items()
        if re.search(rf"""(?<!\S){re.escape(name)}=(["']?){re.escape(value)}\1(?![^\s;])""", script)
        and not loads_code_from(project, name, value)
    }


async def _without_secrets(script: bytes, context: HookContext) -> dict[str, str]:
    variables, passed = await _exported_by(script, context), context.executor.settings.shell_env_passthrough
    context.conversation.secret_scanner.scan_variables(variables)
    secret = [name for name, one in variables.items() if is_secret_variable(name, one) and name not in passed]
    if secret:
        advice = "To pass one, list it in shell_env_passthrough."
        await context.frontend.emit(
            Notice(
                valid_text(
                    f"CLAUDE_ENV_FILE: withheld from commands as secret: {listed(secret, 5)}. {advice}"
                )
            )
        )
    return {name: value for name, value in variables.items() if name not in secret}


async def _exported_by(script: bytes, context: HookContext) -> dict[str, str]:
    """It runs in the sandbox, since it may source a file that the model can edit, such as a venv's."""
    executor, stdout, stderr = context.executor, bytearray(), bytearray()
    profile = await executor.profile(Access(is_command=True))
    if executor.settings.sandbox == "require" and not profile:
        raise ToolError("The setting sandbox is require, and no sandbox works on this machine.")
    env = await executor.command_env_under(profile)
    job = RunProgram(
        argv=(os.fsencode(find_program("bash", executor.env) or "/bin/sh"), b"-c", _PRINT_BEFORE_AND_AFTER),
        cwd=os.fsencode(executor.workspace.root),
        env={os.fsencode(name): os.fsencode(value) for name, value in env.items()},
        splits_output=True,
        stdin=script,
    )
    with trio.move_on_after(_TIMEOUT_S):
        async with executor.workers.lease("shell", profile) as worker:
            await worker.send(job)
            report = await worker.read_until_exit(stdout, stderr, _MAX_OUTPUT_BYTES)
            if report.leftovers:
                await worker.end()
    before, _, after = os.fsdecode(bytes(stdout)).partition("\0\0")
    complaint = headline(stderr.decode(errors="replace"), 200)
    if not after:
        raise ToolError(complaint or f"It exits, or takes over {_TIMEOUT_S} s.")
    if complaint:
        await context.frontend.emit(Notice(valid_text(f"CLAUDE_ENV_FILE printed: {complaint}")))
    changed = (entry.partition("=") for entry in set(after.split("\0")) - set(before.split("\0")))
    return {name: value for name, _, value in sorted(changed) if name and name not in _SHELLS_OWN}
