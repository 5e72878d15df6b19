"""Stop checks: what has to be true before a turn may end, and the Stop hooks that can send it on."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

from ...protocol.events import Notice
from ..conversation.turn import Ending, Turn
from ..permissions.hook_decision import HookDecision
from .state import Agent
from .structured_output import MAX_TRIES, OutputSchema, output_instruction

if TYPE_CHECKING:
    from .check_runner import CheckRunner


class _Missing(NamedTuple):
    reminder: str  # For the model.
    complaint: str  # For the user.


_PLAN = _Missing(
    "Now give your plan by calling exit_plan. Nothing is built without that.",
    "The model gave no plan, so nothing was built.",
)
_VERDICT = _Missing("Now give your verdict by calling report_verdict.", "The verifier gave no verdict.")
_AGENTS_MD = _Missing("Now write AGENTS.md with write_file.", "The model did not write AGENTS.md.")


class StopChecks:
    """Lives for one turn."""

    def __init__(self, agent: Agent, turn: Turn) -> None:
        self._agent, self._turn = agent, turn
        self._has_reminded = False
        self._schema_failures, self._failed_schema_at = 0, -1  # The request that gave the latest.

    async def before_change(self) -> None:
        delegation = self._agent.delegation
        if self._is_checked:
            await self._checks.take_baseline()
        elif delegation and delegation.before_change:
            await delegation.before_change()

    async def continue_reason(self) -> str | None:
        """What the model must see to first. Work is not judged again for an answer that was only reshaped."""
        is_reshaping = self._failed_schema_at == self._turn.requests - 1
        if not is_reshaping and (reason := await self._check_work()):
            return reason
        return self._check_schema()

    def _check_schema(self) -> str | None:
        schema, turn = self._turn.request.output_schema, self._turn
        if not schema:
            return None
        turn.output, faults = OutputSchema(schema).read(turn.answer)
        if not faults:
            return None
        self._schema_failures, self._failed_schema_at = self._schema_failures + 1, turn.requests
        if self._schema_failures < MAX_TRIES:
            return f"Your answer does not fit the schema.\n{faults}\n{output_instruction(schema)}"
        turn.shortfall = f"The answer did not fit the output schema in {MAX_TRIES} tries.\n{faults}"
        return None

    async def _check_work(self) -> str | None:
        agent, turn = self._agent, self._turn
        if turn.unsent_parts:
            turn.verdict = "block" if turn.verdict == "block" else None  # A pass was for one part only.
            return turn.unsent_parts.pop(0)
        if missing := self._missing():
            if not self._has_reminded:
                self._has_reminded = True
                return missing.reminder
            turn.shortfall = f"{missing.complaint} Try again, or use another model."
        if not self._is_checked:
            return None
        if turn.unchecked and (reason := await self._checks.continue_reason()):
            return reason
        for plugin in agent.session.plugins:
            if reason := await plugin.before_stop(agent, turn):
                return reason
        if await self._is_unjudged_task():
            await self._checks.judge_unchanged()
        return None

    async def _is_unjudged_task(self) -> bool:
        """Whether a run that was free to edit would succeed without check_command, as it changed nothing."""
        agent, turn = self._agent, self._turn
        if not agent.settings.check_command or turn.verdicts or turn.checks_fail or agent.delegation:
            return False
        if agent.frontend.has_live_user:  # There, work that is under way goes on in a later turn.
            is_under_way = any(plugin.has_work_under_way(agent) for plugin in agent.session.plugins)
            if is_under_way or not turn.request.is_unattended:
                return False
        return await agent.permissions.edits_unasked(agent.workspace)

    @property
    def _is_checked(self) -> bool:
        delegation = self._agent.delegation
        return self._agent.permissions.turn_mode is None and (delegation is None or delegation.is_checked)

    def _missing(self) -> _Missing | None:
        agent, turn = self._agent, self._turn
        if (
            agent.permissions.mode == "plan"
            and agent.frontend.attendance != "present"
            and not turn.has_planned
        ):
            return _PLAN
        if agent.permissions.role.gives_verdict and not turn.verdict:
            return _VERDICT
        if (
            agent.permissions.mode == "init"
            and not turn.denials
            and not (agent.workspace.root / "AGENTS.md").exists()
        ):
            return _AGENTS_MD
        return None

    @functools.cached_property
    def _checks(self) -> "CheckRunner":
        from .check_runner import CheckRunner  # Not before the first request.

        return CheckRunner(self._agent.tool_context(self._turn))


_OWN_ROUNDS, _CLAUDES_ROUNDS = 3, 8


async def stop_hook_reason(agent: Agent, turn: Turn) -> str | None:
    decision = await _fire(agent, turn)
    turn.halt = decision.halt
    if not decision.denies or decision.halt or agent.permissions.mode == "plan":
        return None
    if turn.rounds_sent_back >= (_CLAUDES_ROUNDS if decision.is_claudes else _OWN_ROUNDS):
        await agent.frontend.emit(
            Notice(decision.sentence(f"Stopped after {turn.rounds_sent_back} more rounds, though held back"))
        )
        return None
    turn.rounds_sent_back += 1
    await agent.frontend.emit(Notice(decision.sentence("Sent back to work")))
    return decision.sentence("You are asked to go on")


async def announce_ending(agent: Agent, turn: Turn, ending: Ending, complaint: str | None) -> None:
    """Of a turn that fell short, which nothing can send on. Nothing is started after an interrupt."""
    if ending == "interrupted":
        return
    if turn.is_breakdown(ending):
        await agent.hooks.fire("OnError", error=complaint or "")
    if ending not in ("done", "halted"):
        await _fire(agent, turn)


async def _fire(agent: Agent, turn: Turn) -> HookDecision:
    fields: dict[str, Any] = {
        "stop_hook_active": turn.rounds_sent_back > 0,
        "last_assistant_message": turn.answer,
    }
    if not (delegation := agent.delegation):
        return await agent.hooks.fire("Stop", **fields)
    role = agent.permissions.role.name
    given = {
        "prompt": delegation.prompt,
        "role": role,
        "subagent_type": role,
        "isolate": delegation.is_isolated,
    }
    given["read_only"] = agent.permissions.is_read_only
    return await agent.hooks.fire("SubagentStop", role, tool_name="task", tool_input=given, **fields)
