"""Remedies that need a user: a slash command to type, or a prompt to answer.

Each has a second wording, for a run where that cannot happen. Code that cannot know who is there names what
works everywhere, and may add "(in a session: /command)", which such a run leaves out. A test holds the source
to this.
"""

import re
from typing import NamedTuple

_ASIDE = re.compile(r" \(in a session: /[^()]*\)")


class Remedy(NamedTuple):
    attended: str
    unattended: str
    is_approval: bool = False  # Otherwise it is typed into a conversation.


class Audience(NamedTuple):
    """What the user can do while an agent works."""

    can_type: bool
    can_approve: bool

    def advise(self, remedy: Remedy, **names: str) -> str:
        is_attended = self.can_approve if remedy.is_approval else self.can_type
        return (remedy.attended if is_attended else remedy.unattended).format(**names)

    def worded(self, message: str) -> str:
        """For bosun's own messages, and never for a file's or a command's text."""
        return message if self.can_type else _ASIDE.sub("", message)


LEAVE_SANDBOX = Remedy("run it again with outside_sandbox: true", "", is_approval=True)
OPEN_HIDDEN = Remedy(
    "If the task needs that, read or list it with read_file, which asks the user and opens it for commands "
    "too. The user can also add it to sandbox_read.",
    "If the task needs that, the user can add it to sandbox_read.",
    is_approval=True,
)
CHANGE_UNSAVED = Remedy(
    "Run it again to ask the user.",
    "If the task needs that, run it again: a saved approval lets it through, or the refusal names one.",
    is_approval=True,
)
SET_PERMISSION = Remedy("type /permissions {mode}", "pass --permission-mode {mode}")
SWITCH_AGENT = Remedy("The user can switch with /agent.", "The user can choose another with --agent.")
CHOOSE_AGENT = Remedy("/agent switches.", "--agent chooses another.")
SWITCH_MODEL = Remedy("/model chooses another.", "--model chooses another.")
START_OVER = Remedy("start over with /clear", "start a new session")
SEE_CONTEXT = Remedy("/context shows what takes it.", "`bosun continue /context` shows what takes it.")
ADD_NOTE = Remedy("The user can type /memory add.", "Put it in your answer instead.")
RESUME_TEAM = Remedy("/team resume goes on", "it waits for its coordinator")
TAKE_BRANCH = Remedy("/apply {branch}, or with: {git_command}", "this command: {git_command}")
