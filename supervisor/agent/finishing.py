"""What has to be true before a turn may end."""

import functools
from typing import TYPE_CHECKING, NamedTuple

from ..session import Session
from .output import MAX_TRIES, OutputSchema, output_instruction
from .tally import Tally

if TYPE_CHECKING:
    from ..checks.rounds import Rounds
    from ..helpers.verifying import Verifier


class _Missing(NamedTuple):
    reminder: str  # For the model.
    complaint: str  # For the person.


_PLAN = _Missing(
    "Now give your plan by calling exit_plan. Nothing is built without that.",
    "The model gave no plan, so nothing was built.",
)
_VERDICT = _Missing("Now give your verdict by calling report_verdict.", "The verifier gave no verdict.")
_AGENTS_MD = _Missing("Now write AGENTS.md with write_file.", "The model did not write AGENTS.md.")


class Finishing:
    """Lives for one turn."""

    def __init__(self, session: Session, tally: Tally) -> None:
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
    def _rounds(self) -> "Rounds":
        from ..checks.rounds import Rounds  # Not before the first request.

        return Rounds(self._session, self._tally)

    @functools.cached_property
    def _verifier(self) -> "Verifier":
        from ..helpers.verifying import Verifier

        return Verifier(self._session, self._tally)
