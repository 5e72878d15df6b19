"""The Textual application, which ties the scene to the terminal and to the supervisor."""

import asyncio
import importlib
import os
from collections.abc import Mapping

from textual import events as terminal

from ...protocol import events, interaction
from ...protocol.requests import Answer, Open, Prompt, Request
from ...protocol.teams import TeamShown
from ...protocol.text import printable
from ..transport.connection import Connection
from ..transport.link import Link
from ..transport.process import SupervisorProcess
from .canvas_app import CanvasApp
from .clipboard import Clipboard, ClipboardError
from .driver import BackgroundFound, Driver, FeaturesFound
from .input.field import Panel
from .keys import AppActions, Keys
from .overlay import Overlay
from .scene import Scene

_LONG_TURN_S = 8
_LONG_FLASH_S = 5
_RESUME = events.Question(
    "confirm",
    "bosun's background process has died, and its commands have ended. The session is saved. Resume it?",
    (events.Option("y", "resume"), events.Option("n", "quit")),
    default="y",
)
_START_AGAIN = events.Question(
    "confirm",
    "bosun's background process died before the session opened. Start it again?",
    (events.Option("y", "start again"), events.Option("n", "quit")),
    default="y",
)


class BosunApp(CanvasApp):
    def __init__(
        self,
        link: Link,
        opening: Open,
        env: Mapping[str, str],
        remark: str,
        demo_task: str,
        goal: str,
    ) -> None:
        super().__init__()
        self.connection = Connection(link)
        self.is_detached = self._has_lost_supervisor = False
        self._exit_message = self._worktree_message = ""
        self._farewell: str | None = None  # The supervisor's, when it has closed the connection on purpose.
        self._opening, self._env, self._demo_task, self._goal = opening, env, demo_task, goal
        self._scene = Scene(os.fsdecode(opening.folder), self._send, self._edit_file)
        self._system_clipboard = Clipboard()
        self._overlay = Overlay(self._scene.image_renderer, self._canvas, self._write)
        actions = AppActions(
            self._send,
            self.exit,
            self._suspender.stop,
            self._edit,
            self._canvas.refresh,
            lambda: self.run_worker(self._paste_clipboard()),
            lambda: self.connection.link.is_guest,
        )
        self._keys = Keys(self._scene, actions)
        self._remark = remark  # For when the next session has opened.

    @property
    def team(self) -> TeamShown | None:
        return self._scene.team

    @property
    def last_words(self) -> str:
        """For the shell that the user comes back to: the conversation, and how to return to it."""
        from .scrollback import conversation_text

        is_left_running = self.is_detached or self.connection.link.is_guest
        if not is_left_running:
            self._scene.transcript.interrupt()
        return (conversation_text(self._scene) if os.isatty(2) else "") + self._advice

    @property
    def _advice(self) -> str:
        session = self._scene.transcript.banner.session
        if self._farewell is not None:
            return f"{printable(self._farewell)}\n"
        if self.connection.link.is_guest and session and not self._has_lost_supervisor:
            return f"{printable(session.words_on_detaching)}\n"
        return self._worktree_message or self._exit_message or self._saved_message

    @property
    def _saved_message(self) -> str:
        session = self._scene.transcript.banner.session
        is_saved = self._scene.transcript.has_conversation and not self._demo_task
        return f"{session.words_on_saving}\n" if session and is_saved else ""

    @property
    def _shown_scene(self) -> Scene:
        return self._scene

    def _begin(self) -> None:
        self._connect(self._opening)
        if self._demo_task:
            self._send(Prompt(self._demo_task))
        if self._goal:
            self._send(Prompt.for_goal(self._goal))

    def _press(self, key: str, character: str | None) -> None:
        self._keys.press(key, character)

    def _paste(self, text: str) -> None:
        self._keys.paste(text)

    def on_background_found(self, found: BackgroundFound) -> None:
        self._scene.has_light_background = found.is_light
        self._draw_soon(0)

    def on_features_found(self, found: FeaturesFound) -> None:
        self._scene.image_renderer.has_sixel |= found.features.has_sixel
        self._scene.image_renderer.is_old_kitty |= found.features.is_old_kitty

    def post_display_hook(self) -> None:
        self._overlay.follow_painting()

    def _point(self, event: terminal.MouseEvent) -> bool:
        return self._point_in(self._scene, event)

    def _connect(self, opening: Open) -> None:
        if not self.connection.link.is_guest:
            self._send(opening)
        self.run_worker(self._listen())

    async def _listen(self) -> None:
        async for event in self.connection.events():
            self._scene.apply(event)
            self._react(event)
            if isinstance(event, events.Delta | events.CallOutput | events.Relayed):
                self._draw_after_a_rest()
            else:
                self._draw_soon(0)
        if not self._exit:
            self._has_lost_supervisor = True
            self._desktop.show_progress(False)
            self._scene.lose_supervisor()
            self._scene.ask(_RESUME if self._scene.transcript.banner.session else _START_AGAIN, self._resume)
            self._draw_soon(0)

    def _react(self, event: events.Event) -> None:
        notify = self._scene.footer.status.notify
        match event:
            case events.StartFailed():
                self._exit_message = f"bosun: {printable(event.message)}\n"
                self.exit(return_code=2 if event.is_usage_error else 1)
            case events.SessionStarted():
                self._worktree_message = f"{printable(event.parting_words)}\n" if event.branch else ""
            case interaction.Recalled() if self._remark:  # The last of what a new session sends.
                self._scene.apply(events.Notice(self._remark))
                self._remark = ""
            case events.TurnStarted():
                self._desktop.show_progress(True)
            case events.ModelAsked():
                importlib.import_module(
                    ".render.markdown_stream", __package__
                )  # While there is nothing else to do.
            case events.TurnEnded():
                self._desktop.show_progress(False)
                if event.seconds >= _LONG_TURN_S and event.outcome != "interrupted":
                    self._desktop.notify(event.answer or "The turn has ended.", notify)
            case events.Question() if event.call_id or self._scene.footer.turn_began:
                self._desktop.notify(event.title, notify)
                self._desktop.show_progress(True, is_held_up=True)
            case events.Settled():
                self._desktop.show_progress(bool(self._scene.footer.turn_began))
            case interaction.Copy():
                self._copy(self._scene, event.text)
            case interaction.Quit() | interaction.Disconnected():
                self._leave(event)

    def _leave(self, event: interaction.Quit | interaction.Disconnected) -> None:
        match event:
            case interaction.Quit(words=words):
                self._worktree_message = f"{printable(words)}\n" if words else self._worktree_message
                if not self.connection.link.is_guest:  # A guest stays until the session has ended.
                    self.exit()
            case interaction.Disconnected(reason=reason, message=message):
                self.is_detached = reason == "detached"
                left = (self._worktree_message or self._saved_message) if reason == "ended" else ""
                self._farewell = f"{message}\n{left}".strip()
                self.exit(return_code=int(reason == "refused"))

    def _resume(self, answer: Answer) -> None:
        if answer.key != "y":
            self.exit(return_code=1)
            return
        session, status = self._scene.transcript.banner.session, self._scene.footer.status
        self.connection.link.close()
        self.connection = Connection(SupervisorProcess(self._env))
        self._scene.apply(interaction.Cleared())
        session_id = session.session_id if session else None
        self._connect(self._opening.resuming(session_id, status if status.permission else None))

    def _edit(self) -> None:
        from .editor import edit_externally

        draft = self._scene.composer.draft
        with self._suspender.away():
            text = edit_externally(draft.whole)
        if text is None:
            self._scene.footer.flash("The editor failed, so the draft is as it was. $EDITOR names it.")
        else:
            draft.set("")
            self._scene.composer.take_back(text)

    async def _paste_clipboard(self) -> None:
        try:
            self._keys.paste(await asyncio.to_thread(self._system_clipboard.read))
        except (ClipboardError, OSError) as error:
            self._scene.footer.flash(str(error), _LONG_FLASH_S)
        self._draw_soon(0)

    def _paint(self, width: int, height: int) -> Panel:
        frame = self._scene.frame(width, height)
        self._canvas.show(frame.rows, self.size.width, self._scene.palette.page)
        self._overlay.show(frame.rows)
        if isinstance(self._driver, Driver):
            self._driver.show_title(self._scene.title)
        return frame

    def _send(self, request: Request) -> None:
        self.connection.send(request)

    def on_unmount(self) -> None:
        self._overlay.close()
        self._system_clipboard.close()
        self._desktop.show_progress(False)
