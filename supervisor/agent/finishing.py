"""What has to be true before a turn may end."""

import functools
from typing import TYPE_CHECKING

from ..session import Session
from .tally import Tally

if TYPE_CHECKING:
    from ..checks.rounds import Rounds


class Finishing:
    """Lives for one turn."""

    def __init__(self, session: Session, tally: Tally) -> None:
        self._session, self._tally = session, tally
        self._has_asked_for_a_plan = False

    async def before_a_change(self) -> None:
        if self._session.errand is None:
            await self._rounds.take_baseline()

    async def objection(self) -> str | None:
        """What the model must see to first."""
        session, tally = self._session, self._tally
        if session.mode == "plan" and session.attendance != "present" and not tally.has_planned:
            if not self._has_asked_for_a_plan:
                self._has_asked_for_a_plan = True
                return "Now give your plan by calling exit_plan. Nothing is built without that."
            tally.lacks_a_plan = True
        return await self._rounds.objection() if tally.unchecked and session.mode == "build" else None

    @functools.cached_property
    def _rounds(self) -> "Rounds":
        from ..checks.rounds import Rounds  # Not before the first request.

        return Rounds(self._session, self._tally)
