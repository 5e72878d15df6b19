"""The transcript: a list of blocks, built from events alone."""

from ....protocol import events, interaction
from ....protocol.diffs import Changeset
from ....protocol.teams import Milestone
from ....protocol.tool_labels import tool_label
from ...output_excerpt import CheckFailures
from ..render.palette import Role
from .blocks import (
    BannerBlock,
    Block,
    NoticeBlock,
    ReplyBlock,
    TableBlock,
    ThinkingBlock,
    TodoBlock,
    UserBlock,
)
from .calls import CallBlock
from .reports import FindingBlock, PlanBlock, TurnEndBlock
from .subagents import ExcerptBlock, SubagentBlock, SubagentProgress

# What they do is shown in their place.
_UNSHOWN_CALLS = ("todo_write", "finish", "report_finding", "exit_plan")
_QUITS = ("/quit", "/exit")  # Ctrl+D sends one too, and neither belongs in the scrollback.
_VERDICTS: dict[str, tuple[Role, str]] = {"passed": ("good", "✓"), "failed": ("bad", "✗")}
_MILESTONES: dict[str, Role] = {"done": "good", "finished": "good", "failed": "bad", "paused": "warning"}


class Transcript:
    def __init__(self) -> None:
        self.banner = BannerBlock()
        self.blocks: list[Block] = [self.banner]
        self.running: dict[str, CallBlock] = {}
        self._calls: dict[str, CallBlock] = {}
        self._growing: ThinkingBlock | ReplyBlock | None = None
        self._arriving: list[ThinkingBlock | ReplyBlock] = []  # The parts of a reply that has not ended.
        self._checklist: TodoBlock | None = None
        self.subagents: dict[str, SubagentProgress] = {}
        self._subagent_transcripts: dict[str, Transcript] = {}
        self._delegated: set[str | None] = set()  # Calls that a subagent is shown in place of.
        self._failures = CheckFailures()

    def apply(self, event: events.Event) -> None:
        if block := self.call(self._failures.repeated_by(event)):
            block.is_repeat = True
        match event:
            case events.Past(events=past):
                for one in past:
                    self.apply(one)
            case events.SessionStarted():
                self._show_banner(event)
            case events.Retrying(reason=reason, seconds=seconds):
                for part in self._arriving:
                    part.remove()
                self._settle()
                self.blocks.append(NoticeBlock(f"{reason} · retrying in {max(seconds, 1):.0f} s", "dim", "↻"))
            case events.TextDelta() | events.ThinkingDelta() | events.Reply():
                self._follow_reply(event)
            case events.Todos(todos=todos):
                self._replace_checklist(todos)
            case events.TurnEnded():
                self._settle()
                self.blocks.append(TurnEndBlock(event))
            case events.HelperStarted() | events.Relayed() | events.HelperEnded() | events.Excerpt():
                self._follow_subagent(event)
            case _ if block := _block_for(event) or _report_block(event):
                self.blocks.append(block)
            case _:
                self._follow_call(event)

    @property
    def has_conversation(self) -> bool:
        """Whether the user has said more than slash commands."""
        return any(isinstance(block, UserBlock) and not block.is_command for block in self.blocks)

    @property
    def running_calls(self) -> list[CallBlock]:
        """With the subagents' calls."""
        return [
            block for one in (self, *self._subagent_transcripts.values()) for block in one.running.values()
        ]

    @property
    def task_subagents(self) -> list[SubagentProgress]:
        """The subagents that are no teammates."""
        return [one for one in self.subagents.values() if not one.is_teammate]

    @property
    def can_detach(self) -> bool:
        """Whether the turn waits for a command or a helper that could go on in the background."""
        has_command = any(block.is_command for block in self.running.values())
        return has_command or any(one.call_id for one in self.task_subagents)

    def of_subagent(self, name: str | None) -> "Transcript | None":
        return self._subagent_transcripts.get(name or "")

    def inherit_subagents(self, earlier: "Transcript") -> None:
        """They work on when the conversation is cleared."""
        self.subagents, self._subagent_transcripts = earlier.subagents, earlier._subagent_transcripts

    def call(self, call_id: str | None) -> CallBlock | None:
        return self._calls.get(call_id or "")

    def asked_about(self, question: events.Question) -> CallBlock | None:
        """A subagent's call is brought into view, since its diff is shown nowhere else."""
        if question.agent not in self.subagents:
            return self.call(question.call_id)
        self.subagents[question.agent].is_asking = True
        if (
            block := self._subagent_transcripts[question.agent].call(question.call_id)
        ) and block not in self.blocks:
            self.blocks += [NoticeBlock(f"{question.agent} asks:"), block]
        return block

    def interrupt(self) -> None:
        """The supervisor has died, or has been told to end."""
        if self._arriving or self.running:
            self.blocks.append(NoticeBlock("Cut off here.", "warning", "■"))
        self._settle()
        for block in self.running.values():
            block.cut_off()
        self.running.clear()
        self.subagents.clear()
        for inner in self._subagent_transcripts.values():
            inner.interrupt()

    def _show_banner(self, session: events.SessionStarted) -> None:
        if self.banner.session is None and len(self.blocks) > 1:  # It follows what was said during set-up.
            self.banner.remove()
            self.banner = BannerBlock()
            self.blocks.append(self.banner)
        self.banner.session = session
        self.banner.changed()

    def _settle(self) -> None:
        if self._growing:
            self._growing.finish()
        self._growing, self._arriving = None, []

    def _follow_reply(self, event: events.Delta | events.Reply) -> None:
        kind = ThinkingBlock if isinstance(event, events.ThinkingDelta) else ReplyBlock
        is_whole = isinstance(event, events.Reply)
        has_streamed = is_whole and any(isinstance(part, ReplyBlock) for part in self._arriving)
        if event.text.strip() and not isinstance(self._growing, kind) and not has_streamed:
            if self._growing:
                self._growing.finish()
            self._growing = kind()
            self.blocks.append(self._growing)
            self._arriving.append(self._growing)
        if is_whole:
            answers = [part for part in self._arriving if isinstance(part, ReplyBlock)]
            self._settle()
            if len(answers) == 1:
                answers[0].finish(event.text)
        elif isinstance(self._growing, kind):
            self._growing.extend(event.text)

    def _follow_subagent(self, event: events.OfHelpers) -> None:
        match event:
            case events.HelperStarted(name=name):
                self.subagents[name], self._subagent_transcripts[name] = SubagentProgress(event), Transcript()
                self._subagent_transcripts[name].banner.remove()
                self._stand_in_for(event.call_id)
            case events.Relayed(agent=name, event=inner) if name in self.subagents:
                self.subagents[name].follow(inner)
                self._subagent_transcripts[name].apply(inner)
                if isinstance(inner, events.CallDenied) and self.subagents[name].is_teammate:
                    self.apply(events.Notice(f"[{name}] {tool_label(inner.name)}: {inner.reason}"))
                if isinstance(inner, events.Notice):
                    self.apply(events.Notice(f"{name}: {inner.message}"))
            case events.HelperEnded(name=name):
                self.subagents.pop(name, None)
                self._stand_in_for(event.call_id)
                self.blocks.append(
                    SubagentBlock(event, self._subagent_transcripts.pop(name, Transcript()).blocks[1:])
                )
            case events.Excerpt(title=title, events=past):
                (excerpt := Transcript()).apply(events.Past(past))
                self.blocks.append(ExcerptBlock(title, excerpt.blocks[1:]))

    def _stand_in_for(self, call_id: str | None) -> None:
        self._delegated.add(call_id)
        if block := self.running.pop(call_id or "", None):
            block.remove()

    def _follow_call(self, event: events.Event) -> None:
        match event:
            case events.CallStarted() if event.id in self._delegated:
                pass
            case events.CallStarted():
                self._calls[event.id] = self.running[event.id] = block = CallBlock(event)
                if event.name not in _UNSHOWN_CALLS:
                    self.blocks.append(block)
            case events.CallFinished() if event.id in self._delegated:
                for one in self.subagents.values():
                    one.call_id = None if one.call_id == event.id else one.call_id
            case events.Settled():
                self._resume()
            case events.CallOutput() if block := self.call(event.id):
                block.show_tail(event.tail)
            case events.Diff() if block := self.call(event.id):
                block.add_diff(event)
            case events.FilesChanged() if block := self.call(event.id):
                block.show_files(event)
            case events.CallFinished() | events.CallDenied() if block := self.running.pop(event.id, None):
                block.end(event)
                if event.name in _UNSHOWN_CALLS and block.state != "done":
                    self.blocks.append(block)

    def _resume(self) -> None:
        for block in self.running_calls:
            if block.state == "asking":
                block.resume()
        for progress in self.subagents.values():
            progress.is_asking = False

    def _replace_checklist(self, todos: tuple[events.Todo, ...]) -> None:
        if self._checklist:
            self._checklist.remove()
        self._checklist = TodoBlock(todos)
        self.blocks.append(self._checklist)


