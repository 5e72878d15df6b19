"""What is offered for the word at the cursor: a command, its first argument, or a name after `@`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ....protocol.interaction import CommandInfo, Commands, Completions
from .draft import Draft

_MENTION = re.compile(r"(?<![^\s(])@(\S{0,200})\Z")
_COMMAND = re.compile(r"/([\w:-]*)(?: (\S*))?")


class Offer(NamedTuple):
    text: str  # Replaces the word.
    label: str
    detail: str = ""
    is_complete: bool = False  # It is a whole command, so Enter runs it too.


class Popup:
    def __init__(self, ask: Callable[[str], None]) -> None:
        self._commands: tuple[CommandInfo, ...] = ()
        self.offers: list[Offer] = []
        self.chosen = 0
        self._ask = ask
        self._found = Completions("", ())
        self._word, self._start = "", 0
        self._is_current = self._was_steered = False
        self._closed_on: str | None = None

    def follow(self, draft: Draft) -> None:
        before = draft.text[: draft.cursor]
        mention, command = _MENTION.search(before, max(len(before) - 201, 0)), _COMMAND.fullmatch(before)
        word = mention[0] if mention else command[0].rpartition(" ")[2] if command else ""
        if word != self._word:
            self.chosen, self._was_steered = 0, False
            if mention:
                self._ask(mention[1])
            else:
                self._found = Completions("", ())
        self._word, self._start = word, len(before) - len(word)
        self._is_current = not mention or self._found.query == mention[1]
        self._closed_on = self._closed_on if self._closed_on == draft.text else None
        if self._closed_on is not None or not (mention or command):
            self.offers = []
        else:
            self.offers = (
                self._for_command(command[1], command[2]) if command and not mention else self._for_mention()
            )
        self.chosen = min(self.chosen, max(len(self.offers) - 1, 0))

    def receive(self, event: Commands | Completions) -> None:
        if isinstance(event, Commands):
            self._commands = event.commands
        else:
            self._found = event

    def close(self, draft: Draft) -> None:
        """Until the text changes."""
        self._closed_on, self.offers = draft.text, []

    def steer(self, step: int) -> None:
        self.chosen, self._was_steered = (self.chosen + step) % len(self.offers), True

    @property
    def takes_enter(self) -> bool:
        """Not for a word that is typed out, nor with offers that were made for fewer letters."""
        is_typed_out = not self._word or any(offer.text.strip() == self._word for offer in self.offers)
        return bool(self.offers) and (self._was_steered or (self._is_current and not is_typed_out))

    def accept(self, draft: Draft) -> Offer:
        offer = self.offers[self.chosen]
        draft.replace(self._start, draft.cursor, offer.text)
        return offer

    def _for_mention(self) -> list[Offer]:
        return [Offer(mention_of(item.text), item.text, item.detail) for item in self._found.items]

    def _for_command(self, name: str, argument: str | None) -> list[Offer]:
        if argument is not None:
            words = (word for info in self._commands if info.name == name for word in info.words)
            return [Offer(f"{word} ", word, is_complete=True) for word in words if word.startswith(argument)]
        matching = sorted(
            (i for i in self._commands if name in i.name), key=lambda i: not i.name.startswith(name)
        )
        return [Offer(f"/{i.name} ", f"/{i.name}", i.summary, not i.usage.startswith("<")) for i in matching]


def mention_of(path: str) -> str:
    """A folder gets no space after it, so that typing goes on inside it."""
    return f'@"{path}" ' if " " in path else f"@{path}" if path.endswith("/") else f"@{path} "
