"""A turn: what has happened since its prompt, and the outcome that this adds up to."""

from typing import TYPE_CHECKING, Literal

import msgspec

from ...protocol.conversation import Assistant
from ...protocol.events import CallDenied, CheckStatus, Finding, Goal, Outcome, Verify
from ...protocol.subagent import Stop
from ...protocol.text import counted, headline
from ..checkpoints.recorder import Recording
from .inbox import TurnRequest
from .progress import Progress

if TYPE_CHECKING:
    from ..checks.baseline import Baseline
    from ..checks.results import CheckRun

Ending = Stop | Literal["error", "interrupted"]

_WORST_FIRST: tuple[CheckStatus, ...] = ("failed", "not_run", "failed_before", "passed")
_FAILS_UNCHANGED = (
    "The project's checks fail, and nothing was changed. For a task that only reads, use "
    "--permission-mode readonly."
)


class Turn(msgspec.Struct):
    request: TurnRequest = msgspec.field(default_factory=TurnRequest)
    requests: int = 0
    answer: str = ""
    denials: list[CallDenied] = msgspec.field(default_factory=list)
    unrun_call: str | None = None  # Set while the latest reply with calls had one that could not run.
    began_at: float = 0  # The time of its first prompt.
    task: str = ""
    unchecked: list[Recording] = msgspec.field(default_factory=list)  # Since the checks last passed.
    checks_fail: bool = False
    was_idle: bool = False  # They fail, and it has changed nothing.
    has_unrun_check: bool = False  # The setting check_command was due, and could not run.
    baseline: "Baseline | None" = None
    last_check: "CheckRun | None" = None
    unsent_parts: list[str] = msgspec.field(default_factory=list)  # Of a diff that is reviewed in parts.
    findings: list[Finding] = msgspec.field(default_factory=list)
    has_planned: bool = False
    shortfall: str | None = None  # Set if the turn has not made what it was there for.
    _answer_was_cut: bool = False
    verdicts: list[Verify] = msgspec.field(default_factory=list)  # Of the checks, when they last ran.
    verifier_rounds: int = 0
    is_blocked: bool = False  # By the verifier.
    lacks_verdict: bool = False  # The verifier has given none.
    verdict: Literal["pass", "block"] | None = None  # In a verifier's own turn.
    is_closer: bool | None = None  # There too: whether the goal is nearer than at the last verdict.
    progress: Progress = msgspec.field(default_factory=Progress)
    met_goal: Goal | None = None  # By the latest verdict.
    unmet_goal: str = ""  # The complaint, once it has ended without meeting its goal.
    fails_original_tests: bool = False  # In an attempt's own turn.
    has_no_winner: bool = False  # Of its attempts.
    halt: str = ""  # Why a hook has ended it.
    rounds_sent_back: int = 0  # By hooks.
    output: str | None = None

    def __post_init__(self) -> None:
        self.unsent_parts = list(self.request.later_parts)

    def count_prompt(self, text: str, at: float) -> None:
        if not self.began_at:
            self.began_at, self.task = at, headline(text, 60)

    def count_reply(self, reply: Assistant) -> None:
        self.requests += 1
        if not reply.parts:
            return  # The answer that was cut is still to be finished.
        earlier = self.answer if self._answer_was_cut else ""
        self.answer = "" if reply.calls else earlier + reply.text
        self._answer_was_cut = reply.stop == "length"

    def outcome(self, ending: Ending) -> Outcome:
        """Of several reasons why a turn fell short, the earliest is reported; a breakdown outranks them."""
        if ending == "interrupted":
            return "interrupted"
        if self.is_breakdown(ending):
            return "failed"
        if self.halt:
            return "hook_blocked"
        if any(finding.severity == "blocking" for finding in self.findings):
            return "review_blocking"
        if self.denials:
            return "approval_blocked"
        if self.unmet_goal:
            return "verification_failed"
        if ending == "step_limit":
            return "step_limit"
        if ending == "budget":
            return "budget_stop"
        if self.checks_fail or self.has_unrun_check or self.has_no_winner:
            return "check_work_failed"
        if self.is_blocked or self.lacks_verdict:
            return "verification_failed"
        return "failed" if self.unrun_call else "success"

    def is_breakdown(self, ending: Ending) -> bool:
        return ending in ("error", "no_answer", "refused", "repeating") or bool(self.shortfall)

    @property
    def falls_short(self) -> bool:
        """Whether its work has failed, or missed, a check or the verifier."""
        return self.checks_fail or self.has_unrun_check or self.is_blocked or self.lacks_verdict

    @property
    def check_status(self) -> CheckStatus | None:
        """The worst of the latest verdicts. A pass no longer counts once a file has changed."""
        found = {verdict.status for verdict in self.verdicts}
        if self.checks_fail:
            found.add("failed")
        if any(recording.changes != 0 for recording in self.unchecked):
            found.discard("passed")
        return next((status for status in _WORST_FIRST if status in found), None)

    def complaint(self, ending: Ending) -> str | None:
        match ending:
            case "halted" | "done" if self.halt:
                return self.halt
            case "done" | "budget" | "step_limit" if self.unmet_goal and not self.shortfall:
                return self.unmet_goal
            case "no_answer":
                return "The model gave no complete answer in three tries. Try again, or use another model."
            case "repeating":
                return (
                    "Stopped: the model kept repeating the same calls with the same results, though it was "
                    "told. Give it a hint, or use another model."
                )
            case "refused":
                return "The model declined to go on."
            case "step_limit":
                return (
                    f"Stopped after {counted(self.requests, 'step')} (max_steps). "
                    "`bosun continue` goes on from here."
                )
            case "done":
                return self._complaint_about_the_work()
            case _:
                return None

    def _complaint_about_the_work(self) -> str | None:
        hint = " If the checks need ignored files or an install, set worktree_include or worktree_setup."
        complaints = {
            "No attempt passed, so nothing was applied." + hint * self.checks_fail: self.has_no_winner,
            _FAILS_UNCHANGED: self.checks_fail and self.was_idle,
            "The project's checks still fail.": self.checks_fail,
            "The changes are not checked, since check_command could not run.": self.has_unrun_check,
            "The changes are not verified, since the verifier gave no verdict.": self.lacks_verdict,
            "The verifier still blocks these changes.": self.is_blocked,
            self.shortfall: self.shortfall,
            f"The turn ended right after a call that could not run: {self.unrun_call}": self.unrun_call,
        }
        return next((complaint for complaint, holds in complaints.items() if holds), None)
