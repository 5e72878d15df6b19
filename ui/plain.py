"""Line mode: a conversation with no alternate screen, cursor addressing or animation."""

import contextlib
import functools
import signal
from collections.abc import AsyncIterator, Awaitable, Callable

import msgspec
import trio

from ..protocol import ctrl_c, events, interaction
from ..protocol.answers import is_command_at, typed_answer, without_default
from ..protocol.requests import Answer, Interrupt, Leave, Open, Prompt, Request, Stop
from ..protocol.system.clock import AwakeClock
from ..protocol.system.garbage import resume_gc
from ..protocol.system.keys import take_environment
from ..protocol.teams import Milestone, TeamShown
from ..protocol.text import printable
from .console.keyboard import Keyboard
from .console.lines import Line, history_lines, turn_end_line
from .console.progress import Progress
from .console.questions import near_misses, question_lines, question_prompt
from .console.writer import Writer
from .headless.exit_codes import EXIT_CODES, USAGE_EXIT_CODE, exit_code
from .labels import clipboard_sequence
from .process import stop_signals
from .transport.link import Link
from .transport.process import SupervisorProcess
from .transport.relay import relay

_NEWS = (
    events.HelperStarted
    | events.HelperEnded
    | events.FilesChanged
    | interaction.Info
    | events.Error
    | Milestone
)
_DIED = (
    "bosun's background process has died, and its commands have ended. `bosun continue` reopens the session."
)
_AGAIN = "You were typing a message, which is kept. Enter again to answer: "


_Serve = Callable[[trio.abc.ReceiveChannel[Request], trio.abc.SendChannel[events.Event]], Awaitable[None]]


def run_plain(
    opening: Open, *, goal: str = "", attachment: Link | None = None, has_legacy_codes: bool = False
) -> int:
    """At a terminal the supervisor is a process of its own, so that it can be left running."""
    env, is_typed = take_environment(), Keyboard.is_there()
    conversation = _Conversation(is_typed, has_legacy_codes, is_guest=attachment is not None)
    if not is_typed:
        from ..supervisor.server.serve import serve

        return trio.run(
            conversation.main, opening, goal, functools.partial(serve, env=env), clock=AwakeClock()
        )
    opening = msgspec.structs.replace(opening, attendance="present", can_detach=True)
    with contextlib.closing(attachment or SupervisorProcess(env)) as link:
        code = trio.run(conversation.main, opening, goal, functools.partial(relay, link), clock=AwakeClock())
        if conversation.is_detached:
            link.hang_up()
    return code


