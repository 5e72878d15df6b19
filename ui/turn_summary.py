"""The one line that ends a turn, which the TUI and line mode share."""

from typing import Literal, NamedTuple

from ..protocol.diffs import Lines
from ..protocol.events import CheckStatus, Outcome, TurnEnded
from ..protocol.text import counted, dollars
from .labels import duration

Tone = Literal["good", "warning", "bad", "dim"]


class Phrase(NamedTuple):
    text: str
    tone: Tone = "dim"


_OUTCOMES: dict[Outcome, Phrase] = {
    "success": Phrase("✓ Done", "good"),
    "approval_blocked": Phrase("! Ended", "warning"),
    "interrupted": Phrase("■ Stopped", "warning"),
    "budget_stop": Phrase("■ Stopped at the budget", "warning"),
    "step_limit": Phrase("■ Stopped at the step limit", "warning"),
    "hook_blocked": Phrase("■ Stopped by a hook", "warning"),
    "failed": Phrase("✗ Failed", "bad"),
    "check_work_failed": Phrase("✗ Not done", "bad"),
    "verification_failed": Phrase("✗ Not verified", "bad"),
    "review_blocking": Phrase("✗ Blocking findings", "bad"),
}
_CHECKS: dict[CheckStatus, Phrase] = {
    "passed": Phrase("checks pass", "good"),
    "failed": Phrase("checks fail", "bad"),
    "failed_before": Phrase("checks fail as before", "warning"),
    "not_run": Phrase("checks not run", "warning"),
}


def turn_summary(end: TurnEnded) -> list[Phrase]:
    """The first phrase says how it ended, and begins with a mark and a space."""
    phrases = [_OUTCOMES[end.outcome]]
    if end.denials:
        phrases.append(Phrase(f"{counted(len(end.denials), 'call')} refused", "warning"))
    phrases += [Phrase(changed)] if (changed := files_changed(end)) else []
    phrases += [_CHECKS[end.checks]] if end.checks else []
    phrases += [Phrase(duration(end.seconds))] if end.seconds else []
    return phrases + ([Phrase(dollars(end.cost_usd))] if end.cost_usd else [])


def files_changed(end: TurnEnded) -> str:
    words = f"{counted(end.files_changed, 'file')} changed {_plus_and_minus(end.lines_changed)}"
    return words.rstrip() if end.files_changed else ""


def _plus_and_minus(lines: Lines | None) -> str:
    return f"+{lines[0]:,} -{lines[1]:,}" if lines and any(lines) else ""
