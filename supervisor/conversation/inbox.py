"""What waits to be said to the model."""

from collections.abc import Iterator
from contextlib import contextmanager

import trio

from ...protocol.conversation import Note, Text


class Inbox:
    def __init__(self) -> None:
        self._parts: list[Text | Note] = []
        self._material: list[Note] = []  # Each goes where its prompt goes.
        self._arrival = trio.lowlevel.ParkingLot()
        self.unattached: set[str] = set()  # What piped text has named with an @.
        self._is_called = self._is_held = False

    @property
    def prompts(self) -> tuple[str, ...]:
        return tuple(part.text for part in self._parts if isinstance(part, Text))

    @property
    def has_prompt(self) -> bool:
        return bool(self.prompts)

    @property
    def material(self) -> str:
        return "".join(part.text for part in self._parts if self._is_material(part))

    def add_prompt(self, text: str, material: str = "") -> None:
        self._parts.append(Text(text))
        if material:
            self._parts.append(note := Note(material))
            self._material.append(note)
        self._arrival.unpark_all()

    def add_note(self, text: str, *, lasts: bool = False, topic: str | None = None) -> None:
        """A note travels with the next request, and starts no turn of its own."""
        if (note := Note(text, topic, lasts)) not in self._parts or not topic:
            self._parts.append(note)

    async def wait_for_prompt(self) -> None:
        """Or for a call."""
        while not (self.has_prompt or (self._is_called and not self._is_held)):
            await self._arrival.park()
        self._is_called = False

    def call_up(self) -> None:
        """Starts a turn that no message of the person's has."""
        self._is_called = True
        self._arrival.unpark_all()

    @contextmanager
    def holding_calls(self) -> Iterator[None]:
        """While a command runs, which may count on there being no turn."""
        self._is_held = True
        try:
            yield
        finally:
            self._is_held = False
            self._arrival.unpark_all()

    def take_all(self) -> list[Text | Note]:
        self._material = [note for note in self._material if note in self._parts]
        parts, self._parts = self._parts, []
        return parts

    def put_back(self, parts: list[Text | Note]) -> None:
        self._parts[:0] = parts

    def discard(self, prompt: str) -> bool:
        """With its material. False if it has been withdrawn already."""
        if Text(prompt) not in self._parts:
            return False
        index = self._parts.index(Text(prompt))
        has_material = any(map(self._is_material, self._parts[index + 1 : index + 2]))
        del self._parts[index : index + 1 + has_material]
        return True

    def withdraw_prompts(self) -> tuple[str, ...]:
        prompts = self.prompts
        self._parts = [part for part in self._parts if isinstance(part, Note) and not self._is_material(part)]
        return prompts

    def _is_material(self, part: Text | Note) -> bool:
        return any(part is note for note in self._material)