class _Conversation:
    def __init__(self, is_typed: bool, has_legacy_codes: bool, *, is_guest: bool) -> None:
        self.is_detached, self._is_guest = False, is_guest
        self._expects_the_end = not is_typed
        self._is_typed, self._out, self._keyboard = is_typed, Writer(1), Keyboard()
        self._errors, self._has_legacy_codes = Writer(2), has_legacy_codes
        self._screen = Progress(self._out, self._out, is_conversation=True)
        # Unbounded, since `_send` must not wait. Only typing fills it: piped lines take turns.
        self._requests, self._their_requests = trio.open_memory_channel[Request](float("inf"))
        self._question: events.Question | None = None
        self._draft = ""  # Its lines that ended in a backslash.
        self._half_answer = ""  # The same for an answer.
        self._is_over_draft = False  # Said of the question.
        self._doubted: Answer | None = None
        self._ctrl_c = ctrl_c.CtrlC()
        self._busy = 0  # Turns and commands that have started and not ended.
        self._rested = trio.Event()
        self._exit_code, self._prompt = 0, "> "
        self._has_workflows, self._is_in_worktree, self._exit_message = False, False, ""
        self._saved_message = ""  # Once there is a conversation to reopen.
        self._has_asked_to_quit = self._is_open = self._is_leaving = False
        self._team: TeamShown | None = None
        self._session: events.SessionStarted | None = None

    async def main(self, opening: Open, goal: str, serve: _Serve) -> int:
        their_events, incoming = trio.open_memory_channel[events.Event](64)
        if not self._is_guest:
            self._requests.send_nowait(opening)
        with (
            trio.open_signal_receiver(*stop_signals()) as signals,
            self._keyboard.listening(),
        ):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(serve, self._their_requests, their_events)
                nursery.start_soon(self._read, goal)
                nursery.start_soon(self._obey, signals)
                async for event in incoming:
                    await self._show(event)
                    await self._track(event)
                nursery.cancel_scope.cancel()
        if not self._expects_the_end:
            self._exit_code, self._exit_message = EXIT_CODES["failed"], _DIED
        await self._screen.print([Line(printable(self._exit_message))] if self._exit_message else [])
        return self._exit_code

    async def _read(self, goal: str) -> None:
        if goal:
            await self._submit(Prompt.for_goal(goal))
        await self._read_to_the_end()
        if self._is_typed and not Keyboard.is_there():
            self._hang_up()
            return
        while self._has_to_ask and not (self._question or self._busy or self._has_asked_to_quit):
            self._has_asked_to_quit = True  # Until it has answered, since a terminal may have hung up.
            self._send(Prompt("/quit"))
            await self._read_to_the_end()
        self._leave()

    @property
    def _has_to_ask(self) -> bool:
        """Before leaving, which /quit does."""
        return not self._is_guest and (self._has_workflows or (self._is_in_worktree and self._is_typed))

    def _leave(self) -> None:
        """A team gets time to end what it is doing, unless the user insists."""
        if self._team and not (self._is_leaving or self._is_guest):
            self._is_leaving, self._is_typed, self._expects_the_end = True, False, True
            self._send(Leave())
        else:
            self._close()

    def _close(self) -> None:
        """A session of our own ends, and another's goes on."""
        if not self._is_guest:
            self._send(Stop())
        self._hang_up()

    def _hang_up(self) -> None:
        self._expects_the_end = True
        self._requests.close()

    async def _read_to_the_end(self) -> None:
        while (line := await self._keyboard.read_line()) is not None:
            if (question := self._question) and question.kind == "ask" and line.endswith("\\"):
                self._half_answer += line[:-1] + "\n"
            elif question:
                line, self._half_answer = self._half_answer + line, ""
                await self._answer(question, line)
            elif line.endswith("\\"):
                self._draft += line[:-1] + "\n"
            elif (text := self._draft + line).strip():
                await self._submit(Prompt(text))
            else:
                await self._offer_prompt()

    async def _submit(self, prompt: Prompt) -> None:
        self._draft, self._rested = "", trio.Event()
        self._send(prompt)
        if not self._is_typed:
            await self._rested.wait()  # Each piped line is a turn of its own.

    async def _answer(self, question: events.Question, line: str) -> None:
        """Over a draft, the user may not have seen the question, and be typing on."""
        confirmed, self._doubted = None if line else self._doubted, None
        answer = confirmed or typed_answer(question, line)
        if is_command_at(question, line):
            self._send(Prompt(line))
        elif not answer:
            if self._is_over_draft or (not self._is_open and " " in line.strip()):  # A task, typed early.
                self._keyboard.add_to_draft(line)
            await self._screen.print(near_misses(question, line), question_prompt(question))
        elif self._is_over_draft and not confirmed:
            self._doubted = answer
            await self._screen.print([], _AGAIN)
        else:
            self._end_question()
            self._send(answer)

    def _end_question(self) -> None:
        if self._question:
            self._keyboard.forget_typed()  # Half an answer is no message.
        self._question = self._doubted = None
        self._half_answer = ""

    @property
    def _has_draft(self) -> bool:
        return bool(self._draft) or self._keyboard.has_draft

    async def _obey(self, signals: AsyncIterator[int]) -> None:
        async for number in signals:
            if number == signal.SIGINT and self._is_typed:
                await self._back_out()
            else:
                self._exit_code = 128 + number
                if number == signal.SIGHUP:
                    self._hang_up()
                else:
                    self._close()

    async def _back_out(self) -> None:
        question = self._question
        is_busy = self._busy > 0 or bool(self._team and self._team.is_moving)
        meaning = self._ctrl_c.press(question, is_busy=is_busy, has_draft=self._has_draft)
        self._keyboard.forget_typed(next_is_secret=bool(question and question.kind == "secret"))
        match meaning:
            case "stop" | "dismiss":
                await self._screen.print([Line("")])
                self._send(Answer(question.id) if question and meaning == "dismiss" else Interrupt())
            case "clear":
                self._draft = ""
                await self._screen.print([Line("")], self._prompt)
            case "warn":
                await self._screen.print([Line(f"\n{ctrl_c.WARNING}", "dim")], self._prompt)
            case "quit" if self._has_to_ask:
                self._send(Prompt("/quit"))
            case "quit":
                self._leave()

    async def _show(self, event: events.Event) -> None:
        match event:
            case events.Past(events=past):
                await self._screen.print([line for one in past for line in history_lines(one)])
            case events.Question():
                self._keyboard.set_draft_aside()
                self._keyboard.forget_typed(next_is_secret=event.kind == "secret")
                self._is_over_draft = self._has_draft
                # Before it is shown, or a quick answer would be sent as a message.
                self._question = question = without_default(event) if self._is_over_draft else event
                await self._screen.print(question_lines(question), question_prompt(question))
            case events.Retrying():
                await self._screen.print([])
                await Progress(self._errors, self._errors).show(event)
            case events.TurnEnded() if self._is_typed or event.outcome in ("budget_stop", "interrupted"):
                await self._screen.show(event)
                await self._screen.print([turn_end_line(event)])
            case interaction.Returned(text=text):
                await self._screen.print([Line(f"Not sent: {printable(text)}", "yellow")])
            case interaction.Status(mode=mode, workflows=workflows):
                self._has_workflows = bool(workflows)
                self._prompt = "> " if mode == "build" else f"{mode}> "
            case interaction.Cleared():
                await self._screen.print([Line("The conversation above is set aside.", "dim")])
            case interaction.Copy(text=text) if self._out.is_terminal:
                await self._out.write(clipboard_sequence(text))
                await self._screen.print([Line("Copied.", "dim")])
            case _:
                await self._show_beside_the_prompt(event)

    async def _show_beside_the_prompt(self, event: events.Event) -> None:
        """Subagents and workflows speak at any moment, also while a line is being typed."""
        question = self._question
        if not (
            self._is_typed and isinstance(event, _NEWS) and (question or (not self._busy and self._is_open))
        ):
            await self._screen.show(event)
            return
        if not question:
            self._keyboard.set_draft_aside()
        await self._screen.print([Line("")])
        await self._screen.show(event)
        await (self._screen.print([], question_prompt(question)) if question else self._offer_prompt())

    async def _track(self, event: events.Event) -> None:
        match event:
            case events.SessionStarted():
                resume_gc()
                self._session = event
                self._exit_message, self._is_in_worktree = event.parting_words, bool(event.branch)
                self._exit_message = event.words_on_detaching if self._is_guest else self._exit_message
            case events.Said() | events.Past() if self._is_typed and self._session:
                self._saved_message = "" if self._is_in_worktree else self._session.words_on_saving
                self._exit_message = self._exit_message or self._saved_message
            case events.Settled():
                self._end_question()
            case interaction.CommandEnded(starts_turn=True):
                self._busy -= 1
            case events.TurnStarted() | interaction.CommandStarted():
                self._busy += 1
            case events.TurnEnded() | interaction.CommandEnded():
                self._busy, self._has_asked_to_quit = self._busy - 1, False
                self._rested.set()
                if not self._is_typed:
                    self._exit_code = self._exit_code or exit_code(event, is_legacy=self._has_legacy_codes)
                if not (isinstance(event, interaction.CommandEnded) and event.reopens):
                    await self._offer_prompt()
            case interaction.Recalled():  # The last of what a new session sends.
                self._is_open = True
                await self._screen.print([Line("/help lists the commands. Ctrl+C stops a turn.", "dim")])
                await self._offer_prompt()
            case TeamShown(state=state):
                self._team = None if state == "ended" else event
            case _:
                self._track_the_end(event)

    def _track_the_end(self, event: events.Event) -> None:
        match event:
            case events.StartFailed(is_usage_error=is_usage_error):
                self._exit_code = USAGE_EXIT_CODE if is_usage_error else EXIT_CODES["failed"]
                self._expects_the_end = True
            case interaction.Quit(words=words) if not self._is_guest:  # A guest stays until the end.
                self._is_typed, self._exit_message = False, words or self._exit_message
                self._leave()
            case interaction.Disconnected(reason=reason, message=message):
                self.is_detached, self._expects_the_end = reason == "detached", True
                saved = self._saved_message if reason == "ended" else ""
                self._exit_message = f"{message}\n{saved}".strip()

    async def _offer_prompt(self) -> None:
        if self._is_typed and not self._busy and not self._question:
            await self._screen.print([], self._prompt + self._keyboard.resume_draft())

    def _send(self, request: Request) -> None:
        with contextlib.suppress(trio.ClosedResourceError):
            self._requests.send_nowait(request)
