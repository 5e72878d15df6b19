"""A session's present state, as a fold over its journal."""

import msgspec

from ...protocol.conversation import Assistant, Note, ToolResult, User, Utterance
from ...protocol.events import Todo, Todos
from ...protocol.interaction import Cleared
from .entries import Entry, FileSeen, JobChanged, ModelChosen, Prefix


class History(msgspec.Struct):
    prefix: Prefix | None = None
    model: ModelChosen | None = None
    jobs: dict[str, bool] = msgspec.field(default_factory=dict)  # Whether each was last known to be running.
    messages: list[Utterance] = msgspec.field(default_factory=list)
    todos: tuple[Todo, ...] = ()
    seen: dict[str, str | None] = msgspec.field(default_factory=dict)
    told: dict[str, str] = msgspec.field(default_factory=dict)  # The latest note on each topic.
    call_ids: set[str] = msgspec.field(default_factory=set)

    @property
    def last_reply(self) -> Assistant | None:
        return next((one for one in reversed(self.messages) if isinstance(one, Assistant)), None)

    def apply(self, entry: Entry) -> None:
        match entry:
            case Prefix():
                self.prefix = entry
                self.told = entry.told | self.told
            case User(parts=parts):
                self.messages.append(entry)
                self.told |= {
                    part.topic: part.text for part in parts if isinstance(part, Note) and part.topic
                }
            case Assistant():
                self.messages.append(entry)
                self.call_ids.update(call.id for call in entry.calls)
            case ToolResult():
                self.messages.append(entry)
            case FileSeen(path=path, digest=digest):
                self.seen[path] = digest
            case Cleared():
                self.prefix, self.messages, self.todos, self.seen, self.told = None, [], (), {}, {}
            case ModelChosen():
                self.model = entry
            case JobChanged(name=name, is_running=is_running):
                self.jobs[name] = is_running
            case Todos(todos=todos):
                self.todos = todos
