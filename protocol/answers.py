"""Reading a typed line as the answer to a question, in the same way in every front end."""

from .events import Question
from .requests import Answer

_WORDS = {"yes": "y", "no": "n", "always": "a", "session": "s", "deny": "d"}


def typed_answer(question: Question, line: str) -> Answer | None:
    """None if the line is no answer.

    Only a refusal may have more words, so a stray sentence allows nothing.
    """
    first, _, rest = line.strip().partition(" ")
    key = _WORDS.get(first.lower(), first.lower()) or question.default
    if question.kind == "approval" and key in ("d", "n"):
        return Answer(question.id, "d", rest.strip())
    is_offered = any(option.key == key for option in question.options)
    return Answer(question.id, key) if is_offered and not rest else None
