"""The content of a journal. Reading takes no lock and changes nothing."""

from pathlib import Path

import msgspec

from ..errors import UsageError
from .entries import FORMAT_VERSION, Entry, Header, ModeChosen, ModelChosen, Spent

JOURNAL_NAME = "journal.jsonl"

_entry_decoder = msgspec.json.Decoder(Entry)


class NewerFormatError(UsageError):
    def __init__(self, header: Header) -> None:
        super().__init__(f"Session {header.id} was saved by a newer bosun. Update bosun to open it.")
        self.header = header


class Saved(msgspec.Struct, frozen=True):
    header: Header
    entries: list[Entry]
    damaged_lines: list[int]
    size: int  # Without a torn last line.

    @property
    def is_used(self) -> bool:
        """One that is not would hide from `continue` the last session in which something was said."""
        return bool(self.damaged_lines) or any(
            not isinstance(entry, ModeChosen | ModelChosen | Spent) for entry in self.entries
        )


def read_saved(folder: Path) -> Saved:
    return parse_journal((folder / JOURNAL_NAME).read_bytes(), folder.name)


def parse_journal(content: bytes, session_id: str) -> Saved:
    size = content.rfind(b"\n") + 1
    first, *lines = content[:size].split(b"\n")
    entries: list[Entry] = []
    damaged: list[int] = []
    try:
        header = msgspec.json.decode(first.removeprefix(b"\xef\xbb\xbf"), type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError):
        header, damaged = Header(FORMAT_VERSION, session_id, cwd="", at=0), [1]
    if header.version > FORMAT_VERSION:
        raise NewerFormatError(header)
    for number, line in enumerate(lines[:-1], start=2):
        try:
            entries.append(_entry_decoder.decode(line))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            damaged.append(number)
    return Saved(msgspec.structs.replace(header, id=session_id), entries, damaged, size)
