"""The agent loop's host: everything that the loop asks for, done with one agent's parts."""

import time
from collections.abc import Sequence

import trio

from ...protocol.conversation import Assistant, Note, Text, ToolCall, ToolResult, User
from ...protocol.events import Notice, Said
from ...protocol.images import EncodedImage
from ...protocol.interaction import Queued
from ...protocol.subagent import Stop
from ..context.budget import check_message
from ..conversation.turn import Turn
from ..tools.mentions import attachments
from .background_jobs import wait_for_awaited_jobs
from .extensions import prepare_extensions
from .loop_detection import LoopDetector
from .model_request import ask_model
from .state import Agent
from .stop_checks import StopChecks, stop_hook_reason
from .system_prompt import pending_notes

_ECHO_S = 1.0


class AgentHost:
    """Lives for one turn."""

    def __init__(self, agent: Agent, turn: Turn) -> None:
        self._agent, self._turn = agent, turn
        self._loop_detector, self._stop_checks = LoopDetector(), StopChecks(agent, turn)

    async def limit_reached(self) -> Stop | None:
        if self._turn.halt:
            return "halted"
        if reason := self._agent.conversation.ledger.spent_budget():
            await self._agent.frontend.emit(Notice(reason))
            return "budget"
        if self._agent.conversation.inbox.has_prompt:
            self._loop_detector.forget()
        return "repeating" if self._loop_detector.is_hopeless else None

    async def admit(self, nudge: Note | None) -> None:
        agent = self._agent
        agent.session.secrets.update_redactor(agent.conversation.redactor)
        await prepare_extensions(agent)
        if not await self.has_something_to_say():
            return
        breakdown = agent.executor.background.report_endings()
        if breakdown and not agent.conversation.inbox.has_prompt:  # A new task does not answer for it.
            self._turn.unrun_call = breakdown
        # Walking a large tree would delay the launch, and what the user typed needs no walk.
        if agent.conversation.inbox.has_notes or agent.session.hooks.opening.context:
            await agent.conversation.secret_scanner.scan(agent.workspace.folders)
        hidden_context, waiting = agent.conversation.inbox.hidden_context, agent.conversation.inbox.take_all()
        prompts = [part.text for part in waiting if isinstance(part, Text)]
        agent.permissions.add_turn_rules(agent.conversation.inbox.take_rules(prompts))
        shown: list[EncodedImage] = []
        try:
            await check_message(agent.conversation, [*prompts, hidden_context] if prompts else [])
            nudges = filter(None, [nudge, self._loop_detector.warning()])
            attached = await attachments(agent.tool_context(self._turn), prompts, shown)
            deliveries = [one for plugin in agent.session.plugins if (one := plugin.before_request(agent))]
            news = [*pending_notes(agent), *(note for one in deliveries for note in one.notes)]
            if parts := (*news, *nudges, *attached, *waiting):
                agent.journal.append(message := User(parts, at=time.time()))
                for text in prompts:
                    self._turn.count_prompt(agent.conversation.redactor.authored(text), message.at)
        except BaseException:
            agent.conversation.inbox.put_back(waiting)  # The turn's end gives them back to the user.
            raise
        for delivery in deliveries:
            delivery.confirm(has_user_spoken=bool(prompts))
        with trio.move_on_after(_ECHO_S, shield=True):
            for delivery in deliveries:
                await delivery.show()
            for text in prompts:
                await agent.frontend.emit(Said(text))
            await agent.conversation.show_images(shown)
            if prompts:
                await agent.frontend.emit(Queued(agent.conversation.inbox.prompts))

    async def has_something_to_say(self) -> bool:
        """Not if hooks have blocked every message that the next request was for."""
        agent, turn = self._agent, self._turn
        if refusal := await agent.hooks.screen_prompts():
            is_amid_work = turn.requests and isinstance(agent.journal.history.messages[-1], ToolResult)
            if is_amid_work or agent.conversation.inbox.has_prompt:
                await agent.frontend.emit(Notice(refusal))
                return await self.has_something_to_say()
            turn.halt = refusal
        return not turn.halt

    async def ask_model(self) -> Assistant | None:
        agent, turn = self._agent, self._turn
        if agent.permissions.mode == "build" and not turn.halt:
            turn.halt = (await agent.hooks.fire("PrePrompt", step=turn.requests + 1)).halt
        if turn.halt or not (reply := await ask_model(agent)):
            return None
        turn.count_reply(reply)
        calls = [call.name for call in reply.calls]
        turn.halt = (await agent.hooks.fire("PostResponse", response=reply.text, tool_calls=calls)).halt
        return reply

    async def run_calls(self, calls: Sequence[ToolCall]) -> bool:
        from ..tools.scheduler import run_calls  # Loaded while the model thinks.

        await self._agent.conversation.know_window()  # It bounds their results.
        ends_turn = await run_calls(
            calls, self._agent.tool_context(self._turn, self._stop_checks.before_change)
        )
        latest = self._agent.journal.history.messages[-len(calls) :]
        self._loop_detector.add(calls, (one for one in latest if isinstance(one, ToolResult)))
        return ends_turn

    async def has_more_work(self) -> bool:
        agent, inbox = self._agent, self._agent.conversation.inbox
        if inbox.has_prompt or self._turn.halt or await wait_for_awaited_jobs(agent, self._turn):
            return True
        for plugin in agent.session.plugins:
            if await plugin.has_more_work(agent, self._turn):
                return True
        if reason := await self._stop_checks.continue_reason() or await stop_hook_reason(agent, self._turn):
            inbox.add_note(reason)
        return bool(reason) or inbox.has_prompt
