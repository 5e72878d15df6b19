"""The hub: passes each event on to every front end, and waits for none of them."""

import contextlib
from collections.abc import Callable

import trio

from ...protocol.diffs import Changeset, DiffUpdated
from ...protocol.events import Error, Event, Notice, SessionStarted
from ...protocol.interaction import Copy, ModelsListed, OptionSet, Returned
from ...protocol.wire import FrameError
from .backlog import Backlog, EventQueue
from .progress import Progress

# These take over a screen, a composer, a clipboard or a picker, so only the front end that asked gets them.
_PRIVATE = Changeset | DiffUpdated | Copy | Returned | ModelsListed | OptionSet


class Peer:
    """One front end, and the events that it has yet to read."""

    def __init__(self, channel: trio.abc.SendChannel[Event]) -> None:
        self.is_closing = False
        self.flushed = trio.Event()
        self._channel, self._unsent = channel, EventQueue()
        self._arrival = trio.lowlevel.ParkingLot()

    def put(self, event: Event) -> None:
        if not self.is_closing:
            self._unsent.add(event)
            self._arrival.unpark_all()

    def close(self) -> None:
        """What has been put is still sent."""
        self.is_closing = True
        self._arrival.unpark_all()

    async def write(self) -> None:
        """Until it is closed, or has gone."""
        try:
            with contextlib.suppress(trio.BrokenResourceError):
                while (event := self._unsent.take()) is not None or not self.is_closing:
                    await (self._arrival.park() if event is None else self._send(event))
        finally:
            self.is_closing = True
            self.flushed.set()

    async def _send(self, event: Event) -> None:
        try:
            await self._channel.send(event)
        except FrameError as error:
            await self._channel.send(Error(f"This is too large to show: {error}."))


class Hub:
    def __init__(self, first: Peer) -> None:
        self.viewers = [first]  # The front ends that get events.
        self.speaker = first  # The last of them to have asked for something.
        self.backlog, self.progress = Backlog(), Progress()
        self._changed = trio.lowlevel.ParkingLot()

    async def emit(self, event: Event) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        self.publish(event)
        await trio.lowlevel.cancel_shielded_checkpoint()

    def publish(self, event: Event) -> None:
        """It never yields, so a front end that attaches finds each event in the backlog or gets it live."""
        if not isinstance(event, _PRIVATE):
            if isinstance(event, SessionStarted):
                self.backlog, self.progress = Backlog(event), Progress()
            self.backlog.add(event)
            self.progress.follow(event)
            for viewer in self.viewers:
                viewer.put(event)
            self.note_change()
        elif self.speaker in self.viewers:
            self.speaker.put(event)
        elif isinstance(event, Returned):
            self.publish(Notice(f"Not sent: {event.text}"))

    def join(self, peer: Peer) -> None:
        self.viewers.append(peer)
        self.note_change()

    def leave(self, peer: Peer) -> None:
        peer.close()
        self.viewers = [viewer for viewer in self.viewers if viewer is not peer]
        self.note_change()

    def note_change(self) -> None:
        self._changed.unpark_all()

    async def changed(self) -> None:
        await self._changed.park()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.changed()
