"""The turn runner: a session's turns, one after another, each in a scope that an interrupt cancels."""

import contextlib
import math
import time

import msgspec
import trio

from ...protocol.events import Error, TurnEnded, TurnStarted
from ...protocol.interaction import Queued, Returned
from ...protocol.text import valid_text
from ..conversation.inbox import Inbox
from ..conversation.state import Conversation
from ..conversation.turn import Ending, Turn
from ..cost.ledger import usage_of
from ..errors import UserError, describe
from ..journal.journal import Journal
from .background_jobs import turn_for_ended_jobs
from .goal import settle_goal
from .host import AgentHost
from .loop import run_turn
from .state import Agent
from .stop_checks import announce_ending

_LAST_SCAN_S = 2


class TurnRunner:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self._scope: trio.CancelScope | None = None

    async def run(self, agent: Agent) -> None:
        while True:
            with trio.move_on_after(agent.settings.idle_notify_secs or math.inf) as patience:
                await self._wait_for_work(agent)
            if patience.cancelled_caught:
                if agent.frontend.attendance == "present":
                    await agent.hooks.notify("idle_prompt", "bosun is waiting for your input.")
                await self._wait_for_work(agent)
            await self._take_turn(agent)

    async def _wait_for_work(self, agent: Agent) -> None:
        """What it was woken for may have been dealt with since."""
        while True:
            await self._inbox.wait_for_prompt()
            if self._inbox.has_prompt or turn_for_ended_jobs(agent):
                return

    @property
    def is_running(self) -> bool:
        return self._scope is not None or self._inbox.has_prompt

    def interrupt(self) -> None:
        if self._scope is None and self._inbox.has_prompt:
            self._scope = trio.CancelScope()  # The turn is about to begin.
        if self._scope:
            self._scope.cancel()

    async def _take_turn(self, agent: Agent) -> None:
        frontend = agent.frontend
        conversation = agent.conversation
        request = self._inbox.request
        turn = Turn(request) if request else Turn(began_at=time.time(), task=turn_for_ended_jobs(agent))
        began, charged = trio.current_time(), len(conversation.ledger.charges)
        ending: Ending = "interrupted"
        self._scope = self._scope or trio.CancelScope()
        agent.executor.checkpoints.begin_turn()
        conversation.trace.begin_turn()
        try:
            with agent.permissions.in_turn_mode(turn.request.mode):
                await frontend.publish_status()
                await frontend.emit(TurnStarted())
                with self._scope:
                    ending = await _work(agent, turn)
                    for plugin in agent.session.plugins:
                        await plugin.after_turn(agent, turn)
                    await conversation.know_price()
                    await agent.executor.checkpoints.settle()
            await settle_goal(agent, turn, ending)
            complaint = turn.complaint(ending)
        except Exception as error:  # Whatever went wrong, the session can take another turn.
            ending, complaint = "error", valid_text(describe(error))
        finally:
            self._scope = None
        agent.executor.background.end_turn(is_done=ending == "done")
        with contextlib.suppress(UserError):  # A full disk has been reported already.
            await conversation.end_fallback()
        with agent.session.hooks.unawaited.enter(), contextlib.suppress(UserError):
            await announce_ending(agent, turn, ending, complaint)
            if ending != "interrupted":
                await agent.hooks.notify("done", turn.answer or complaint or "The turn has ended.")
        agent.executor.checkpoints.end_turn()
        changed = None
        with trio.move_on_after(_LAST_SCAN_S):  # It waits for the scans: a headless run is about to exit.
            changed = await agent.executor.checkpoints.count_turn(agent.executor)
        await frontend.publish_status()
        if ending != "done":
            await return_prompts(conversation)  # Starting the next turn at once would not be stopping.
        if complaint:
            await frontend.emit(Error(complaint))
        charges = conversation.ledger.charges[charged:]
        end = TurnEnded(
            outcome=turn.outcome(ending),
            answer=turn.answer,
            requests=turn.requests,
            usage=usage_of(charges),
            denials=tuple(turn.denials),
            seconds=trio.current_time() - began,
            cost_usd=conversation.ledger.cost(charges),
            broke_down=turn.is_breakdown(ending),
            was_declined=ending == "refused",
            output=turn.output if ending == "done" else None,
            files_changed=changed.files if changed else 0,
            lines_changed=changed.lines if changed else None,
            checks=turn.check_status,
            awaits=agent.executor.background.owing_results,
        )
        _record_ending(agent.journal, end, complaint)
        conversation.trace.end_turn()
        await frontend.emit(end)
        await trio.to_thread.run_sync(agent.journal.sync)


def _record_ending(journal: Journal, end: TurnEnded, complaint: str | None) -> None:
    if journal.saved.is_used:
        with contextlib.suppress(UserError):  # A full disk has been reported already.
            if complaint:
                journal.append(Error(complaint))
            journal.append(msgspec.structs.replace(end, answer="", output=None))


async def _work(agent: Agent, turn: Turn) -> Ending:
    for plugin in agent.session.plugins:
        if ending := await plugin.run_turn(agent, turn):
            return ending
    return await run_turn(AgentHost(agent, turn), agent.settings.max_steps)


async def return_prompts(conversation: Conversation) -> None:
    if prompts := conversation.inbox.withdraw_prompts():
        await conversation.frontend.emit(Queued(()))
        await conversation.frontend.emit(Returned("\n".join(prompts)))
