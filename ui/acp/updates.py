"""Events as ACP session updates. Nothing here does I/O."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

from acp import schema
from msgspec.structs import replace

from ...protocol import events
from ...protocol.diffs import Changeset
from ...protocol.interaction import CommandEnded, Commands, Info, Mode, ModelsListed, Status, Table
from ...protocol.text import escape_markdown
from ..console.lines import history_lines, lines_for, parts_of
from .calls import Calls, fenced
from .options import config_options

# An editor's thread is one session, and has its own ways to do these.
NOT_FOR_EDITORS = frozenset({"new", "resume", "fork", "quit", "exit", "theme", "copy", "login"})

Update = Any  # The library has no name for the union.


class Updates:
    def __init__(self, root: str) -> None:
        self.calls, self.status = Calls(root), Status(mode="build", permission="ask")
        self.models: tuple[str, ...] = ()
        self._has_streamed, self._gap = False, ""
        self._usage: tuple[int, int | None] = (0, None)

    def of_the_past(self, event: events.Happening) -> Iterator[Update]:
        if isinstance(event, events.Said):
            self._gap = ""
            yield schema.UserMessageChunk(content=schema.TextContentBlock(text=event.text))
        else:
            yield from self.of(event)

    def of(self, event: events.Event) -> Iterator[Update]:
        match event:
            case events.TextDelta(text=text):
                self._has_streamed = True
                yield self._said(text)
            case events.ThinkingDelta(text=text):
                yield schema.AgentThoughtChunk(content=schema.TextContentBlock(text=text))
            case events.Reply(text=text) | events.Finish(summary=text):
                yield from [self._said(text)] if text and not self._has_streamed else ()
                self._has_streamed, self._gap = False, "\n\n" if text else self._gap
            case events.TurnEnded() | CommandEnded():
                self._has_streamed, self._gap = False, ""
            case events.Todos(todos=todos):
                yield _plan(todos)
            case events.Plan(steps=steps):
                yield _plan(events.Todo(step, "pending") for step in steps)
            case Status():
                yield from self._of_status(event)
            case ModelsListed():
                self.models = event.names
                yield self._options()
            case Commands():
                yield _commands(event)
            case events.Relayed():
                yield from self._of_call(event.event, event.agent)
            case _:
                yield from self._of_call(event, "")
                yield from [self.remark(words)] if (words := _words_for(event)) else ()

    def remark(self, markdown: str) -> Update:
        """bosun's own words, in a paragraph of their own."""
        self._gap = "\n\n" if self._has_streamed else self._gap
        update, self._gap = self._said(markdown), "\n\n"
        return update

    def _said(self, text: str) -> Update:
        gap, self._gap = self._gap, ""
        return schema.AgentMessageChunk(content=schema.TextContentBlock(text=gap + text))

    def _of_call(self, event: events.Event, agent: str) -> Iterator[Update]:
        match event:
            case events.CallStarted():
                yield self.calls.started(event, agent)
            case events.CallOutput():
                yield self.calls.printed(event, agent)
            case events.Diff() if event.id:
                yield self.calls.changed(event, agent)
            case events.CallFinished() | events.CallDenied():
                yield self.calls.ended(event, agent)

    def _options(self) -> Update:
        return schema.ConfigOptionUpdate(config_options=[*config_options(self.status, self.models)])

    def _of_status(self, status: Status) -> Iterator[Update]:
        before = self.status
        self.status = now = status if status.mode in get_args(Mode) else replace(status, mode=before.mode)
        if now.mode != before.mode:
            yield schema.CurrentModeUpdate(current_mode_id=now.mode)
        if any(
            getattr(now, one) != getattr(before, one) for one in ("mode", "permission", "model", "effort")
        ):
            yield self._options()
        if status.context_window and (usage := (status.context_used, status.context_window)) != self._usage:
            self._usage = usage
            yield schema.UsageUpdate(used=usage[0], size=usage[1])


def literal(text: str) -> str:
    """Text that no Markdown reader takes for markup."""
    return escape_markdown(text, also="#|~").replace("\n", "  \n")


def _words_for(event: events.Event) -> str:
    match event:
        case Changeset():
            return "\n\n".join(map(_words_for, parts_of(event)))
        case events.Diff(id=""):
            return fenced(f"--- {event.path}\n+++ {event.path}\n{event.hunks}", "diff")
        case events.Notice(message=text) | events.Error(message=text) | Info(text=text):
            return literal(text)
        case events.Diff() | events.CallStarted() | events.CallFinished() | events.CallDenied():
            return ""
        case events.Excerpt():
            return fenced("\n".join(line.text for one in event.events for line in history_lines(one)))
        case events.HelperEnded(call_id=None):
            return literal(f"{event.name}: {event.status}\n{event.summary}\n{event.whereabouts}".strip())
        case _:
            text = "\n".join(line.text for line in lines_for(event))
            return fenced(text) if isinstance(event, Table) and text else literal(text)


def _plan(todos: Iterable[events.Todo]) -> Update:
    entries = [schema.PlanEntry(content=one.content, priority="medium", status=one.status) for one in todos]
    return schema.AgentPlanUpdate(entries=entries)


def _commands(event: Commands) -> Update:
    commands = [
        schema.AvailableCommand(
            name=one.name,
            description=one.summary,
            input=schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=one.usage))
            if one.usage
            else None,
        )
        for one in event.commands
        if one.name not in NOT_FOR_EDITORS
    ]
    return schema.AvailableCommandsUpdate(available_commands=commands)
