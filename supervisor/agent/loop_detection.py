"""Loop detection: noticing a model that repeats its calls or its words."""

import re
from collections import deque
from collections.abc import Iterable

from ...protocol.conversation import Note, ToolCall, ToolResult

_TELL_AT, _STOP_AT = 3, 6
_LONGEST_CYCLE = 12
_INCIDENTAL = re.compile(r"\b\d+(?:\.\d+)? ?(?:m?s|seconds)\b|/spool/\w+")
_WAITING = re.compile(r"\bsleep +\d")
_SAMPLE_CHARS = 200


class LoopDetector:
    """A step repeats another when both the calls and their results are the same."""

    def __init__(self) -> None:
        self._steps: deque[int] = deque(maxlen=_LONGEST_CYCLE * _STOP_AT)

    def forget(self) -> None:
        self._steps.clear()

    def add(self, calls: Iterable[ToolCall], results: Iterable[ToolResult]) -> None:
        answers = {result.call_id: _INCIDENTAL.sub("", result.content) for result in results}
        step = tuple((call.name, call.arguments, answers.get(call.id)) for call in calls)
        if any(name == "run_command" and _WAITING.search(arguments) for name, arguments, _ in step):
            self.forget()  # Waiting for something to change is no rut.
        else:
            self._steps.append(hash(step))

    def warning(self) -> Note | None:
        if (count := self._count()) < _TELL_AT:
            return None
        return Note(
            f"You have made the same calls {count} times in a row, with the same results. Do something else, "
            "or say what stops you. Files that are dropped to make room do not fit together: work on one at "
            "a time. If you go on like this, the turn is ended."
        )

    @property
    def is_hopeless(self) -> bool:
        return self._count() >= _STOP_AT

    def _count(self) -> int:
        """How often in a row the latest step, or short cycle of steps, has been taken."""
        steps = list(reversed(self._steps))
        return max(_rounds(steps, length) for length in range(1, _LONGEST_CYCLE + 1))


def _rounds(steps: list[int], length: int) -> int:
    pairs = zip(steps, steps[length:], strict=False)
    alike = next((count for count, (one, other) in enumerate(pairs) if one != other), len(steps) - length)
    return 1 + max(alike, 0) // length


def ends_in_repetition(text: str) -> bool:
    return len(text) > _SAMPLE_CHARS and text.count(text[-_SAMPLE_CHARS:]) >= _TELL_AT
