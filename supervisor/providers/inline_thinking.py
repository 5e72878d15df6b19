"""Splitting `<think>` tags from the answer, where a server leaves both in one text."""

import re

from ...protocol.events import Delta, TextDelta, ThinkingDelta
from ...protocol.text import valid_text

_TAGS = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought")}
# Some templates write the opening tag themselves, so the reply has only the closing one.
_UNOPENED = re.compile(r"^</think>\n\s*", re.MULTILINE)


class ThinkTagSplitter:
    """A tag counts only at the start of the reply: later on, the model is writing about tags."""

    def __init__(self) -> None:
        self._thinking: list[str] = []
        self._text: list[str] = []
        self._held = ""  # What may yet turn out to be a tag.
        self._closing: str | None = None  # Set inside the tags.
        self._is_after_tags = False

    def take(self, thinking: str | None, text: str | None) -> list[Delta]:
        shown = self._think(thinking or "")
        self._held += text or ""
        if not (self._text or self._closing or self._is_after_tags):
            start = self._held.lstrip()
            if opening := next(filter(start.startswith, _TAGS), None):
                self._held, self._closing = start.removeprefix(opening), _TAGS[opening]
            elif any(tag.startswith(start) for tag in _TAGS):
                return shown
        if self._closing:
            shown += self._take_inside(self._closing)
        if not self._closing:
            text, self._held = (
                self._held.lstrip() if self._is_after_tags and not self._text else self._held,
                "",
            )
            if text:
                self._text.append(text)
                shown.append(TextDelta(valid_text(text)))
        return shown

    def finish(self) -> tuple[str, str]:
        """The thinking and the answer."""
        thinking = "".join(self._thinking) + (self._held if self._closing else "")
        text = "".join(self._text) + ("" if self._closing else self._held)
        if not (thinking or self._is_after_tags) and (end := _UNOPENED.search(text)):
            before = text[: end.start()]
            if "<think>" not in before and before.count("```") % 2 == 0:
                thinking, text = before, text[end.end() :]
        return valid_text(thinking), valid_text(text)

    def _take_inside(self, closing: str) -> list[Delta]:
        thought, closed, self._held = self._held.partition(closing)
        if closed:
            self._closing, self._is_after_tags = None, True
        elif (at := thought.rfind("<")) >= 0 and closing.startswith(thought[at:]):
            thought, self._held = thought[:at], thought[at:]
        return self._think(thought)

    def _think(self, thought: str) -> list[Delta]:
        if not thought:
            return []
        self._thinking.append(thought)
        return [ThinkingDelta(valid_text(thought))]
