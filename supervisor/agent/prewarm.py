"""What is done while the model thinks, so that its first calls need not wait."""

import contextlib
import importlib
import importlib.util
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import trio

from ...protocol.system.python import python_module
from ..context.budget import know_window
from ..errors import UserError
from ..journal.entries import ModelChosen
from ..processes.profile import Access
from ..processes.worker import WorkerKind
from .state import Session
from .status import publish_status

# Starting a worker takes about as long, so for a quicker reply it would only compete with what is needed.
_WORTH_USING_S = 0.1


@contextlib.contextmanager
def using_the_wait(session: Session) -> Iterator[Callable[[], None]]:
    """Around a request. It gives the function to call once that is sent."""
    is_waiting = True

    async def use() -> None:
        await trio.sleep(_WORTH_USING_S)
        if is_waiting:
            _get_ready(session)

    def on_sent() -> None:
        if not session.window.has_answered:
            session.nursery.start_soon(study_model, session)
        if session.checkpoints.wants_filling or session.workers.is_short:
            session.nursery.start_soon(use)

    try:
        yield on_sent
    finally:
        is_waiting = False


def _get_ready(session: Session) -> None:
    if session.checkpoints.wants_filling and session.settings_in_force.permission != "readonly":
        session.checkpoints.fill(session.outside)
    if session.workers.is_short:
        session.workers.is_short = False
        session.nursery.start_soon(warm_up, session)


async def warm_up(session: Session) -> None:
    may_write = session.settings_in_force.permission != "readonly"
    wanted: list[tuple[WorkerKind, bool]] = [("shell", False), ("files", may_write), ("shell", may_write)]
    if session.helper:
        del wanted[0]  # There may be dozens of helpers, and each worker takes memory.
    with contextlib.suppress(Exception):  # The call that needs this meets the same fault, and reports it.
        for kind, writes in wanted:
            profile = await session.sandbox.profile(
                Access(writes=writes), session.settings, session.workspace
            )
            session.workers.warm(kind, profile)
        for module in ("..tools.scheduler", "..shell_analysis.analysis"):
            importlib.import_module(module, __package__)
        if _workers_lack_bytecode():
            argv = python_module("bosun.workers.precompile")
            await session.processes.read_output(argv, 1, env={}, cwd="/")


async def study_model(session: Session) -> None:
    with contextlib.suppress(UserError):  # The next request meets the same fault, and reports it.
        await know_window(session)
    await publish_status(session)
    await session.ledger.price(ModelChosen.of(session.model.endpoint))


def _workers_lack_bytecode() -> bool:
    """Judged by one module, which only a confined worker imports."""
    source = Path(__file__).parents[2] / "workers" / "files" / "search" / "job.py"
    return os.access(source.parent, os.W_OK) and not os.path.exists(
        importlib.util.cache_from_source(str(source))
    )
