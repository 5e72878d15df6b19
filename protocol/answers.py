"""Reading a typed line as the answer to a question, in the same way in every front end."""

from .events import Question
from .requests import Answer

ENTERED = "entered"  # The key of a typed line, so that an empty one is not taken for a dismissal.
_WORDS = {"yes": "y", "no": "n", "always": "a", "session": "s", "deny": "d"}


def typed_answer(question: Question, line: str) -> Answer | None:
    """None if the line is no answer."""
    line = line.strip()
    if question.kind in ("line", "secret"):
        return Answer(question.id, ENTERED, line)
    if question.kind in ("approval", "confirm"):
        return _by_key(question, line)
    for number, option in enumerate(question.options, 1):
        if line.lower() in (str(number), option.label.lower()):
            return Answer(question.id, option.key)
    if not line:
        return Answer(question.id) if question.kind == "pick" else None
    return Answer(question.id, text=line) if question.kind == "ask" else None


def _by_key(question: Question, line: str) -> Answer | None:
    """Only `d` may have more words, so a sentence that was meant for the model answers nothing."""
    first, _, rest = line.partition(" ")
    key = _WORDS.get(first.lower(), first.lower()) or question.default
    if question.kind == "approval" and (key == "d" or (key == "n" and not rest)):
        return Answer(question.id, "d", rest.strip())
    is_offered = any(option.key == key for option in question.options)
    return Answer(question.id, key) if is_offered and not rest else None
