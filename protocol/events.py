"""Events that the supervisor sends to a front end. Fields may be added, never removed or retyped."""

from typing import Any, Literal

import msgspec

from .conversation import SandboxSide, Usage
from .diffs import Changeset, DiffUpdated, FileStatus, Lines
from .interaction import CommandEnded, Info, Interaction, Table
from .teams import Milestone
from .text import listed, short_id
from .wire import Message

Outcome = Literal[
    "success", "failed", "approval_blocked", "step_limit", "budget_stop", "check_work_failed",
    "verification_failed", "review_blocking", "interrupted", "hook_blocked",
]  # fmt: skip
Severity = Literal["blocking", "warning", "note"]
CheckStatus = Literal["passed", "failed", "failed_before", "not_run"]


class SessionStarted(Message, frozen=True, tag="session"):
    session_id: str
    provider: str
    model: str
    cwd: str
    server: str
    branch: str | None = None  # Set if it works in a worktree of bosun's.
    provider_name: str = ""  # For users. A custom server has none.

    @property
    def place(self) -> str:
        return f"{self.provider_name} ({self.server})" if self.provider_name else self.server

    @property
    def parting_words(self) -> str:
        if not self.branch:
            return ""
        name = self.branch.partition("/")[2]
        return (
            f"The work is in {self.cwd}, on the branch {self.branch}. `bosun land {name}` lands it.\n"
            f"`bosun --worktree {name} continue` reopens the session."
        )

    @property
    def words_on_saving(self) -> str:
        return f"The session is saved. To reopen it: bosun resume {self.session_id}"

    @property
    def words_on_detaching(self) -> str:
        name = short_id(self.session_id)
        return (
            "The session keeps running.\n"
            f"`bosun attach {name}` returns to it, and `bosun stop {name}` ends it."
        )


class StartFailed(Message, frozen=True):
    """No session could be opened. Nothing follows."""

    message: str
    is_usage_error: bool
    needs_set_up: bool = False  # There is no model, or no key for it.


class TurnStarted(Message, frozen=True):
    pass


class Said(Message, frozen=True):
    """The user's message has entered the conversation."""

    text: str


class ModelAsked(Message, frozen=True):
    """A request is on its way. Deltas follow, then `Reply`."""


class Retrying(Message, frozen=True):
    """The request failed, and is sent again after a wait. What has been shown of its reply is void."""

    reason: str
    seconds: float


class Activity(Message, frozen=True):
    """What bosun is busy with, until the next event. It belongs in a footer, not in the transcript."""

    text: str


class TextDelta(Message, frozen=True):
    text: str


class ThinkingDelta(Message, frozen=True):
    text: str


class Reply(Message, frozen=True, tag="assistant"):
    text: str


class CallStarted(Message, frozen=True, tag="tool_call"):
    id: str
    name: str
    input: dict[str, Any]
    subject: str  # The command, path or pattern that the call is about.
    sandbox: SandboxSide | None = None


class CallOutput(Message, frozen=True):
    """The last lines that a running command has printed. Each replaces the one before."""

    id: str
    tail: str


class CallFinished(Message, frozen=True, tag="tool_result"):
    id: str
    name: str
    content: str
    is_error: bool
    seconds: float
    job: str | None = None  # The background job that it runs on as.


class CallDenied(Message, frozen=True, tag="tool_denied"):
    """Comes in place of `CallFinished`."""

    id: str
    name: str
    reason: str


class Diff(Message, frozen=True):
    id: str  # Of the call that made the change. Empty where no call did.
    path: str
    added: int
    removed: int
    hunks: str


class FileChanged(msgspec.Struct, frozen=True):
    path: str
    status: FileStatus
    lines: Lines | None  # None if they were not counted.
    old_path: str = ""

    @property
    def names(self) -> str:
        return f"{self.old_path} → {self.path}" if self.old_path else self.path


class FilesChanged(Message, frozen=True):
    """What a command has changed. It is found out meanwhile, so it may come before or after the result."""

    id: str
    total: int
    first: tuple[FileChanged, ...]


class Option(msgspec.Struct, frozen=True):
    key: str
    label: str
    detail: str = ""


class Question(Message, frozen=True):
    """Waits for an `Answer`. One is open at a time, until its `Settled`.

    An approval and a confirmation are answered by typing an option's key; an approval's may be followed by
    a reason. "pick" takes one option, and "ask" an option or any text. "line" takes any text, even none, and
    so does "secret", which is never shown, echoed or kept.
    """

    kind: Literal["approval", "confirm", "pick", "ask", "line", "secret"]
    title: str
    options: tuple[Option, ...]
    body: str = ""
    default: str | None = None  # The key that Enter alone gives.
    call_id: str | None = None
    subject: str = ""  # The whole command, or the paths, that an approval is about.
    diffs: tuple[Diff, ...] = ()
    id: int = 0
    prefill: str = ""  # Text to edit, where a front end can offer that.
    agent: str = ""  # The subagent whose call it is about.


class Settled(Message, frozen=True):
    """The question was answered, or is no longer asked."""

    id: int


class Todo(msgspec.Struct, frozen=True):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class Todos(Message, frozen=True):
    todos: tuple[Todo, ...]


class Plan(Message, frozen=True):
    steps: tuple[str, ...]


