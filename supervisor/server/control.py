"""Takes the requests of all front ends, and decides when the session ends.

A session belongs to the front end that started it, its owner, and ends when that goes. Only /detach, or a
hangup under `on_hangup: "detach"` or of a dashboard, frees it. Any other front end is a guest, whose going
changes nothing.
"""

import logging
import time

import trio
from msgspec.structs import replace

from ...protocol.events import Error, Notice
from ...protocol.interaction import Disconnected, Received
from ...protocol.requests import (
    CANNOT_DETACH,
    DETACH,
    Answer,
    Buffer,
    Complete,
    Interrupt,
    Leave,
    Open,
    Preview,
    Prompt,
    Request,
    Stop,
)
from ..agent.state import Agent
from ..execution.background import BackgroundJobs
from ..frontend import Frontend
from ..journal.dormant import forget_dormant
from ..journal.entries import Entry
from .hub import Hub, Peer
from .request_queue import RequestQueue

_WIND_DOWN_S = 2.0
_log = logging.getLogger(__name__)


class SessionControl:
    def __init__(self, hub: Hub, frontend: Frontend, opening: Open) -> None:
        self.hub, self.frontend, self.queue = hub, frontend, RequestQueue(opening)
        self.opening = opening  # That of the session which is open.
        self.started_at = time.time()
        self.agent: Agent | None = None
        self.unreplayed: list[Entry] = []  # Its earlier conversation, if the owner was not sent that.
        self.scope = trio.CancelScope()  # Around all of the session's work.
        self.is_detached = self.is_ending = self.has_ended = self.has_lost_owner = False
        self.is_listening, self.listening_fault = False, ""
        self.is_unlisted = False  # It has ended, and `bosun ps` no longer finds it.
        self.last_words = "The session has ended."  # For its guests.
        self._owner = hub.speaker

    @property
    def is_busy(self) -> bool:
        return self.hub.backlog.is_busy or self.queue.has_work

    def take_up(self, agent: Agent, opening: Open) -> None:
        """When a session has opened."""
        self.agent, self.opening = agent, opening
        self.unreplayed = [] if opening.replays else agent.journal.since_clearing()
        forget_dormant(agent.journal.folder)
        agent.executor.nursery.start_soon(self._follow_jobs, agent.executor.background)
        self.hub.note_change()

    async def follow_owner(self, requests: trio.abc.ReceiveChannel[Request]) -> None:
        async for request in requests:
            await self.take(request, self._owner)
        self.has_lost_owner = True
        wants_to_stay = self.opening.can_detach and self.agent and self.agent.settings.on_hangup == "detach"
        is_settled = self.is_ending or self.is_detached or self.hub.backlog.has_quit
        if (wants_to_stay or self.opening.outlives_owner) and not is_settled:
            await self.hub.until(lambda: self.hub.backlog.session)
            await self._detach(self._owner)
        if not self.is_detached:
            self.end("The session has ended with the terminal or the program that started it.")

    async def take(self, request: Request, peer: Peer) -> None:
        _log.debug("%s", type(request).__name__)  # No more: a key may have been typed.
        if peer is self._owner and self.is_detached:
            return
        if peer in self.hub.viewers and not isinstance(request, Answer | Buffer | Complete | Preview):
            self.hub.speaker = peer
        match request:
            case Answer():
                self.frontend.asker.deliver(request)
            case Buffer():
                self._take_buffer(request, peer)
            case Complete(query=query):
                self.queue.completer.ask(query)
            case Preview(mentions=mentions):
                self.queue.previewer.ask(mentions)
            case Open():
                peer.put(Error("A session is already open."))
            case Stop() if peer is self._owner:
                self.end("The session was closed in the terminal that started it.")
            case Stop():
                await self.stop()
            case Prompt():
                await self._take_prompt(request, peer)
            case Interrupt():
                self._interrupt()
            case _:
                self.is_ending |= isinstance(request, Leave)
                self.queue.take(request)

    async def stop(self) -> None:
        """The turn is interrupted first, so that the journal and whoever waits for it learn how it ended."""
        words, self.is_ending = "The session was stopped from another terminal.", True
        try:
            self._interrupt()
            with trio.move_on_after(_WIND_DOWN_S, shield=True):
                await self.hub.until(lambda: not self.is_busy)
        finally:
            self._owner.put(Disconnected("ended", words) if self.opening.can_detach else Error(words))
            self.end(words)

    def end(self, last_words: str) -> None:
        if not self.scope.cancel_called:
            self.is_ending, self.last_words = True, last_words
            self.scope.cancel()

    async def see_guests_off(self) -> None:
        """Once every process of the session has ended."""
        self.is_ending = self.has_ended = True
        self.hub.note_change()
        await self.hub.until(lambda: not self.is_listening)

    async def _follow_jobs(self, jobs: BackgroundJobs) -> None:
        """The end of one can leave the session idle with no event to say so."""
        while True:
            await jobs.changed.park()
            self.hub.note_change()

    def _interrupt(self) -> None:
        self.frontend.waits.cancel()
        self.queue.take(Interrupt())

    def _take_buffer(self, buffer: Buffer, peer: Peer) -> None:
        if self.frontend.buffers and peer is self._owner:
            self.frontend.buffers.deliver(buffer)

    async def _take_prompt(self, prompt: Prompt, peer: Peer) -> None:
        is_guest = peer is not self._owner
        if prompt.text.strip() == DETACH and not prompt.is_literal and (is_guest or self.opening.can_detach):
            await self._detach(peer)
            return
        if is_guest and self.is_ending:
            return  # With no receipt, its sender knows that it was not taken.
        if is_guest and self.opening.attendance != "present":
            # Its owner is a program, which would take the end of a command for that of its own task.
            if self.queue.is_command(prompt):
                peer.put(Notice("This session is run by a script, so it takes messages but no commands."))
                return
            prompt = replace(prompt, is_literal=True)
        if prompt.wants_receipt:
            peer.put(Received(was_busy=self.is_busy))
        if prompt.text.strip() or prompt.piped:
            self.queue.take(prompt)
            self.hub.note_change()

    async def _detach(self, peer: Peer) -> None:
        """Never to a session that nobody could reach again."""
        if not (session := self.hub.backlog.session):
            peer.put(Notice("There is no session to leave running yet."))
            return
        await self.hub.until(lambda: self.is_listening or self.listening_fault)
        if peer is self._owner and not self.is_listening:
            peer.put(Error(f"{CANNOT_DETACH}: {self.listening_fault}"))
            return
        self.is_detached |= peer is self._owner
        peer.put(Disconnected("detached", session.words_on_detaching))
        self.hub.leave(peer)
