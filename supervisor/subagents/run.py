"""A helper's life. However it ends, its processes are gone, its work is kept, and its end is reported."""

import contextlib
import itertools

import trio

from ...protocol.events import HelperEnded, HelperStarted
from ...protocol.text import headline, valid_text
from ..agent.host import SessionHost
from ..agent.state import Session
from ..agent.stop_checks import announce_ending
from ..conversation.turn import Ending, Turn
from ..errors import ToolError, UserError, describe, first_cause
from ..journal.entries import ModelChosen
from ..processes.worker import WorkerError
from ..skills.types import Traced
from .registry import Subagent, SubagentSpec
from .reports import report_of
from .spawn import journals_folder, open_helper
from .worker_host import loop_worker, take_turn

_LAST_WORDS_S = 2.0


class SubagentRun:
    """An object, so that a caller who is cancelled can still read how it ended."""

    def __init__(
        self, parent: Session, order: SubagentSpec, tally: Turn | None = None, name: str = ""
    ) -> None:
        self.helper = Subagent(name or _new_name(parent, order.title or order.role.name), order, parent)
        self.tally = tally or Turn()
        self.ending: Ending = "interrupted"
        self.report = HelperEnded(self.helper.name, "", status="stopped")
        self._began: float | None = None

    async def run(self, seats: trio.CapacityLimiter) -> HelperEnded:
        """Raises nothing but a cancellation."""
        helper, main, fault = self.helper, self.helper.parent.main, None
        main.crew.helpers[helper.name] = helper
        try:
            await main.emit(
                HelperStarted(
                    helper.name,
                    headline(helper.order.prompt, 200),
                    helper.order.call_id,
                    helper.order.is_teammate,
                )
            )
            with helper.scope:
                async with seats:
                    self._began = trio.current_time()
                    try:
                        await self._work()
                    except BaseExceptionGroup as group:  # Callers expect a cancellation to come bare.
                        raise first_cause(group) from None
        except Exception as error:  # Its parent is told, and the others go on.
            self.ending, fault = "error", valid_text(_described(error))
        finally:
            del main.crew.helpers[helper.name]
            seconds = trio.current_time() - self._began if self._began else 0
            self.report = report_of(helper, self.tally, self.ending, fault, seconds)
            helper.parent.trace(Traced("helper", helper.name, self.report.status, seconds))
            with contextlib.suppress(UserError):  # The turn that next needs the disk reports that it is full.
                main.journal.append(self.report)
            with (
                trio.move_on_after(_LAST_WORDS_S, shield=True),
                contextlib.suppress(trio.BrokenResourceError),
            ):
                await main.emit(self.report)
        return self.report

    async def _work(self) -> None:
        helper, order = self.helper, self.helper.order
        async with contextlib.AsyncExitStack() as stack:
            if order.is_isolated:
                from ..worktrees.isolation import isolated

                helper.isolation = await stack.enter_async_context(
                    isolated(helper.parent, helper.name, order.prompt)
                )
            session = await stack.enter_async_context(open_helper(helper))
            if helper.isolation:
                await helper.isolation.begin(session)
            try:
                await self._converse(session)
            finally:
                if order.is_background:  # Its checkpoint worker is about to end with it.
                    with trio.move_on_after(_LAST_WORDS_S, shield=True):
                        await session.checkpoints.settle()

    async def _converse(self, session: Session) -> None:
        session.inbox.add_prompt(self.helper.order.prompt, self.helper.order.material)
        async with loop_worker(session) as worker:
            ending = await take_turn(worker, session, SessionHost(session, self.tally))
        await announce_ending(session, self.tally, ending, self.tally.complaint(ending))
        await session.ledger.price(ModelChosen.of(session.model.endpoint))
        if ending == "done" and (afterwards := self.helper.order.afterwards):
            await afterwards(session)
        self.ending = ending


def _new_name(parent: Session, title: str) -> str:
    """The folder for its journal claims the name, also against those from before a resume."""
    (folder := journals_folder(parent)).mkdir(exist_ok=True)
    names = (f"{title}-{number}" for number in itertools.count(1))
    name = next(name for name in names if not (folder / name).exists())
    (folder / name).mkdir()
    return name


def _described(cause: Exception) -> str:
    if isinstance(cause, WorkerError):
        return f"Its process {cause.fault}."
    return str(cause) if isinstance(cause, ToolError) else describe(cause)
