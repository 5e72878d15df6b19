"""Running a hook in the sandbox, with the rights and the brokers that a command has."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import trio
from msgspec.structs import replace

from ..hooks.output import HookOutput
from ..hooks.process import run_program
from ..hooks.registry import HookContext, HookRegistry
from ..journal.reader import JOURNAL_NAME
from ..permissions.types import Effects
from ..processes.environment import with_own_environment
from ..processes.profile import Access
from ..settings.hooks import Hook
from .base import Result, ToolContext
from .broker.command import Brokers


async def run_sandboxed(
    call: ToolContext,
    hook: Hook,
    payload: bytes,
    context: HookContext,
    scripts: Sequence[Path],
    timer: trio.CancelScope,
) -> HookOutput:
    executor = context.executor
    policy = await context.permissions.policy(executor.workspace)
    facts = await context.permissions.gate.facts(
        "run_command", Effects(command=hook.handler.command_line), (), policy
    )
    transcript = context.conversation.main.journal.folder / JOURNAL_NAME
    own_files = [*_needed_by(hook, scripts), *([transcript] if hook.event.endswith(("Stop", "End")) else [])]
    executor.sandbox.visibility.note_links(map(str, own_files))
    access = Access(
        writes=True,
        is_command=True,
        approved_reads=tuple(Path(os.path.realpath(path)) for path in own_files),
        opened=facts.opened,
        rules=facts.rules,
        store=context.env_file,
    )
    profile = await executor.profile(access)
    env = await executor.command_env_under(profile)
    for mirror in executor.workspace.mirrors:
        env = with_own_environment(env, mirror)
    # A broker's question must not start the hook that has caused it.
    no_hooks = replace(call.hooks, registry=HookRegistry())
    brokers = Brokers(
        replace(call.for_call(), executor=executor, hooks=no_hooks, profile=profile, facts=facts)
    )
    brokers.prompts.timers.append(timer)
    try:
        output = await run_program(hook, payload, context, env, profile, brokers.start)
    finally:
        await brokers.wait_if_ended()
    await brokers.with_refusals(Result(""))
    return output


def _needed_by(hook: Hook, scripts: Sequence[Path]) -> Iterator[Path]:
    """A script's folder is shown only if it is one for hooks: any other may hold anything."""
    yield from (Path(root) for name, root in hook.plugin_variables.items() if name.endswith("_ROOT"))
    for script in scripts:
        yield next((folder for folder in script.parents[:2] if folder.name == "hooks"), script)
