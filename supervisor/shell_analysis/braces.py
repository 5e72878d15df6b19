"""Brace expansion: `{a,b}` and `{1..3}`."""

import re

from .limits import MAX_EXPANSIONS, MAX_PATH

_RANGE = re.compile(
    r"(?:([-+]?[0-9]{1,18})\.\.([-+]?[0-9]{1,18})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.[-+]?([0-9]{1,18}))?"
)


def expand_braces(word: str) -> list[str] | None:
    """None if there would be too many words, or if bash's reading of the braces is in doubt."""
    if "{" not in word or ("," not in word and ".." not in word):
        return [word]
    if len(word) > MAX_PATH:
        return None
    done: list[str] = []
    pending = [word]
    for _ in range(2 * MAX_EXPANSIONS):
        word = pending.pop()
        group = _first_group(word)
        if group is None and _has_leftovers(word):
            return None
        if group is None:
            done.append(word)
        else:
            start, end, choices = group
            pending += [word[:start] + choice + word[end + 1 :] for choice in reversed(choices)]
        if len(done) + len(pending) > MAX_EXPANSIONS:
            return None
        if not pending:
            return done
    return None


def _has_leftovers(word: str) -> bool:
    """Bash pairs the outer braces of `{a},b}`, though not those of `@{1}..@{2}`."""
    inner = word[word.find("{") : word.rfind("}") + 1] if "{" in word else ""
    return "," in inner and inner.count("}") > inner.count("{")


def _first_group(word: str) -> tuple[int, int, list[str]] | None:
    first: tuple[int, int, list[str]] | None = None
    open_groups: list[list[int]] = []  # For each, the offsets of its brace and of its commas.
    for at, character in enumerate(word):
        if character == "{":
            open_groups.append([at])
        elif character == "," and open_groups:
            open_groups[-1].append(at)
        elif character == "}" and open_groups:
            marks = open_groups.pop()
            choices = [word[start + 1 : end] for start, end in zip(marks, [*marks[1:], at], strict=True)]
            if first is None or marks[0] < first[0]:
                choices = choices if len(choices) > 1 else _sequence(choices[0])
                first = (marks[0], at, choices) if choices else first
            if first and not open_groups:
                break
    return first


def _sequence(text: str) -> list[str]:
    match = _RANGE.fullmatch(text)
    if not match:
        return []
    low, high, low_letter, high_letter, step = match.groups()
    first, last = (int(low), int(high)) if low else (ord(low_letter), ord(high_letter))
    direction = 1 if first <= last else -1
    values = range(first, last + direction, direction * (int(step or 1) or 1))[: MAX_EXPANSIONS + 1]
    if not low:
        return [chr(value) for value in values]
    is_padded = any(end.lstrip("-").startswith("0") and len(end.lstrip("-")) > 1 for end in (low, high))
    return [str(value).zfill(max(len(low), len(high)) if is_padded else 0) for value in values]
