"""A session's summary for listings. It is cached beside the journal, and rebuilt when out of date."""

import contextlib
import os
from pathlib import Path

import msgspec

from ...protocol.conversation import Assistant
from ...protocol.system.atomic import replace_file
from ...protocol.text import headline
from .branches import current_branch, prompts_in
from .entries import Moved, Named
from .reader import NewerFormatError, SavedSession, read_saved

_NAME = "summary.json"


class Summary(msgspec.Struct, frozen=True):
    cwd: str
    name: str
    first_prompt: str
    messages: int
    is_used: bool
    journal_bytes: int

    @property
    def title(self) -> str:
        return self.name or self.first_prompt

    @property
    def has_conversation(self) -> bool:
        """Not if it was only named, or only ran the user's own commands."""
        return bool(self.messages or self.first_prompt)


_decoder = msgspec.json.Decoder(Summary)


def summarise(saved: SavedSession) -> Summary:
    line = current_branch(saved.entries)
    prompts = prompts_in(line)
    return Summary(
        cwd=next((e.cwd for e in reversed(saved.entries) if isinstance(e, Moved)), saved.header.cwd),
        name=next((e.name for e in reversed(saved.entries) if isinstance(e, Named)), ""),
        first_prompt=next((headline(one.text) for one in prompts or prompts_in(saved.entries)), ""),
        messages=len(prompts) + sum(isinstance(entry, Assistant) for entry in line),
        is_used=saved.is_used,
        journal_bytes=saved.size,
    )


def save_summary(folder: Path, summary: Summary) -> None:
    with contextlib.suppress(OSError):
        replace_file(folder / _NAME, msgspec.json.encode(summary), syncs=False)


def summary_of(folder: str, journal_bytes: int) -> Summary:
    cwd = ""
    with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        with open(os.path.join(folder, _NAME), "rb", buffering=0) as file:
            summary = _decoder.decode(file.read())
        if summary.journal_bytes == journal_bytes:
            return summary
        cwd = summary.cwd
    try:
        summary = summarise(read_saved(Path(folder)))
    except NewerFormatError as error:
        return Summary(error.cwd or cwd, "", "(saved by a newer bosun)", 0, True, journal_bytes)
    summary = msgspec.structs.replace(summary, cwd=summary.cwd or cwd)  # The header may be damaged.
    save_summary(Path(folder), summary)
    return summary
