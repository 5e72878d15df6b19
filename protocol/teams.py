"""Team events and status records for front ends."""

from typing import Literal

import msgspec

from .wire import Message

GRACE_S = 30
TEAM_WORDS = ("pause", "resume", "stop", "tell")  # After /team, so no recipe can have these names.

TaskState = Literal["waiting", "open", "claimed", "done"]  # It waits for other tasks.

TASK_MARKS: dict[TaskState, str] = {"waiting": "·", "open": "○", "claimed": "◐", "done": "●"}


class MemberShown(msgspec.Struct, frozen=True):
    name: str
    role: str
    is_working: bool
    is_driver: bool
    waits_for: str = ""  # In the middle of its turn: a teammate that is writing, or the team to resume.

    @property
    def is_moving(self) -> bool:
        return self.is_working and not self.waits_for


class TaskShown(msgspec.Struct, frozen=True):
    id: int
    title: str
    state: TaskState
    owner: str = ""


class TeamShown(Message, frozen=True):
    """Sent whenever any of it changes."""

    id: str
    title: str
    state: Literal["running", "paused", "ended"]
    members: tuple[MemberShown, ...]
    tasks: tuple[TaskShown, ...]

    @property
    def is_moving(self) -> bool:
        return any(one.is_moving for one in self.members)

    @property
    def progress(self) -> str:
        return f"{sum(task.state == 'done' for task in self.tasks)}/{len(self.tasks)} tasks done"

    @property
    def words_on_leaving(self) -> tuple[str, str]:
        """For before the grace, and after it."""
        return (
            f"team {self.id}: finishing up (up to {GRACE_S}s)…",
            f"team {self.id}: interrupted, {len(self.members)} teammate(s) flushed to disk",
        )


class Milestone(Message, frozen=True, tag="team"):
    kind: Literal["spawned", "done", "failed", "update", "paused", "resumed", "finished"]
    text: str

    @property
    def mark(self) -> str:
        marks = {"spawned": "▸", "done": "✓", "failed": "✗", "paused": "■", "resumed": "▶", "finished": "✔"}
        return marks.get(self.kind, "·")
