"""The backlog: what a front end that attaches now must be sent, to show what the others show. No I/O.

It starts with the journal's replay, and follows the very events that the others get. So the two join with no
gap and no repeat, whichever of an entry and its event comes first.
"""

import itertools
import time
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable, Iterator

import msgspec

from ...protocol import events, interaction
from ...protocol.events import Event
from ...protocol.teams import TeamShown

_MAX_DELTA_CHARS = 2**16
_MAX_DETAIL_BYTES = 4 * 2**20  # Of pictures, and of the steps of helpers that have ended.
# Of each of these, only the latest counts. Front ends take `Recalled` for the last of a session's opening.
_STATE = (
    interaction.Status,
    interaction.Commands,
    interaction.Queued,
    interaction.Held,
    TeamShown,
    interaction.Recalled,
)
_LASTING = events.Happening | events.Past | events.Notice
_DETAIL = events.HelperStarted | events.Relayed | interaction.Pictured
_Start = events.TurnStarted | interaction.CommandStarted


class EventQueue:
    """Joins deltas, and keeps only a call's latest output. So it grows no faster than the conversation."""

    def __init__(self, first: Iterable[Event] = ()) -> None:
        self._numbers = itertools.count()
        self._events = OrderedDict[Hashable, Event]((next(self._numbers), event) for event in first)

    def __iter__(self) -> Iterator[Event]:
        return iter(self._events.values())

    def add(self, event: Event) -> None:
        key, last = next(reversed(self._events.items()), (None, None))
        match event, last:
            case events.CallOutput(id=call_id), _:
                self._events["", call_id] = event
            case events.Relayed(agent=agent, event=events.CallOutput(id=call_id)), _:
                self._events[agent, call_id] = event
            case (events.TextDelta(text=more), events.TextDelta(text=text)) | (
                events.ThinkingDelta(text=more),
                events.ThinkingDelta(text=text),
            ) if len(text) < _MAX_DELTA_CHARS:
                self._events[key] = type(event)(text + more)
            case _:
                self._events[next(self._numbers)] = event

    def take(self) -> Event | None:
        return self._events.popitem(last=False)[1] if self._events else None


class Backlog:
    def __init__(self, session: events.SessionStarted | None = None) -> None:
        self.session = session
        self.settled: list[Event] = []  # Up to the last moment at which nothing ran.
        self.running = EventQueue()  # Since then.
        self.helpers: dict[str, EventQueue] = {}  # Those that have not ended.
        self.question: events.Question | None = None
        self.is_in_turn = self.is_in_command = self.has_quit = False
        self.since = time.time()
        self._details = deque[tuple[list[Event], int]]()  # Each with its size, the oldest first.
        self._state: dict[type, Event] = {interaction.Recalled: interaction.Recalled(())}

    @property
    def is_busy(self) -> bool:
        return self.is_in_turn or self.is_in_command

    @property
    def team(self) -> TeamShown | None:
        team = self._state.get(TeamShown)
        return team if isinstance(team, TeamShown) and team.state != "ended" else None

    @property
    def present(self) -> list[Event]:
        """All that follows what is settled."""
        helpers = itertools.chain.from_iterable(self.helpers.values())
        state = (self._state[kind] for kind in _STATE if kind in self._state)
        return [*self.running, *helpers, *state, *filter(None, [self.question])]

    def add(self, event: Event) -> None:
        self._track(event)
        match event:
            case _ if isinstance(event, _STATE):
                self._state[type(event)] = event
            case events.HelperStarted(name=name):
                self.helpers[name] = EventQueue([event])
            case events.Relayed(agent=name):
                if name in self.helpers:
                    self.helpers[name].add(event)
            case interaction.Cleared():
                self.settled = []
                self.running = EventQueue(self._unended())
            case interaction.Pictured():
                self._add_details([event])
            case events.HelperEnded(name=name):
                self._add_details([one for one in self.helpers.pop(name, ()) if _is_lasting_step(one)])
                self._append(event)
            case _ if isinstance(event, _LASTING | events.Relayable | _Start | interaction.CommandEnded):
                self._append(event)

    def _add_details(self, details: list[Event]) -> None:
        self._details.append((details, len(msgspec.msgpack.encode(details))))
        for event in details:
            self.running.add(event)

    def _append(self, event: Event) -> None:
        self.running.add(event)
        if not self.is_busy:
            self.settled += _lasting(self.running)
            self.running = EventQueue()
            self._drop_old_details()

    def _drop_old_details(self) -> None:
        """A workflow can run for days, and an idle session has to stay small."""
        while sum(size for _, size in self._details) > _MAX_DETAIL_BYTES:
            dropped = set(map(id, self._details.popleft()[0]))
            self.settled = [event for event in self.settled if id(event) not in dropped]

    def _unended(self) -> Iterable[Event]:
        """The starts of the turn and of the command that are running."""
        latest = {type(event): event for event in self.running}
        is_running = {events.TurnStarted: self.is_in_turn, interaction.CommandStarted: self.is_in_command}
        return (latest[kind] for kind in is_running if is_running[kind] and kind in latest)

    def _track(self, event: Event) -> None:
        match event:
            case events.TurnStarted() | events.TurnEnded():
                self.is_in_turn, self.since = isinstance(event, events.TurnStarted), time.time()
            case interaction.CommandStarted():
                self.is_in_command = True
            case interaction.CommandEnded(starts_turn=starts_turn):
                self.is_in_command, self.is_in_turn = False, self.is_in_turn or starts_turn
            case events.Question():
                self.question, self.since = event, time.time()
            case events.Settled(id=number) if self.question and self.question.id == number:
                self.question, self.since = None, time.time()
            case interaction.Quit():
                self.has_quit = True


def _is_lasting_step(event: Event) -> bool:
    return not isinstance(event, events.Relayed) or isinstance(event.event, _LASTING)


def _lasting(ended: Iterable[Event]) -> Iterator[Event]:
    """Each reply once: whole, or as far as it had come when its turn was cut short."""
    unfinished = ""
    for event in ended:
        if isinstance(event, events.TextDelta):
            unfinished += event.text
            continue
        if isinstance(event, events.Error | events.TurnEnded) and unfinished:
            yield events.Reply(unfinished)
        if isinstance(event, events.Error | events.TurnEnded | events.Reply | events.Retrying):
            unfinished = ""
        if isinstance(event, _LASTING | _DETAIL):
            yield event
