"""A session's present state, as a fold over its journal."""

from collections.abc import Iterable

import msgspec

from ...protocol.conversation import Assistant, ChatMessage, Note, ToolResult, Usage, User
from ...protocol.events import Goal, Todo, Todos
from ...protocol.interaction import Cleared, Mode
from .compaction import apply_compaction, without_bound_thinking
from .entries import (
    TOOLS_ADDED,
    AgentChosen,
    Compaction,
    Entry,
    FileSeen,
    JobChanged,
    Jotted,
    ModeChosen,
    ModelChosen,
    Noted,
    OutputsCut,
    Prefix,
    Restored,
    Spent,
    Summarised,
    Switched,
)
from .team_entries import TeamBegan, TeamRecord, TeamStep


class Charge(msgspec.Struct, frozen=True):
    """One request."""

    model: ModelChosen
    usage: Usage


class History(msgspec.Struct):
    prefix: Prefix | None = None
    model: ModelChosen | None = None
    jobs: dict[str, bool] = msgspec.field(default_factory=dict)  # Whether each was last known to be running.
    messages: list[ChatMessage] = msgspec.field(default_factory=list)
    todos: tuple[Todo, ...] = ()
    seen: dict[str, FileSeen] = msgspec.field(default_factory=dict)
    told: dict[str, str] = msgspec.field(default_factory=dict)  # The latest note on each topic.
    call_ids: set[str] = msgspec.field(default_factory=set)
    restorable: list[ChatMessage] | None = None  # What `Restored` would bring back, until more is said.
    charges: list[Charge] = msgspec.field(default_factory=list)
    mode: Mode = "build"
    untold: list[str] = msgspec.field(default_factory=list)
    switches: dict[str, str] = msgspec.field(default_factory=dict)
    agent: str = "code"
    scratchpad: str = ""
    goal: Goal | None = None  # Until it is met or cleared.
    team: TeamRecord | None = None  # The latest.

    @property
    def has_team(self) -> bool:
        return self.team is not None and not self.team.is_finished

    @property
    def last_reply(self) -> Assistant | None:
        return next((one for one in reversed(self.messages) if isinstance(one, Assistant)), None)

    def apply(self, entry: Entry) -> None:
        self.account(entry)
        self._converse(entry)

    def account(self, entry: Entry) -> None:
        """What holds for the whole session, whichever branch it happened on."""
        match entry:
            case Assistant():
                self.call_ids.update(call.id for call in entry.calls)
                if entry.stop != "interrupted":  # A `Spent` has counted that request.
                    self._charge(entry.usage)
            case Spent(usage=usage, model=model):
                self._charge(usage, model)
            case ModelChosen():
                self.model = entry
            case JobChanged(name=name, is_running=is_running):
                self.jobs[name] = is_running
            case ModeChosen(mode=mode):
                self.mode = mode
            case AgentChosen(name=name):
                self.agent = name
            case TeamBegan():
                self.team = TeamRecord(entry)
            case TeamStep() if self.team:
                self.team.apply(entry)

    def follow(self, branch: Iterable[Entry]) -> None:
        """Take this branch for the conversation."""
        self._start_over()
        for entry in branch:
            self._converse(entry)

    def _converse(self, entry: Entry) -> None:
        match entry:
            case User() | Assistant() | ToolResult():
                self._add(entry)
            case Prefix() if entry.reason == TOOLS_ADDED:
                self.prefix = entry
            case Prefix():
                self.prefix, self.messages = entry, without_bound_thinking(self.messages)
                self.told = entry.told | self.told
            case OutputsCut() | Summarised() | Restored():
                self._compact(entry)
            case FileSeen(path=path):
                self.seen[path] = entry
            case Cleared():
                self._start_over()
            case Todos(todos=todos):
                self.todos = todos
            case Noted(text=text):
                self.untold.append(text)
            case Switched(name=name, state=state):
                self.switches[name] = state
            case Jotted(text=text):
                self.scratchpad = text
            case Goal(status=status):
                self.goal = entry if status in ("active", "paused") else None

    def _start_over(self) -> None:
        self.prefix, self.messages, self.todos, self.restorable = None, [], (), None
        self.seen, self.told, self.untold, self.switches = {}, {}, [], {}
        self.scratchpad, self.goal = "", None

    def _compact(self, entry: Compaction | Restored) -> None:
        if isinstance(entry, Restored):
            self.messages, self.restorable = self.restorable or self.messages, None
            return
        if isinstance(entry, Summarised) and not entry.by_model:
            self.restorable = self.restorable or self.messages
        self.messages = apply_compaction(self.messages, entry)

    def _add(self, message: ChatMessage) -> None:
        self.restorable = None
        self.messages.append(message)
        if isinstance(message, User):
            self.told |= {p.topic: p.text for p in message.parts if isinstance(p, Note) and p.topic}
            self.untold = []

    def _charge(self, usage: Usage, model: ModelChosen | None = None) -> None:
        if model := model or self.model:
            self.charges.append(Charge(model, usage))
