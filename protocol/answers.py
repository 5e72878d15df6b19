"""Parsing a typed line as the answer to a question, in the same way in every front end."""

import msgspec

from .events import Option, Question
from .requests import DETACH, Answer

ENTERED = "entered"  # The key of a typed line, so that an empty one is not taken for a dismissal.
REFUSAL = "d"  # The key of an approval's "no", which a reason may follow.
USER_REFUSED = "The user refused this call"  # How the model is told of that "no".
# They bear on a question, so they work at one.
COMMANDS_AT_A_QUESTION = ("/helpers", "/subagents", "/ps", "/team", "/clear", "/diff", DETACH)
_WORDS = {"yes": "y", "no": "n", "always": "a", "session": "s", "deny": "d"}


def typed_answer(question: Question, line: str) -> Answer | None:
    """None if the line is no answer."""
    line = line.strip()
    if question.kind in ("line", "secret"):
        return Answer(question.id, ENTERED, " ".join(line.splitlines()) or question.default or "")
    if question.kind in ("approval", "confirm"):
        return _by_key(question, line)
    if option := named_option(question, line) if line else default_option(question):
        return Answer(question.id, option.key)
    if question.kind == "pick":
        return None if line else Answer(question.id)
    return Answer(question.id, text=text) if (text := line or question.default) else None


def is_command_at(question: Question, line: str) -> bool:
    """Whether the line is a command to run, even though the model would take any text for an answer."""
    takes_own_text = question.kind in ("line", "secret", "ask") and not question.call_id
    return not takes_own_text and line.partition(" ")[0] in COMMANDS_AT_A_QUESTION


def without_default(question: Question) -> Question:
    """For one that comes over a draft, where Enter alone was meant to send that and must choose nothing."""
    return (
        question if question.kind in ("line", "secret") else msgspec.structs.replace(question, default=None)
    )


def default_option(question: Question) -> Option | None:
    return next((option for option in question.options if option.key == question.default), None)


def default_hint(question: Question) -> str:
    """What Enter alone gives, in words that may be shown."""
    if question.kind == "secret":
        return "the current one" if question.default else ""
    return option.label if (option := default_option(question)) else question.default or ""


def named_option(question: Question, line: str, *, by_number: bool = True) -> Option | None:
    name = line.strip().lower()
    for number, option in enumerate(question.options, 1):
        if name in (option.label.lower(), option.key.lower()) or (by_number and name == str(number)):
            return option
    return None


def matching_options(question: Question, line: str) -> list[Option]:
    """Those that hold every word of the line: first in their label, then with their detail."""
    words = line.lower().split()
    found = [o for o in question.options if all(word in f"{o.label} {o.detail}".lower() for word in words)]
    return sorted(found, key=lambda option: not all(word in option.label.lower() for word in words))


def _by_key(question: Question, line: str) -> Answer | None:
    """Only `d` may have more words, so a sentence that was meant for the model answers nothing."""
    first, _, rest = line.partition(" ")
    key = _WORDS.get(first.lower(), first.lower()) or question.default
    if question.kind == "approval" and (key == REFUSAL or (key == "n" and not rest)):
        return Answer(question.id, REFUSAL, rest.strip())
    is_offered = any(option.key == key for option in question.options)
    return Answer(question.id, key) if is_offered and not rest else None
