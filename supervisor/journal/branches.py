"""Branches of a journal. It is a tree: each rewind starts a branch, which runs from the start to one tip."""

from collections.abc import Sequence

import msgspec

from ...protocol.conversation import Text, User
from .entries import Entry, Rewound


class PastPrompt(msgspec.Struct, frozen=True):
    text: str
    at: float


def current_branch(entries: Sequence[Entry]) -> list[Entry]:
    """The branch that ends at the last entry."""
    pieces: list[Sequence[Entry]] = []
    end = len(entries)
    rewinds = [(index, entry) for index, entry in enumerate(entries) if isinstance(entry, Rewound)]
    for index, rewound in reversed(rewinds):
        if index < end:
            pieces.append(entries[index + 1 : end])
            end = _index_of(rewound.to, entries[:index])
    return [entry for piece in (entries[:end], *reversed(pieces)) for entry in piece]


def prompts_in(entries: Sequence[Entry]) -> list[PastPrompt]:
    said = ((entry.at, _text_of(entry)) for entry in entries if isinstance(entry, User))
    return [PastPrompt(text, at) for at, text in said if text]


def abandoned_branches(entries: Sequence[Entry]) -> list[PastPrompt]:
    """The last prompt of each branch that is no part of the current one, with the time that it was left."""
    present = {prompt.at for prompt in prompts_in(current_branch(entries))}
    tips: dict[float, PastPrompt] = {}
    for index, entry in enumerate(entries):
        if isinstance(entry, Rewound):
            for last in prompts_in(current_branch(entries[:index]))[-1:]:
                tips[last.at] = PastPrompt(last.text, entry.at)
    return sorted((tip for at, tip in tips.items() if at not in present), key=lambda tip: tip.at)


def _index_of(moment: float, entries: Sequence[Entry]) -> int:
    """Times name entries, since a damaged line would shift numbers. If that one is lost, the next serves."""
    times = {entry.at: index for index, entry in enumerate(entries) if isinstance(entry, User | Rewound)}
    later = (index for at, index in times.items() if at > moment)
    return times[moment] if moment in times else next(later, len(entries))


def _text_of(message: User) -> str:
    return "\n".join(part.text for part in message.parts if isinstance(part, Text))
