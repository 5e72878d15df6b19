"""Running one program outside the sandbox for a command, on that command's own descriptors."""

import contextlib
from pathlib import Path

from msgspec.structs import replace

from ....protocol.jobs import Exited, Output
from ...execution.limits import command_limits
from ...git.client import without_hooks
from ...processes.environment import find_program, users_secrets, without_git_location, without_search_folders
from ...processes.worker import Worker
from ..base import ToolContext
from .link import Descriptors
from .requests import Invocation


async def run_outside(call: ToolContext, program: Invocation, descriptors: Descriptors) -> int:
    """In the user's environment, not the command's. Any git that it starts runs no hook."""

    def real(word: str) -> str:
        option, equals, value = word.rpartition("=") if word.startswith("--") else ("", "", word)
        return option + equals + (call.profile.real_path(value) if call.profile else value)

    env = (
        without_hooks(without_git_location({**call.executor.env, **users_secrets(call.config.inherited)}))
        | program.env
    )
    argv = (find_program(program.argv[0], env) or program.argv[0], *map(real, program.argv[1:]))
    env = without_search_folders(env, call.workspace.folders)
    job = replace(program, argv=argv, folder=Path(real(str(program.folder))), env=env).as_job()
    async with call.executor.workers.lease("shell", None) as worker:
        with contextlib.closing(descriptors):
            await worker.send(replace(job, limits=command_limits(call.settings)), descriptors.numbers)
        return await exit_code(worker)


async def exit_code(worker: Worker) -> int:
    """As a shell gives it. What the program leaves running is ended."""
    while isinstance(report := await worker.receive(Output, Exited), Output):
        pass
    if report.leftovers:
        await worker.end()
    return report.code if report.code >= 0 else 128 - report.code
