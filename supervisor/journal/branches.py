"""Branches of a journal. It is a tree: each rewind starts a branch, which runs from the start to one tip."""

from collections.abc import Sequence

import msgspec

from ...protocol.conversation import Text, User
from .entries import Entry, Rewound


class Asked(msgspec.Struct, frozen=True):
    text: str
    at: float


def line_of(entries: Sequence[Entry]) -> list[Entry]:
    """The branch that ends at the last entry."""
    pieces: list[Sequence[Entry]] = []
    end = len(entries)
    rewinds = [(index, entry) for index, entry in enumerate(entries) if isinstance(entry, Rewound)]
    for index, rewound in reversed(rewinds):
        if index < end:
            pieces.append(entries[index + 1 : end])
            end = _index_of(rewound.to, entries[:index])
    return [entry for piece in (entries[:end], *reversed(pieces)) for entry in piece]


def prompts_in(entries: Sequence[Entry]) -> list[Asked]:
    said = ((entry.at, _text_of(entry)) for entry in entries if isinstance(entry, User))
    return [Asked(text, at) for at, text in said if text]


def abandoned_lines(entries: Sequence[Entry]) -> list[Asked]:
    """The last prompt of each branch that is no part of the current one, with the time that it was left."""
    present = {prompt.at for prompt in prompts_in(line_of(entries))}
    tips: dict[float, Asked] = {}
    for index, entry in enumerate(entries):
        if isinstance(entry, Rewound):
            for last in prompts_in(line_of(entries[:index]))[-1:]:
                tips[last.at] = Asked(last.text, entry.at)
    return sorted((tip for at, tip in tips.items() if at not in present), key=lambda tip: tip.at)


def _index_of(moment: float, entries: Sequence[Entry]) -> int:
    """Times name entries, since a damaged line would shift numbers. If that one is lost, the next serves."""
    times = {entry.at: index for index, entry in enumerate(entries) if isinstance(entry, User | Rewound)}
    later = (index for at, index in times.items() if at > moment)
    return times[moment] if moment in times else next(later, len(entries))


def _text_of(message: User) -> str:
    return "\n".join(part.text for part in message.parts if isinstance(part, Text))
