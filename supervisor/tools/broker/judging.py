"""Taking one brokered call of a program through the gate."""

from collections.abc import Sequence
from pathlib import Path

from ...permissions.brokered import judge_call
from ...permissions.types import Level
from ...shell_analysis.analysis import inspect_command
from ...shell_analysis.script import Need
from .prompts import Prompts


class RefusedCallError(Exception):
    """Its message is what the command finds on its stderr."""


class CallGate:
    """One approval covers a call: the user is not asked again when it turns out to need the outside."""

    def __init__(self, prompts: Prompts, text: str, words: Sequence[str], folder: Path) -> None:
        self._prompts, self.text = prompts, text
        self._script = inspect_command(text, folder, {})
        own = next((part for part in self._script.parts if part.text.startswith(words[0])), None)
        self.hazard, self.need = (own.hazard, own.need) if own else (None, None)
        self.is_approved = " ".join(words) in prompts.call.approved  # With the command that it is part of.
        self.may_leave = False

    async def unmet_need(self) -> Need | None:
        opened = (await self._prompts.policy()).confinement.opened
        return (
            self.need if self.need and not any(path.endswith(self.need.met_by) for path in opened) else None
        )

    async def require(self, need: Need | None, *, hazard: str | None) -> None:
        is_news = hazard not in (None, self.hazard)  # Its text does not show it, so nobody has agreed to it.
        if need and self.may_leave and not is_news:
            return
        policy = await self._prompts.policy()
        verdict = judge_call(self._script, policy, need, hazard=hazard)
        if verdict.level != Level.ASK or is_news or not self.is_approved:
            if not await self._prompts.permits(verdict, policy, "a step of the command", self.text):
                raise RefusedCallError(f"`{self.text[:200]}` was refused. {verdict.reason}")
            self.is_approved |= verdict.level == Level.ASK or bool(hazard)
        self.may_leave |= need is not None
