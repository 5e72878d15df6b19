"""What has to be true before a turn may end."""

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

from ...protocol.events import Notice
from ..conversation.turn import Ending, Turn
from ..hooks.output import HookDecision
from ..hooks.runner import fire
from .state import Session
from .structured_output import MAX_TRIES, OutputSchema, output_instruction

if TYPE_CHECKING:
    from ..subagents.verifier import Verifier
    from .check_runner import CheckRunner


class _Missing(NamedTuple):
    reminder: str  # For the model.
    complaint: str  # For the person.


_PLAN = _Missing(
    "Now give your plan by calling exit_plan. Nothing is built without that.",
    "The model gave no plan, so nothing was built.",
)
_VERDICT = _Missing("Now give your verdict by calling report_verdict.", "The verifier gave no verdict.")
_AGENTS_MD = _Missing("Now write AGENTS.md with write_file.", "The model did not write AGENTS.md.")


class StopChecks:
    """Lives for one turn."""

    def __init__(self, session: Session, tally: Turn) -> None:
        self._session, self._tally = session, tally
        self._has_reminded = False
        self._misfits, self._misfit_at = 0, -1  # The request that gave the latest.

    async def before_a_change(self) -> None:
        helper = self._session.helper
        if self._is_checked:
            await self._rounds.take_baseline()
        elif helper and helper.order.before_a_change:
            await helper.order.before_a_change()

    async def objection(self) -> str | None:
        """What the model must see to first. Work is not judged again for an answer that was only reshaped."""
        is_reshaping = self._misfit_at == self._tally.requests - 1
        if not is_reshaping and (objection := await self._objection_to_the_work()):
            return objection
        return self._objection_to_the_shape()

    def _objection_to_the_shape(self) -> str | None:
        schema, tally = self._session.output_schema, self._tally
        if not schema or self._session.helper:
            return None
        tally.output, faults = OutputSchema(schema).read(tally.answer)
        if not faults:
            return None
        self._misfits, self._misfit_at = self._misfits + 1, tally.requests
        if self._misfits < MAX_TRIES:
            return f"Your answer does not fit the schema.\n{faults}\n{output_instruction(schema)}"
        tally.shortfall = f"The answer did not fit the output schema in {MAX_TRIES} tries.\n{faults}"
        return None

    async def _objection_to_the_work(self) -> str | None:
        session, tally = self._session, self._tally
        if tally.unsent_parts:
            tally.verdict = "block" if tally.verdict == "block" else None  # A pass was for one part only.
            return tally.unsent_parts.pop(0)
        if missing := self._missing():
            if not self._has_reminded:
                self._has_reminded = True
                return missing.reminder
            tally.shortfall = f"{missing.complaint} Try again, or use another model."
        if not self._is_checked:
            return None
        if tally.unchecked and (objection := await self._rounds.objection()):
            return objection
        return await self._verifier.objection() if session.settings.verify and not tally.checks_fail else None

    @property
    def _is_checked(self) -> bool:
        helper = self._session.helper
        return self._session.errand is None and (helper is None or helper.order.is_checked)

    def _missing(self) -> _Missing | None:
        session, tally = self._session, self._tally
        if session.mode == "plan" and session.attendance != "present" and not tally.has_planned:
            return _PLAN
        if session.helper and session.helper.order.gives_verdict and not tally.verdict:
            return _VERDICT
        if (
            session.mode == "init"
            and not tally.denials
            and not (session.workspace.root / "AGENTS.md").exists()
        ):
            return _AGENTS_MD
        return None

    @functools.cached_property
    def _rounds(self) -> "CheckRunner":
        from .check_runner import CheckRunner  # Not before the first request.

        return CheckRunner(self._session, self._tally)

    @functools.cached_property
    def _verifier(self) -> "Verifier":
        from ..subagents.verifier import Verifier

        return Verifier(self._session, self._tally)


# MERGED Stop and SubagentStop hooks, which can send an agent back to work.

_OWN_ROUNDS, _CLAUDES_ROUNDS = 3, 8


async def objection_to_stopping(session: Session, tally: Turn) -> str | None:
    ruling = await _fire(session, tally)
    tally.halt = ruling.halt
    if not ruling.denies or ruling.halt or session.mode == "plan":
        return None
    if tally.rounds_sent_back >= (_CLAUDES_ROUNDS if ruling.is_claudes else _OWN_ROUNDS):
        await session.emit(
            Notice(ruling.sentence(f"Stopped after {tally.rounds_sent_back} more rounds, though held back"))
        )
        return None
    tally.rounds_sent_back += 1
    await session.emit(Notice(ruling.sentence("Sent back to work")))
    return ruling.sentence("You are asked to go on")


async def announce_ending(session: Session, tally: Turn, ending: Ending, complaint: str | None) -> None:
    """Of a turn that fell short, which nothing can send on. Nothing is started after an interrupt."""
    if ending == "interrupted":
        return
    if tally.is_breakdown(ending):
        await fire(session, "OnError", error=complaint or "")
    if ending not in ("done", "halted"):
        await _fire(session, tally)


async def _fire(session: Session, tally: Turn) -> HookDecision:
    fields: dict[str, Any] = {
        "stop_hook_active": tally.rounds_sent_back > 0,
        "last_assistant_message": tally.answer,
    }
    if not session.helper:
        return await fire(session, "Stop", **fields)
    order, role = session.helper.order, session.role.name
    given = {"prompt": order.prompt, "role": role, "subagent_type": role, "isolate": order.is_isolated}
    given["read_only"] = session.settings_in_force.permission == "readonly"
    return await fire(session, "SubagentStop", role, tool_name="task", tool_input=given, **fields)
