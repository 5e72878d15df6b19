"""The inbox: prompts and notes that wait for the next model request."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager

import msgspec
import trio

from ...protocol.conversation import Note, Text
from ..errors import plain_nursery
from ..permissions.modes import TurnMode
from ..permissions.rules import Rule


class TurnRequest(msgspec.Struct, frozen=True):
    """A prompt, with the terms of the turn that it starts."""

    prompt: str = ""
    hidden_context: str = ""  # For the model alone.
    mode: TurnMode | None = None
    attempts: int = 0  # If set, the turn is so many competing ones.
    later_parts: tuple[str, ...] = ()  # Each is sent when the model has dealt with the one before.
    output_schema: str = ""
    rules: tuple[Rule, ...] = ()  # Those of its skill or command.
    is_unattended: bool = False  # It is a background session's task.


class Inbox:
    def __init__(self) -> None:
        self._parts: list[Text | Note] = []
        self._hidden: list[Note] = []  # Each goes where its prompt goes.
        self._arrival = trio.lowlevel.ParkingLot()
        self.unattached: set[str] = set()  # What piped text has named with an @.
        self.not_the_users: set[str] = set()  # What a project's or a plugin's command has named with an @.
        self._is_woken = self._is_held = False
        self._request = TurnRequest()
        self._rules: dict[str, tuple[Rule, ...]] = {}  # By prompt, since one may join a turn or be withdrawn.

    @property
    def prompts(self) -> tuple[str, ...]:
        return tuple(part.text for part in self._parts if isinstance(part, Text))

    @property
    def has_prompt(self) -> bool:
        return bool(self.prompts)

    @property
    def has_notes(self) -> bool:
        return any(isinstance(part, Note) for part in self._parts)

    @property
    def hidden_context(self) -> str:
        return "".join(part.text for part in self._parts if self._is_hidden(part))

    @property
    def request(self) -> TurnRequest | None:
        """That of the first prompt that waits. Later ones join its turn."""
        return self._request if self.has_prompt else None

    def submit(self, request: TurnRequest) -> None:
        if not self.has_prompt:
            self._request = request
        self._rules[request.prompt] = request.rules
        self.add_prompt(request.prompt, request.hidden_context)

    def take_rules(self, prompts: Iterable[str]) -> list[Rule]:
        return [rule for prompt in prompts for rule in self._rules.pop(prompt, ())]

    def never_attach(self, names: Iterable[str]) -> None:
        self.unattached.update(names)

    def add_prompt(self, text: str, hidden_context: str = "") -> None:
        self._parts.append(Text(text))
        if hidden_context:
            self._parts.append(note := Note(hidden_context))
            self._hidden.append(note)
        self._arrival.unpark_all()

    def add_note(self, text: str, *, lasts: bool = False, topic: str | None = None) -> None:
        """A note travels with the next request, and starts no turn of its own."""
        if (note := Note(text, topic, lasts)) not in self._parts or not topic:
            self._parts.append(note)

    async def wait_for_prompt(self) -> None:
        """Or until it is woken."""
        while not (self.has_prompt or (self._is_woken and not self._is_held)):
            await self._arrival.park()
        self._is_woken = False

    @asynccontextmanager
    async def until_prompt(self) -> AsyncIterator[None]:
        """For a wait that a message of the user's cuts short."""

        async def cancel_on_prompt() -> None:
            while not self.has_prompt:
                await self._arrival.park()
            nursery.cancel_scope.cancel()

        async with plain_nursery() as nursery:
            nursery.start_soon(cancel_on_prompt)
            yield
            nursery.cancel_scope.cancel()

    def wake(self) -> None:
        """Starts a turn that no message of the user's has."""
        self._is_woken = True
        self._arrival.unpark_all()

    @contextmanager
    def holding_wakeups(self) -> Iterator[None]:
        """While a command runs, which may count on there being no turn."""
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False
            self._arrival.unpark_all()

    def take_all(self) -> list[Text | Note]:
        self._hidden = [note for note in self._hidden if note in self._parts]
        parts, self._parts = self._parts, []
        return parts

    def put_back(self, parts: list[Text | Note]) -> None:
        self._parts[:0] = parts

    def discard(self, prompt: str) -> bool:
        """With its hidden context. False if it has been withdrawn already."""
        if Text(prompt) not in self._parts:
            return False
        index = self._parts.index(Text(prompt))
        has_hidden = any(map(self._is_hidden, self._parts[index + 1 : index + 2]))
        del self._parts[index : index + 1 + has_hidden]
        return True

    def withdraw_prompts(self) -> tuple[str, ...]:
        prompts = self.prompts
        self._parts = [part for part in self._parts if isinstance(part, Note) and not self._is_hidden(part)]
        return prompts

    def _is_hidden(self, part: Text | Note) -> bool:
        return any(part is note for note in self._hidden)
