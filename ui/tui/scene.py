"""The scene: the state of all that is on screen, and how events change it."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...protocol import events, interaction
from ...protocol.answers import COMMANDS_AT_A_QUESTION
from ...protocol.diffs import Changeset, DiffUpdated
from ...protocol.requests import Prompt, Request
from ...protocol.teams import TeamShown
from .early_input import FIRST_HINT
from .footer import Footer
from .input.composer import Composer
from .input.field import Panel
from .input.questions import Questions, Reply
from .render.images import ImageRenderer, image_protocol
from .render.palette import Palette, has_light_background, palette_for
from .render.rows import Row
from .team import team_rows
from .transcript.blocks import NoticeBlock, RenderOptions
from .transcript.history import Transcript
from .transcript.images import ImageBlock, Previews
from .transcript.mouse import Mouse
from .transcript.subagents import live_rows
from .transcript.viewport import Viewport

if TYPE_CHECKING:
    from .diff.screen import DiffScreen

_BLANK = Row()
_ROOMY_HEIGHT = 24
_MODE_HINTS = {
    "plan": "Describe a task to plan · shift+tab changes the mode",
    "brainstorm": "Ask anything; nothing is changed · shift+tab changes the mode",
}


class Scene:
    def __init__(
        self,
        folder: str,
        send: Callable[[Request], None],
        edit: Callable[[bytes, int], bool] = lambda *_: False,
    ) -> None:
        self.footer, self.mouse = Footer(), Mouse()
        self.composer = Composer(self._send_or_tell, self.footer.flash)
        self.questions = Questions(self.composer.draft, self._keep_for_the_model)
        self.image_renderer = ImageRenderer()
        self._previews = Previews(self.image_renderer, send)
        self.unfolds_all = False
        self.has_light_background = has_light_background()
        self.is_peek = False  # In the dashboard, where Esc only goes back, and nothing paints over the rows.
        self._folder, self._send, self._edit = folder, send, edit
        self.diff: DiffScreen | None = None  # While it is open, it has the whole screen and all input.
        self.team: TeamShown | None = None
        self.focus: str | None = None  # The subagent that is shown, and written to.
        self.transcript = Transcript()
        self._start_over()

    @property
    def is_animated(self) -> bool:
        if self.diff:
            return False
        has_subagents = bool(self.transcript.task_subagents) or self.team_is_working
        is_working = (self.footer.has_activity or has_subagents) and not self.questions.shown
        return is_working or bool(self.footer.flash_text) or self.questions.is_waiting

    @property
    def team_is_working(self) -> bool:
        return bool(self.team and self.team.is_moving)

    @property
    def title(self) -> str:
        """For the terminal's window or tab, where its start is often all that shows."""
        mark = "? " if self.questions.shown else "● " if self.footer.is_busy else ""
        names = (os.path.basename(self._folder), self.footer.status.branch, "bosun")
        return mark + " · ".join(filter(None, names))

    def focus_on(self, name: str | None) -> None:
        shown = self.transcript.of_subagent(name)
        self.focus, self.mouse.selection = name if shown else None, None
        self.viewport = Viewport((shown or self.transcript).blocks, RenderOptions(80, self.palette))

    def focus_on_next(self) -> None:
        members = [one.name for one in self.team.members] if self.team else []  # In the panel's order.
        started = self.transcript.subagents
        names = [None, *(name for name in dict.fromkeys([*members, *started]) if name in started), None]
        self.focus_on(names[names.index(self.focus) + 1] if self.focus in names else None)

    @property
    def palette(self) -> Palette:
        return palette_for(self.footer.status.theme, self.has_light_background)

    def apply(self, event: events.Event) -> None:
        self.transcript.apply(event)
        self.footer.apply(event)
        composer = self.composer
        match event:
            case events.SessionStarted(cwd=cwd):
                self._folder = cwd
            case events.Question():
                self.ask(event, self._send)
            case events.Settled():
                self.questions.withdraw(event.id)
            case interaction.Cleared():
                self._start_over(self.transcript.banner.session)
            case interaction.Commands() | interaction.Completions():
                composer.popup.receive(event)
                composer.popup.follow(composer.draft)
            case interaction.Pictured() | interaction.Previewed():
                self._show_image(event)
            case interaction.Recalled(lines=lines):
                composer.history.lines = [*lines, *composer.history.lines]
            case interaction.Queued(texts=texts):
                composer.queued = texts
            case interaction.Held(texts=texts):
                composer.held = texts
            case interaction.Returned(text=text):
                composer.take_back(text)
            case Changeset() | DiffUpdated():
                self._show_diff(event)
            case _:
                self._follow_team(event)
                self._show_help_from_its_top(event)

    def _show_help_from_its_top(self, event: events.Event) -> None:
        """It is longer than the screen, and begins with the commands."""
        if not isinstance(event, interaction.CommandStarted | events.TurnStarted):
            return
        is_help = isinstance(event, interaction.CommandStarted) and event.line.strip() == "/help"
        is_at_rest = not (self.footer.turn_began or self.focus)
        self.viewport.stop_at(len(self.transcript.blocks) - 1 if is_help and is_at_rest else None)

    def _show_diff(self, event: Changeset | DiffUpdated) -> None:
        from .diff.screen import DiffActions, DiffScreen  # Not needed for the first frame.

        if isinstance(event, Changeset):
            self._put_diff_away()
            self.diff = DiffScreen(event, DiffActions(self._send, self._edit, self._close_diff), self.palette)
        elif self.diff:
            self.diff.update(event)
        elif event.has_failed:
            self.transcript.apply(events.Error(event.remark))

    def _close_diff(self) -> None:
        self.diff = None
        self.viewport.jump(to_start=False)

    def _put_diff_away(self) -> None:
        if self.diff and self.diff.unsent:
            self.composer.take_back(self.diff.unsent)
        self.diff = None

    def _follow_team(self, event: events.Event) -> None:
        if isinstance(event, TeamShown):
            self.team = None if event.state == "ended" else event
        is_for_the_user = isinstance(event, events.Error | interaction.Table)
        if self.focus and (is_for_the_user or self.focus not in self.transcript.subagents):
            self.focus_on(None)

    def _send_or_tell(self, request: Request) -> None:
        if self.focus and isinstance(request, Prompt) and not request.text.lstrip().startswith(("/", "!")):
            command = "team" if self.transcript.subagents[self.focus].is_teammate else "helpers"
            request = Prompt(f"/{command} tell {self.focus} {request.text}")
        self._send(request)

    def ask(self, question: events.Question, reply: Reply) -> None:
        if self.focus and question.agent != self.focus:  # What it is about must be in sight.
            self.focus_on(None)
        if block := self.transcript.asked_about(question):
            block.ask(question.diffs)
        elif question.body:
            self.transcript.blocks.append(NoticeBlock(question.body, "code"))
        self.questions.ask(question, reply)

    def lose_supervisor(self) -> None:
        self._put_diff_away()
        self.questions.withdraw()
        self.transcript.interrupt()
        self.footer.rest()
        self.team = None
        self.focus_on(None)
        self.composer.take_all_back()

    def frame(self, width: int, height: int) -> Panel:
        if self.diff:
            is_asked = self.questions.shown or self.questions.is_waiting
            news = "a question waits" if is_asked else "the agent is working" * bool(self.footer.turn_began)
            return self.diff.frame(width, height, self.palette, news)
        self.questions.show_next()
        palette, dialog = self.palette, self.questions.shown
        for block in self.transcript.running_calls:
            if block.state == "running":
                block.changed()  # Its spinner and its clock.
        is_cramped = dialog is not None and height < _ROOMY_HEIGHT
        if dialog:
            dock = dialog.panel(
                width,
                max(height * 2 // 3, min(height - 2, 12)),
                palette,
                is_cramped=is_cramped,
                escape="goes back" * self.is_peek,
            )
        else:
            dock = self.composer.panel(self._hint(), width, height * 2 // 3, palette)
        gap = 0 if is_cramped else 1
        room = max(height - len(dock.rows) - 1 - gap, 0)
        subagents = self._subagent_rows(width, 0 if is_cramped else room // 2)
        room -= len(subagents)
        protocol = image_protocol(
            self.footer.status.images,
            self.image_renderer.has_sixel,
            os.environ,
            self.image_renderer.is_old_kitty,
        )
        protocol = "blocks" if self.is_peek and protocol != "off" else protocol
        self.viewport.options = options = RenderOptions(
            width, palette, self._folder, self.unfolds_all, height, protocol
        )
        previews = [] if dialog else self._previews.rows(self.composer.draft.text, options, room)
        room -= len(previews)
        shown, selection = self.viewport.lay_out(room), self.mouse.selection
        rows = [selection.painted(place, row, palette.selected) if selection else row for place, row in shown]
        rows += [_BLANK] * (room + gap - len(rows)) + subagents + previews
        x, y = dock.cursor or (0, 0)
        whole = [*rows, *dock.rows, self.footer.row(self._remark(), not dialog, width, palette)]
        return Panel(whole[-height:], (x, max(len(rows) + y - (len(whole) - height), 0)))

    def _subagent_rows(self, width: int, height: int) -> list[Row]:
        rows = live_rows(self.transcript.task_subagents, width, height, self.palette)
        if not self.team:
            return rows
        return rows + team_rows(
            self.team, self.transcript.subagents, self.focus, width, height - len(rows), self.palette
        )

    def _show_image(self, event: interaction.Pictured | interaction.Previewed) -> None:
        if isinstance(event, interaction.Previewed):
            self._previews.receive(event)
        else:
            self.transcript.blocks.append(ImageBlock(event.picture, self.image_renderer))

    def _hint(self) -> str:
        if self.focus:
            return f"Write to {self.focus} · ctrl+t shows the next · esc goes back"
        if self.is_peek:
            return "Write to it · esc goes back" + " · ctrl+c stops the turn" * self.footer.is_busy
        if self.team_is_working and not self.footer.is_busy:
            return "esc stops and pauses the team · type to the coordinator"
        if any(block.is_command for block in self.transcript.running.values()):
            return "esc stops · ctrl+b sends it to the background"
        if any(one.call_id for one in self.transcript.task_subagents) and self.footer.is_busy:
            return "esc stops all · ctrl+t opens one · ctrl+b sends them to the background"
        if self.transcript.task_subagents:
            return "type to the main agent · ctrl+t opens a subagent · esc stops all"
        if self.footer.is_busy:
            return "esc stops · type to steer"
        return _MODE_HINTS.get(self.footer.status.mode, FIRST_HINT)

    def _remark(self) -> str:
        dialog = self.questions.shown
        if dialog and dialog.awaits_second_enter:
            return "Enter again to answer · your draft is kept"
        if self.questions.is_waiting and not dialog:
            return "a question waits for you to pause"
        if self.viewport.top:
            return "↓ more below · ctrl+end"
        return "↑ more of it above · PgUp" if dialog and self._hides_part_of(dialog.question) else ""

    def _hides_part_of(self, question: events.Question) -> bool:
        """A diff or a long body is only in the transcript."""
        blocks = self.transcript.blocks
        if question.diffs:
            block = self.transcript.asked_about(question)
        elif question.body and not question.call_id:
            block = blocks[-1]
        else:
            return False
        return not any(place.row == 0 and blocks[place.block] is block for place, _ in self.viewport.shown)

    def _keep_for_the_model(self, line: str) -> None:
        if line.partition(" ")[0] in COMMANDS_AT_A_QUESTION:
            self._send(Prompt(line))
            return
        draft = self.composer.draft
        draft.paste((" " if draft.text[-1:].strip() and line[0].strip() else "") + line)
        self.footer.flash("That is not one of the answers. It is kept as your next message.")

    def _start_over(self, session: events.SessionStarted | None = None) -> None:
        self.image_renderer.free_all()
        earlier, self.transcript = self.transcript, Transcript()
        self.transcript.inherit_subagents(earlier)
        self.transcript.banner.session = session
        self.focus_on(None)
