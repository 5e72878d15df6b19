"""Text helpers: sanitising untrusted text, escaping Markdown, and formatting counts, ages and prices."""

import re
from collections.abc import Sequence

# C0 and C1 controls can drive a terminal, and the bidirectional ones can make a command read as another.
_VISIBLE = (
    {code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\n\t"}
    | {0x7F: "\u2421"}
    | dict.fromkeys([*range(0x80, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)], "\ufffd")
)


def valid_text(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone ones, which no encoder accepts."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: str) -> str:
    """Show control characters as pictures, such as ␛ for an escape. Line feeds and tabs stay."""
    return text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str) -> str:
    return printable(text).strip("\n").replace("\n", " ⏎ ").replace("\t", " ")


def fence_for(text: str) -> str:
    """A Markdown fence that nothing in the text can close."""
    return "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))


def escape_markdown(text: str, also: str = "") -> str:
    """Escape inline markup, and the characters in `also`. An underscore inside a word is no markup."""
    return re.sub(rf"[\\`*\[\]<>&{re.escape(also)}]|\b_|_\b", r"\\\g<0>", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], limit: int, total: int | None = None) -> str:
    rest = (total or len(names)) - len(names[:limit])
    return ", ".join(names[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def short_id(session_id: str) -> str:
    """The random end of a session's id, which commands accept for the whole."""
    return session_id.rpartition("-")[2]


def age(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def headline(text: str, max_chars: int = 80) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: 4 * max_chars].split())
    return line if len(line) <= max_chars else line[: max_chars - 1] + "…"


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