def _block_for(event: events.Event) -> Block | None:
    match event:
        case events.Said(text=text):
            return UserBlock(text)
        case interaction.CommandStarted(line=line) if line.startswith("/") and line.strip() not in _QUITS:
            return UserBlock(line, is_command=True)
        case events.Finish(summary=summary):
            (answer := ReplyBlock()).finish(summary)
            return answer
        case events.Notice(message=message):
            return NoticeBlock(message, "warning", "!")
        case events.Error(message=message):
            return NoticeBlock(message, "bad", "✗")
        case interaction.Info(text=text):
            return NoticeBlock(text)
        case Milestone(kind=kind, text=text):
            return NoticeBlock(text, _MILESTONES.get(kind, "dim"), event.mark)
        case interaction.Table():
            return TableBlock(event)
        case _:
            return None


def _report_block(event: events.Event) -> Block | None:
    match event:
        case events.Plan():
            return PlanBlock(event)
        case events.Finding():
            return FindingBlock(event)
        case Changeset():
            return NoticeBlock(f"{event.title}: {event.totals}")
        case events.Goal() if event.sentence:
            return NoticeBlock(event.sentence)
        case events.Verify(status="passed" | "failed", by="checks"):
            return None  # Its call shows that, and so does the line that ends the turn.
        case events.Verify(status=status):
            return NoticeBlock(event.sentence, *_VERDICTS.get(status, ("warning", "!")))
        case _:
            return None
