"""A session as the dashboard lists it: its state and its activity in words, and its place. No I/O."""

import os
from typing import NamedTuple

from ...protocol.live import LiveStatus
from ...protocol.text import headline, short_id
from ..tui.render.palette import Role


class Standing(NamedTuple):
    rank: int  # The lower, the more it needs the user.
    mark: str
    word: str
    role: Role


ASKING = Standing(0, "?", "needs input", "warning")
FAILED = Standing(1, "✗", "failed", "bad")
REFUSED = Standing(1, "!", "refused", "warning")
UNREACHABLE = Standing(1, "!", "no answer", "bad")
DONE = Standing(2, "✓", "done", "good")
STOPPED = Standing(2, "■", "stopped", "warning")
WORKING = Standing(3, "●", "working", "accent")
STARTING = Standing(3, "○", "starting", "accent")
IDLE = Standing(4, "·", "idle", "dim")

_ENDINGS = {
    "approval_blocked": "A call was refused.",
    "step_limit": "It has reached the step limit.",
    "budget_stop": "It has reached its budget.",
    "check_work_failed": "The checks fail.",
    "verification_failed": "The verifier blocks the changes.",
    "review_blocking": "The review has a blocking finding.",
    "hook_blocked": "A hook has blocked it.",
    "interrupted": "Its turn was stopped.",
}


class Listed(NamedTuple):
    session_id: str  # Empty for a task whose session is still being started.
    status: LiveStatus | None = None
    fault: str = ""  # Why it has no status.
    task: str = ""

    @property
    def short_id(self) -> str:
        return short_id(self.session_id)

    @property
    def name(self) -> str:
        return headline((self.status.name if self.status else self.task) or self.short_id, 120)

    @property
    def project(self) -> str:
        return os.path.basename(self.status.project) if self.status else ""

    @property
    def standing(self) -> Standing:
        if not (status := self.status):
            return UNREACHABLE if self.fault else STARTING
        if status.state != "idle":
            return ASKING if status.state == "needs_input" else WORKING
        if status.command_error:
            return FAILED
        if not (result := status.last_turn or status.result):
            return IDLE
        return {"success": DONE, "interrupted": STOPPED, "approval_blocked": REFUSED}.get(
            result.outcome, FAILED
        )

    @property
    def news(self) -> str:
        """What it asks, is doing, or has last said. It may have many lines."""
        if not (status := self.status):
            return self.fault
        if question := status.question:
            return "\n".join(filter(None, [question.title, question.subject]))
        if status.state == "working":
            return status.activity
        if status.command_error or not (result := status.last_turn or status.result):
            return status.command_error
        if result.outcome == "success":
            return result.answer
        return status.error or "\n".join(filter(None, [_ENDINGS.get(result.outcome), result.answer]))

    @property
    def order(self) -> tuple[int, float, str]:
        """The longest wait comes first. The rest go by age, so that a row moves only when its state does."""
        if not (status := self.status):
            return self.standing.rank, float("inf"), self.session_id
        return self.standing.rank, status.since if status.question else status.started_at, self.session_id
