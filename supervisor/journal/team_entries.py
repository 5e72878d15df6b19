"""A team's journal entries, and its state as a fold over them.

Each step is one line, so a kill leaves all of it or none. Users keep these: add fields, and change none.
"""

from typing import Literal

import msgspec

from ...protocol.teams import TaskState
from ...protocol.wire import Message
from ..settings.schema import Permission

LEAD = "lead"  # Whoever coordinates when the mail is read.
CONVERSATION = "conversation"
BOSUN = "bosun"


class Member(msgspec.Struct, frozen=True):
    name: str
    role: str
    isolate: bool = False
    state: Literal["active", "stopped", "failed"] = "active"


class BoardTask(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    title: str
    description: str = ""
    depends_on: tuple[int, ...] = ()
    requires_approval: bool = False
    owner: str = ""
    summary: str | None = None  # Set once it is done.


class MailMessage(msgspec.Struct, frozen=True):
    sender: str
    to: str
    text: str


class TeamBegan(Message, frozen=True):
    id: str
    title: str
    brief: str
    permission: Permission
    members: tuple[Member, ...]
    lead: str = ""  # The member or the role that coordination goes to, unless another is named.


class TeamStep(Message, frozen=True, omit_defaults=True):
    members: tuple[Member, ...] = ()
    tasks: tuple[BoardTask, ...] = ()
    letters: tuple[MailMessage, ...] = ()  # Numbered from 1, through the team's life.
    read: tuple[int, ...] = ()
    driver: str | None = None  # Empty for the conversation.
    finishes: bool = False


TeamEntry = TeamBegan | TeamStep


class TeamRecord:
    def __init__(self, began: TeamBegan) -> None:
        self.began = began
        self.members = {member.name: member for member in began.members}
        self.tasks: dict[int, BoardTask] = {}
        self.unread: dict[int, MailMessage] = {}
        self.driver, self.is_finished = "", False
        self._letters = 0

    def apply(self, step: TeamStep) -> None:
        self.members |= {member.name: member for member in step.members}
        self.tasks |= {task.id: task for task in step.tasks}
        self.unread |= dict(enumerate(step.letters, self._letters + 1))
        self._letters += len(step.letters)
        for number in step.read:
            self.unread.pop(number, None)
        self.driver = self.driver if step.driver is None else step.driver
        self.is_finished |= step.finishes

    @property
    def active(self) -> list[Member]:
        return [member for member in self.members.values() if member.state == "active"]

    @property
    def unfinished(self) -> list[BoardTask]:
        return [task for task in self.tasks.values() if task.summary is None]

    @property
    def progress(self) -> str:
        return f"{len(self.tasks_that_are('done'))}/{len(self.tasks)} tasks done"

    @property
    def coordinator(self) -> str:
        return self.driver or CONVERSATION

    def state_of(self, task: BoardTask) -> TaskState:
        if task.summary is not None or task.owner:
            return "claimed" if task.summary is None else "done"
        return "waiting" if self.awaited_by(task) else "open"

    def awaited_by(self, task: BoardTask) -> list[int]:
        return [id_ for id_ in task.depends_on if id_ in self.tasks and self.tasks[id_].summary is None]

    def tasks_that_are(self, state: TaskState) -> list[BoardTask]:
        return [task for task in self.tasks.values() if self.state_of(task) == state]

    def claimed_by(self, name: str) -> list[BoardTask]:
        return [task for task in self.tasks_that_are("claimed") if task.owner == name]

    def mail_for(self, name: str) -> dict[int, MailMessage]:
        addresses = (name, LEAD) if name == self.coordinator else (name,)
        return {number: letter for number, letter in self.unread.items() if letter.to in addresses}