class Verify(Message, frozen=True):
    """What the project's checks have shown, or the subagent that judges a turn's changes or its goal."""

    status: CheckStatus
    report: str  # The command, and below it the output, or why it was not run. Or the verdict.
    by: Literal["checks", "verifier"] = "checks"
    goal: str = ""  # The condition, if the verdict is on a goal.

    @property
    def sentence(self) -> str:
        if self.goal and self.status != "not_run":
            return f"The verifier finds the goal {'not ' * (self.status == 'failed')}met.\n{self.report}"
        if self.by == "verifier":
            return {
                "passed": "The verifier passes the changes.",
                "failed": f"The verifier blocks the changes.\n{self.report}",
                "not_run": f"The verifier gave no verdict. {self.report}",
            }[self.status]
        command, _, rest = self.report.partition("\n")
        why = " ".join(rest.strip().splitlines()[-2:])  # Of an output, its complaint and its exit code.
        return {
            "passed": f"Checks pass: {command}",
            "failed": f"Checks fail: {command}",
            "failed_before": f"Checks fail, as they did before this turn: {command}",
            "not_run": f"The checks were not run: {command}. {why}",
        }[self.status]


class Goal(Message, frozen=True):
    """The session's goal has been set, or has changed its status."""

    condition: str
    status: Literal["active", "paused", "met", "cleared"]
    since: float  # When it was set.

    @property
    def sentence(self) -> str:
        """Nothing for one that is met, since the verdict has said so."""
        return {
            "active": f"Working until a verifier finds this true: {self.condition}",
            "paused": "The goal is paused. /goal resume goes on, and /goal clear drops it.",
            "met": "",
            "cleared": "The goal is dropped.",
        }[self.status]


class Finding(Message, frozen=True):
    severity: Severity
    path: str
    line: int
    message: str


class Finish(Message, frozen=True):
    """The model ended its turn by a call, in place of a last reply."""

    summary: str


class Notice(Message, frozen=True):
    message: str


class Error(Message, frozen=True):
    message: str


class TurnEnded(Message, frozen=True):
    outcome: Outcome
    answer: str = ""
    requests: int = 0
    usage: Usage = Usage()
    denials: tuple[CallDenied, ...] = ()
    seconds: float = 0
    cost_usd: float | None = None  # None when a model's price is not known.
    broke_down: bool = False  # As against stopping short in good order.
    output: str | None = None  # The answer as JSON, if it fits the schema that was given.
    was_declined: bool = False  # By the model.
    files_changed: int = 0
    lines_changed: Lines | None = None  # None if they were not counted.
    checks: CheckStatus | None = None  # None if no check has judged the files as the turn left them.
    awaits: tuple[str, ...] = ()  # The subagents and commands whose results are to start another turn.

    @classmethod
    def of_command(cls, end: CommandEnded, answer: str, seconds: float) -> "TurnEnded":
        """For front ends that report on a slash command as they do on a turn."""
        outcome = "failed" if end.outcome == "misused" else end.outcome
        return cls(outcome, answer, end.requests, end.usage, (), seconds, end.cost_usd)

    def as_last(self, error: str) -> tuple["TurnEnded", str]:
        """With its error, once no other turn is to follow: what it still awaits is then lost."""
        if self.outcome != "success" or not self.awaits:
            return self, error
        lost = f"The model never got the result of {listed(self.awaits, 5)}. Send a message to go on."
        return msgspec.structs.replace(self, outcome="failed"), lost


class HelperStarted(Message, frozen=True):
    """It may have to wait for others to end. `Relayed` events follow, then `HelperEnded`."""

    name: str
    task: str
    call_id: str | None = None  # The call of the main conversation that it answers.
    is_teammate: bool = False


class HelperEnded(Message, frozen=True, tag="subagent_result"):
    name: str
    summary: str  # Its answer, or what went wrong.
    branch: str | None = None
    status: Literal["done", "failed", "stopped"] = "done"
    task: str = ""
    call_id: str | None = None
    steps: int = 0
    seconds: float = 0
    cost_usd: float | None = None
    added: int = 0  # Lines, on its branch.
    removed: int = 0
    git_command: str | None = None  # It takes the work from the branch.

    @property
    def whereabouts(self) -> str:
        if not self.branch:
            return ""
        return (
            f"+{self.added} -{self.removed} on a branch.\n"
            f"To merge it into your files: /apply {self.branch}\n"
            f"To check and commit it: /land {self.branch.partition('/')[2]}\n"
            f"With git: {self.git_command}"
        )

    @property
    def whereabouts_for_a_shell(self) -> str:
        return f"+{self.added} -{self.removed} on a branch. Take it with: {self.git_command}" * bool(
            self.branch
        )


Delta = TextDelta | ThinkingDelta
# These are journalled as they are.
Shown = (
    Diff
    | FilesChanged
    | Todos
    | Plan
    | Verify
    | Goal
    | Finding
    | Error
    | TurnEnded
    | HelperEnded
    | Info
    | Table
    | Milestone
)
Happening = Said | Delta | Reply | CallStarted | CallFinished | CallDenied | Finish | Shown


class Past(Message, frozen=True):
    """Part of what happened before this session was reopened."""

    events: tuple[Happening, ...]


class Excerpt(Message, frozen=True):
    """Part of another conversation, which the user has asked to see."""

    title: str
    events: tuple[Happening, ...]


Relayable = Happening | ModelAsked | Retrying | Activity | CallOutput | Notice


class Relayed(Message, frozen=True):
    """What has happened in a subagent's conversation. Its replies come whole."""

    agent: str
    event: Relayable


OfHelpers = HelperStarted | Relayed | HelperEnded | Excerpt
Event = (
    SessionStarted
    | StartFailed
    | TurnStarted
    | ModelAsked
    | Retrying
    | Activity
    | Happening
    | CallOutput
    | Question
    | Settled
    | Notice
    | Past
    | Excerpt
    | HelperStarted
    | Relayed
    | Changeset
    | DiffUpdated
    | Interaction
)
