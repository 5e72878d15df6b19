"""Prewarming: starting workers and filling the checkpoint store while the model thinks."""

import contextlib
import importlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import trio

from ...protocol.system.python import python_environment, python_module
from ..conversation.state import Conversation
from ..errors import UserError
from ..processes.profile import Access
from ..processes.worker import WorkerKind
from .state import Agent

# Starting a worker takes about as long, so for a quicker reply it would only compete with what is needed.
_WORTH_USING_S = 0.1


@contextlib.contextmanager
def using_the_wait(agent: Agent) -> Iterator[Callable[[], None]]:
    """Around a request. It gives the function to call once that is sent."""
    is_waiting = True

    async def use() -> None:
        await trio.sleep(_WORTH_USING_S)
        if is_waiting:
            _get_ready(agent)

    def on_sent() -> None:
        agent.session.first_request_sent.set()
        if not agent.conversation.window.has_answered:
            agent.executor.nursery.start_soon(study_model, agent.conversation)
        if agent.executor.checkpoints.wants_filling or not _is_warm(agent):
            agent.executor.nursery.start_soon(use)

    try:
        yield on_sent
    finally:
        is_waiting = False


async def use_the_typing(agent: Agent) -> None:
    """A first message that comes at once leaves no time, and its request has a wait of its own to use."""
    await trio.sleep(_WORTH_USING_S)
    if not agent.session.first_request_sent.is_set():
        await _warm_up(agent)


def _get_ready(agent: Agent) -> None:
    executor = agent.executor
    if executor.checkpoints.wants_filling and not agent.permissions.is_read_only:
        executor.checkpoints.fill(executor.outside)
    if not _is_warm(agent):
        executor.workers.mark_warm(_conditions(agent))
        executor.nursery.start_soon(_warm_up, agent)


def _is_warm(agent: Agent) -> bool:
    return agent.executor.workers.is_warm_for(_conditions(agent))


def _conditions(agent: Agent) -> object:
    """What the workers' sandbox profiles depend on."""
    return agent.permissions.settings_in_force, agent.workspace


async def _warm_up(agent: Agent) -> None:
    may_write = not agent.permissions.is_read_only
    wanted: list[WorkerKind] = ["files", "shell"]
    with contextlib.suppress(Exception):  # The call that needs this meets the same fault, and reports it.
        for kind in wanted:
            profile = await agent.executor.profile(Access(writes=may_write, is_command=kind == "shell"))
            agent.executor.workers.warm(kind, profile)
        for module in ("..tools.scheduler", "..shell_analysis.analysis"):
            importlib.import_module(module, __package__)
        if _workers_lack_bytecode():
            argv = python_module("bosun.workers.precompile")
            await agent.executor.processes.read_output(argv, 1, env=python_environment(), cwd="/")


async def study_model(conversation: Conversation) -> None:
    with contextlib.suppress(UserError):  # The next request meets the same fault, and reports it.
        await conversation.know_window()
    await conversation.frontend.publish_status()
    await conversation.know_price()


def _workers_lack_bytecode() -> bool:
    """Judged by one module, which only a confined worker imports."""
    source = Path(__file__).parents[2] / "workers" / "files" / "search" / "job.py"
    return os.access(source.parent, os.W_OK) and not os.path.exists(
        importlib.util.cache_from_source(str(source))
    )
