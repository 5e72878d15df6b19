"""The autocomplete popup: for a slash command, its first argument, or a name after `@`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ....protocol.interaction import CommandInfo, Commands, Completions
from .draft import Draft

_MENTION = re.compile(r"(?<![^\s(])@(\S{0,200})\Z")
# The part of a word after the cursor, without the punctuation of a sentence or a long paste.
_REST = re.compile("(?:[^\\s\U00100000-\U0010ffff]{0,200}[\\w/-])?")
_COMMAND = re.compile(r"/([\w:-]*)(?: (\S*))?")


class Suggestion(NamedTuple):
    text: str  # Replaces the word.
    label: str
    detail: str = ""
    is_complete: bool = False  # It is a whole command, so Enter runs it too.


class Popup:
    def __init__(self, ask: Callable[[str], None]) -> None:
        self._commands: tuple[CommandInfo, ...] = ()
        self.suggestions: list[Suggestion] = []
        self.chosen = 0
        self._ask = ask
        self._found = Completions("", ())
        self._word, self._start = "", 0
        self._tabbed_on: tuple[str, int] | None = None
        self._is_current = self._was_steered = False
        self._closed_on: str | None = None

    def follow(self, draft: Draft) -> None:
        rest = _REST.match(draft.text, draft.cursor)
        before = draft.text[: rest.end() if rest and draft.cursor else draft.cursor]
        mention, command = _MENTION.search(before, max(len(before) - 201, 0)), _COMMAND.fullmatch(before)
        if mention and mention.start() >= draft.cursor:
            mention = None  # The cursor is ahead of it.
        word = mention[0] if mention else command[0].rpartition(" ")[2] if command else ""
        steered_to = self.suggestions[self.chosen] if self._was_steered and self.suggestions else None
        if word != self._word:
            self._was_steered = False
            if mention:
                self._ask(mention[1])
            else:
                self._found = Completions("", ())
        self._word, self._start = word, len(before) - len(word)
        self._is_current = not mention or self._found.query == mention[1]
        self._closed_on = self._closed_on if self._closed_on == draft.text else None
        if self._closed_on is not None or not (mention or command):
            self.suggestions = []
        else:
            self.suggestions = (
                self._for_command(command[1], command[2]) if command and not mention else self._for_mention()
            )
        self._was_steered = self._was_steered and steered_to in self.suggestions
        self.chosen = self.suggestions.index(steered_to) if steered_to and self._was_steered else 0
        if self._tabbed_on != (draft.text, draft.cursor):
            self._tabbed_on = None
        elif self._is_current and self.suggestions:
            self.accept(draft)
            self.follow(draft)

    def tab(self, draft: Draft) -> bool:
        """False if there is nothing to complete. It waits for offers that fit all that has been typed."""
        if self.suggestions and (self._is_current or self._was_steered):
            self.accept(draft)
        elif self._word.startswith("@") and self._closed_on is None:
            self._tabbed_on = draft.text, draft.cursor
        else:
            return False
        return True

    def receive(self, event: Commands | Completions) -> None:
        if isinstance(event, Commands):
            self._commands = event.commands
        else:
            self._found = event

    def close(self, draft: Draft) -> None:
        """Until the text changes."""
        self._closed_on, self.suggestions = draft.text, []

    def steer(self, step: int) -> None:
        self.chosen, self._was_steered = (self.chosen + step) % len(self.suggestions), True

    @property
    def takes_enter(self) -> bool:
        """Not for a word that is typed out, nor with offers that were made for fewer letters."""
        is_typed_out = not self._word or any(
            suggestion.text.strip() == self._word for suggestion in self.suggestions
        )
        return bool(self.suggestions) and (self._was_steered or (self._is_current and not is_typed_out))

    def accept(self, draft: Draft) -> Suggestion:
        suggestion = self.suggestions[self.chosen]
        end, self._tabbed_on = self._start + len(self._word), None
        has_own_space = suggestion.text.endswith(" ") and draft.text[end : end + 1] == " "
        draft.replace(self._start, end + has_own_space, suggestion.text)
        return suggestion

    def _for_mention(self) -> list[Suggestion]:
        return [Suggestion(mention_of(item.text), item.text, item.detail) for item in self._found.items]

    def _for_command(self, name: str, argument: str | None) -> list[Suggestion]:
        if argument is not None:
            words = (word for info in self._commands if info.name == name for word in info.words)
            return [
                Suggestion(f"{word} ", word, is_complete=True) for word in words if word.startswith(argument)
            ]
        matching = sorted(
            (i for i in self._commands if name in i.name), key=lambda i: not i.name.startswith(name)
        )
        return [
            Suggestion(f"/{i.name} ", f"/{i.name}", i.summary, not i.usage.startswith("<")) for i in matching
        ]


def mention_of(path: str) -> str:
    """A folder gets no space after it, so that typing goes on inside it."""
    return f'@"{path}" ' if " " in path else f"@{path}" if path.endswith("/") else f"@{path} "
