"""The transcript: a list of blocks, built from events alone."""

from ....protocol import events, interaction
from .blocks import Answer, Banner, Block, Checklist, Listing, Message, Remark, Thought
from .calls import CallBlock

_UNSHOWN_CALLS = ("todo_write", "finish")  # What they do is shown in their place.


class Transcript:
    def __init__(self) -> None:
        self.banner = Banner()
        self.blocks: list[Block] = [self.banner]
        self.running: dict[str, CallBlock] = {}
        self._calls: dict[str, CallBlock] = {}
        self._growing: Thought | Answer | None = None
        self._answers: list[Answer] = []  # Of the reply that is arriving.
        self._checklist: Checklist | None = None

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Past(events=past):
                for one in past:
                    self.apply(one)
            case events.SessionStarted():
                self.banner.session = event
                self.banner.changed()
            case events.TextDelta() | events.ThinkingDelta() | events.Reply():
                self._follow_reply(event)
            case events.Todos(todos=todos):
                self._replace_checklist(todos)
            case events.TurnEnded(outcome=outcome):
                self.settle()
                self.blocks += [Remark("Stopped.", "warning", "■")] * (outcome == "interrupted")
            case _ if block := _block_for(event):
                self.blocks.append(block)
            case _:
                self._follow_call(event)

    def call(self, call_id: str | None) -> CallBlock | None:
        return self._calls.get(call_id or "")

    def settle(self) -> None:
        if self._growing:
            self._growing.finish()
        self._growing, self._answers = None, []

    def _follow_reply(self, event: events.Delta | events.Reply) -> None:
        kind = Thought if isinstance(event, events.ThinkingDelta) else Answer
        is_whole = isinstance(event, events.Reply)
        if event.text.strip() and not isinstance(self._growing, kind) and not (is_whole and self._answers):
            if self._growing:
                self._growing.finish()
            self.blocks.append(block := kind())
            self._growing = block
            self._answers += [block] if isinstance(block, Answer) else []
        if is_whole:
            answers = self._answers
            self.settle()
            if len(answers) == 1:
                answers[0].finish(event.text)
        elif isinstance(self._growing, kind):
            self._growing.extend(event.text)

    def _follow_call(self, event: events.Event) -> None:
        match event:
            case events.CallStarted():
                self._calls[event.id] = self.running[event.id] = block = CallBlock(event)
                self.blocks += [block] * (event.name not in _UNSHOWN_CALLS)
            case events.CallOutput() if block := self.call(event.id):
                block.show_tail(event.tail)
            case events.Diff() if block := self.call(event.id):
                block.add_diff(event)
            case events.CallFinished() | events.CallDenied() if block := self.running.pop(event.id, None):
                block.end(event)
                self.blocks += [block] * (event.name in _UNSHOWN_CALLS and block.state != "done")

    def _replace_checklist(self, todos: tuple[events.Todo, ...]) -> None:
        if self._checklist:
            self._checklist.todos = ()
            self._checklist.changed()
        self._checklist = Checklist(todos)
        self.blocks.append(self._checklist)


def _block_for(event: events.Event) -> Block | None:
    match event:
        case events.Said(text=text):
            return Message(text)
        case interaction.CommandStarted(line=line) if line.startswith("/"):
            return Message(line)
        case events.Finish(summary=summary):
            (answer := Answer()).finish(summary)
            return answer
        case events.Notice(message=message):
            return Remark(message, "warning", "!")
        case events.Error(message=message):
            return Remark(message, "bad", "✗")
        case interaction.Info(text=text):
            return Remark(text)
        case interaction.Table():
            return Listing(event)
        case _:
            return None
