"""Parsing a journal. Reading takes no lock and changes nothing."""

import codecs
from pathlib import Path
from typing import TypeVar

import msgspec

from ..errors import UsageError
from .entries import FORMAT_VERSION, Entry, Header, ModeChosen, ModelChosen, Spent

JOURNAL_NAME = "journal.jsonl"

T = TypeVar("T")

_entry_decoder = msgspec.json.Decoder(Entry)
_header_decoder = msgspec.json.Decoder(Header)
_json_decoder = msgspec.json.Decoder()


class NewerFormatError(UsageError):
    def __init__(self, session_id: str, cwd: str = "") -> None:
        super().__init__(f"Session {session_id} was saved by a newer bosun. Update bosun to open it.")
        self.cwd = cwd


class SavedSession(msgspec.Struct, frozen=True):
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


def read_saved(folder: Path) -> SavedSession:
    return parse_journal((folder / JOURNAL_NAME).read_bytes(), folder.name)


def require_known_format(folder: Path) -> None:
    """Raises `NewerFormatError`, as a rule after reading one line."""
    with (folder / JOURNAL_NAME).open("rb") as file:
        if not _header_in(file.readline(), folder.name):
            read_saved(folder)


def parse_journal(content: bytes, session_id: str) -> SavedSession:
    *lines, torn = content.split(b"\n")
    header = _header_in(lines[0] if lines else torn, session_id)
    entries: list[Entry] = []
    damaged = [] if header else [1]
    for number, line in enumerate(lines[1:], start=2):
        if entry := _decoded(line, _entry_decoder):
            entries.append(entry)
        else:
            damaged.append(number)
    is_only_begun = not lines and torn[:1] in (b"", b"{")
    if not (header or entries or is_only_begun):  # Nothing in it is in this format.
        raise NewerFormatError(session_id)
    header = header or Header(FORMAT_VERSION, session_id, cwd="", at=0)
    return SavedSession(
        msgspec.structs.replace(header, id=session_id), entries, damaged, len(content) - len(torn)
    )


def _header_in(line: bytes, session_id: str) -> Header | None:
    """None if it is damaged or missing. A newer format may have any header, so other JSON counts as one."""
    line = line.removeprefix(codecs.BOM_UTF8)
    match _decoded(line, _json_decoder):
        case {"version": int(version)} if version <= FORMAT_VERSION:
            return _decoded(line, _header_decoder)
        case fields if fields is None or _decoded(line, _entry_decoder):
            return None
        case {"cwd": str(cwd)}:
            raise NewerFormatError(session_id, cwd)
        case _:
            raise NewerFormatError(session_id)


def _decoded(line: bytes, decoder: "msgspec.json.Decoder[T]") -> T | None:
    try:
        return decoder.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
