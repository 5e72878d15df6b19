"""Running one hook: always in a worker, so that its whole tree can be ended."""

import os
import re
import sys
from collections.abc import Awaitable, Callable, Mapping

import trio

from ...protocol.jobs import RunProgram
from ..errors import ToolError, UserError
from ..execution.background import MAX_RUNNING
from ..permissions.rules import ANY_NETWORK_TOOL
from ..processes.environment import find_command, find_program, without_git_location, without_search_folders
from ..processes.profile import Profile
from ..processes.worker import JobFailedError, Worker
from ..settings.hooks import Handler, Hook, project_variables
from ..settings.hosts import host_of, plain_url
from ..settings.layers import variables_for_outside
from .output import HookOutput
from .placement import Placement
from .registry import HookContext

_MAX_OUTPUT_BYTES = 4 * 2**20
_MAX_LEFTOVER_BYTES = 4000
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")


async def run_hook(hook: Hook, payload: bytes, context: HookContext, placement: Placement) -> HookOutput:
    with trio.move_on_after(hook.seconds) as timer:
        if hook.handler.type == "http":
            return await _post(hook, payload, context)
        try:
            if placement.is_sandboxed:
                return await context.run_sandboxed(hook, payload, context, placement.scripts, timer)
            env = _environment(hook, context)
            if not placement.project_code:
                env = without_search_folders(env, placement.writable)
                env |= {"PYTHONSAFEPATH": "1"} if placement.has_inline_python else {}
            return await run_program(hook, payload, context, env, None, Worker.send)
        except JobFailedError as error:
            return HookOutput(fault="could not start", stderr=str(error))
        except ToolError:
            return HookOutput(fault="lost its worker")
    return HookOutput(fault=f"gave no answer in {hook.seconds:g} s (its timeout), and was ended")


def _environment(hook: Hook, context: HookContext) -> dict[str, str]:
    """Only the user's own hooks are given keys."""
    config = context.executor.config
    is_users = not (hook.is_projects or hook.plugin_variables)
    return {
        **(without_git_location(config.inherited) if is_users else {}),
        **context.executor.env,
        **(variables_for_outside(config.files.layers) if hook.is_projects else {}),
        **_own_variables(hook, context),
    }


def _own_variables(hook: Hook, context: HookContext) -> dict[str, str]:
    folder = context.executor.local_folder(hook.project)
    return {
        **project_variables(folder),
        **hook.plugin_variables,
        **({"CLAUDE_ENV_FILE": str(context.env_file)} if context.env_file else {}),
        "PWD": str(folder),
    }


async def run_program(
    hook: Hook,
    payload: bytes,
    context: HookContext,
    env: Mapping[str, str],
    profile: Profile | None,
    start: Callable[[Worker, RunProgram], Awaitable[None]],
) -> HookOutput:
    env = {**env, **_own_variables(hook, context)}
    job = RunProgram(
        argv=tuple(map(os.fsencode, _argv(hook.handler, env))),
        cwd=os.fsencode(context.executor.local_folder(hook.project)),
        env={os.fsencode(name): os.fsencode(value) for name, value in env.items()},
        splits_output=True,
        stdin=payload,
    )
    stdout, stderr = bytearray(), bytearray()
    async with context.executor.workers.lease("shell", profile) as worker:
        await start(worker, job)
        report = await worker.read_until_exit(stdout, stderr, _MAX_OUTPUT_BYTES)
        if report.leftovers:
            await _keep_leftovers(hook, worker, context)
    return HookOutput(report.code, stdout.decode("utf-8-sig", "replace"), stderr.decode(errors="replace"))


def _argv(handler: Handler, env: Mapping[str, str]) -> list[str]:
    if (words := handler.words) is None:
        return [find_program("bash", env) or "/bin/sh", "-c", handler.command]
    program, *rest = (os.path.expanduser(_filled(word, env)) for word in words)
    script = os.path.join(env["PWD"], os.path.expanduser(_filled(handler.file, env)))
    if handler.file and not os.path.isfile(script):  # Python would exit with 2, which is an answer.
        raise JobFailedError(f"There is no file {script}.")
    found = program if "/" in program else find_command(program, env)
    if not (found := found or (sys.executable if program == "python3" else None)):
        raise JobFailedError(f"{program} is not installed.")
    return [found, *rest]


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), text)


async def _keep_leftovers(hook: Hook, worker: Worker, context: HookContext) -> None:
    """As with `play done.wav &`. They are listed in /ps, and the model is not told."""
    if hook.event == "SessionEnd" or len(context.executor.background.running) >= MAX_RUNNING:
        await worker.end()
        return
    context.executor.workers.give_up(worker)
    capture = context.conversation.new_terminal_capture(_MAX_LEFTOVER_BYTES)
    context.executor.background.adopt(f"hook {hook}", worker, capture).is_watched = True


async def _post(hook: Hook, payload: bytes, context: HookContext) -> HookOutput:
    import httpx

    from ..providers.http import make_client

    handler, env = hook.handler, _environment(hook, context)
    url = plain_url(handler.url) or ""
    for rule in context.permissions.gate.rules:
        if rule.action == "deny" and rule.is_for(ANY_NETWORK_TOOL) and rule.matches_host(host_of(url) or ""):
            return HookOutput(fault=f"is refused by {rule}")
    allowed = {name: env.get(name, "") for name in handler.allowed_env_vars}
    headers = {name: _filled(value, allowed) for name, value in handler.headers.items()}
    try:
        async with (
            make_client(url) as client,
            client.stream(
                "POST", url, content=payload, headers={"content-type": "application/json", **headers}
            ) as response,
        ):
            body = bytearray()
            async for chunk in response.aiter_bytes():
                if len(body := body + chunk) > _MAX_OUTPUT_BYTES:
                    return HookOutput(failure="sent too long an answer")
    except (httpx.LocalProtocolError, UnicodeError):  # Their messages would quote the value.
        return HookOutput(fault="has a header that cannot be sent")
    except (httpx.HTTPError, httpx.InvalidURL, UserError) as error:
        return HookOutput(fault="could not be reached", stderr=str(error))
    if not response.is_success:
        return HookOutput(failure=f"answered HTTP {response.status_code}")
    return HookOutput(stdout=body.decode("utf-8-sig", "replace"))
