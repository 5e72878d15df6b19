"""Reading patches: unified diffs, and OpenAI's "*** Begin Patch" envelope.

Models miscount, so a hunk ends where something else begins and not where its header says. Sloppiness
with one meaning is accepted; a line that could only be guessed at, or dropped, is an error. So is a patch
that looks cut off, and for that the counts of its last hunk do matter.
"""

import re

import msgspec

from ...protocol.jobs import Hunk

_RANGES = re.compile(r"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))?")
_ENVELOPE_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File:(.*)")
_ENVELOPE_STARTS = ("*** Begin Patch", "*** Add File:", "*** Update File:", "*** Delete File:")
_END_OF_FILE = "*** End of File"
_QUOTED_NAME = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_ESCAPED = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_GIT_HEADER = re.compile(
    r"(index|(?:old|new|new file|deleted file) mode"
    r"|(?:rename|copy) (?:from|to)|(?:dis)?similarity index) (.*)"
)
_NO_FILE = "/dev/null"
_FILE_MODE = re.compile(r"(?:100|0)?([0-7]{3})")
_EMPTY_BLOBS = ("e69d", "473a")  # How git's hash of an empty file starts, in SHA-1 and SHA-256.
_USUAL_CONTEXT_LINES = 3


class PatchError(Exception):
    """The text is no usable patch. The message goes to the model, so it says how to mend it."""


class CutOffError(PatchError):
    def __init__(self, sign: str, advice: str = "") -> None:
        super().__init__(
            f"The patch looks cut off: {sign}. No file was changed. "
            f"Send it again whole, or as several smaller patches. {advice}".rstrip()
        )


class FilePatch(msgspec.Struct, frozen=True):
    old_path: str | None  # None for a new file.
    new_path: str | None  # None for a deletion.
    hunks: tuple[Hunk, ...]
    content: str = ""  # Of a new file.
    mode: int | None = None  # The permission bits that the patch sets.


def parse_patch(text: str) -> list[FilePatch]:
    reader = _Reader(text)
    is_envelope = any(line.startswith(_ENVELOPE_STARTS) for line in reader.lines)
    patches = _read_envelope(reader) if is_envelope else _read_unified(reader)
    if not patches:
        raise PatchError(
            "The patch names no file. Start each file with '--- a/path' and '+++ b/path' lines, "
            "or with '*** Update File: path' after '*** Begin Patch'."
        )
    return patches


class _Reader:
    def __init__(self, text: str) -> None:
        self.lines = [line.removesuffix("\r") for line in text.rstrip("\r\n").split("\n")]
        last = max((index for index, line in enumerate(self.lines) if line.strip()), default=0)
        self.is_fenced = self.lines[last].startswith("```")
        if self.is_fenced:  # The opening fence is skipped like any other preamble.
            del self.lines[last:]
        self.final_line_ends = text.count("\n", len(text.rstrip("\r\n")))
        self.position = 0

    @property
    def done(self) -> bool:
        return self.position >= len(self.lines)

    @property
    def may_be_cut_here(self) -> bool:
        """A closing fence shows that the end was reached."""
        return self.done and not self.is_fenced

    def peek(self, ahead: int = 0) -> str:
        index = self.position + ahead
        return self.lines[index] if index < len(self.lines) else ""

    def take(self) -> str:
        self.position += 1
        return self.peek(-1)

    def unexpected(self, advice: str) -> PatchError:
        return PatchError(f"Line {self.position + 1} of the patch is {self.peek()[:80]!r}. {advice}")


# Hunks, which both formats write alike


def _read_hunks(reader: _Reader, *, unified: bool) -> tuple[Hunk, ...]:
    hunks: list[Hunk] = []
    while not _at_next_file(reader, unified):
        headers: list[str] = []
        while reader.peek().startswith("@@"):
            headers.append(reader.take())
        ranges = _RANGES.match(headers[-1]) if headers else None
        body = _read_body(reader, ranges, unified)
        if unified and headers and reader.may_be_cut_here:
            _require_whole(body, ranges, reader.final_line_ends)
        if any(line[0] in " -+" for line in body):
            hunks.append(_hunk(headers, ranges, body))
    return tuple(hunks)


def _at_next_file(reader: _Reader, unified: bool, *, hunk_lacks_a_pair: bool = False) -> bool:
    line = reader.peek()
    if reader.done:
        return True
    if not unified:
        return line.startswith("*** ") and line.rstrip() != _END_OF_FILE
    return line.startswith(("diff ", "Index: ", "Binary files ")) or _at_names(reader, hunk_lacks_a_pair)


def _read_body(reader: _Reader, ranges: re.Match[str] | None, unified: bool) -> list[str]:
    old_left, new_left = (int(ranges[2] or 1), int(ranges[3] or 1)) if ranges else (0, 0)
    body: list[str] = []
    while not reader.peek().startswith("@@"):
        if _at_next_file(reader, unified, hunk_lacks_a_pair=old_left == new_left == 1):
            break
        line = reader.peek()
        if line[:1] not in " -+\\" and line.rstrip() != _END_OF_FILE:
            raise reader.unexpected("Start each line of a hunk with ' ' (unchanged), '-' or '+'.")
        if line.startswith("\\") and not line.startswith("\\ "):
            raise reader.unexpected("If it is unchanged, put a space before it; if it is new, a '+'.")
        old_left -= line[:1] in " -"
        new_left -= line[:1] in " +"
        body.append(reader.take())
    # An empty line is context that lost its space or, at the end, only a gap before what follows.
    while body and not body[-1]:
        body.pop()
    return [line or " " for line in body]


def _require_whole(body: list[str], ranges: re.Match[str] | None, final_line_ends: int) -> None:
    """Refuse a last hunk that has fewer lines than its header counts, unless that looks like a miscount."""
    if not body:
        raise CutOffError("its last hunk has no lines")
    if not ranges:
        return
    marks = "".join(line[0] for line in body)
    old, new = (marks.count(" ") + marks.count(mark) for mark in "-+")
    old_missing, new_missing = int(ranges[2] or 1) - old, int(ranges[3] or 1) - new
    if min(old_missing, new_missing) < 0 or "+\\" in marks or " \\" in marks:
        return  # A cut adds no lines, and nothing can follow the end of the file.
    if old_missing == new_missing:
        leading, trailing = len(marks) - len(marks.lstrip(" ")), len(marks) - len(marks.rstrip(" "))
        is_closed = final_line_ends > 0 and trailing >= (leading or _USUAL_CONTEXT_LINES)
        if is_closed or old_missing <= max(final_line_ends - 1, 0):  # Empty lines at the end are context.
            return
    raise CutOffError(
        f"its last hunk has {old} old and {new} new lines, fewer than '{ranges[0]} @@' counts",
        "If the hunk is complete, correct the counts.",
    )


def _hunk(headers: list[str], ranges: re.Match[str] | None, body: list[str]) -> Hunk:
    marks = "".join(line[0] for line in body)
    old_unended, new_unended = "-\\" in marks, "+\\" in marks
    anchors = (header.strip("@ \t") if header.endswith("@@") else header[2:].strip() for header in headers)
    return Hunk(
        lines=tuple(line for line in body if line[0] in " -+"),
        # An empty range is numbered by the line before it.
        near_line=max(1, int(ranges[1]) + (ranges[2] == "0")) if ranges else None,
        # git's own heading after the ranges is a guess, and often a shortened one.
        after=() if ranges else tuple(anchor for anchor in anchors if re.search(r"[^\W\d]", anchor)),
        at_end="\\" in marks or "*" in marks,
        final_newline=None if old_unended == new_unended else old_unended,
    )


def _file_patch(
    old: str | None, new: str | None, hunks: tuple[Hunk, ...], mode: int | None = None
) -> FilePatch:
    if not (old or new) or "" in (old, new):
        raise PatchError("A file in the patch has no name. Give its path in the header.")
    if new is None:
        return FilePatch(old, None, hunks)
    lines = [line for hunk in hunks for line in hunk.lines]
    if old is not None:
        if old == new and mode is None and all(line[0] == " " for line in lines):
            raise PatchError(f"The patch changes nothing in {old}. Mark lines with '-' and '+'.")
        return FilePatch(old, new, hunks, mode=mode)
    if any(line[0] != "+" and line != " " for line in lines):
        raise PatchError(f"{new} is a new file, so start every one of its lines with '+'.")
    content = "".join(f"{line[1:]}\n" for line in lines)
    unended = bool(hunks) and hunks[-1].final_newline is False
    return FilePatch(None, new, (), content.removesuffix("\n") if unended else content, mode)


# The envelope


def _read_envelope(reader: _Reader) -> list[FilePatch]:
    while not reader.peek().startswith(_ENVELOPE_STARTS):
        reader.take()
    patches: list[FilePatch] = []
    inside = False
    while not reader.done:
        line = reader.peek().rstrip()
        if header := _ENVELOPE_FILE.match(line):
            reader.take()
            inside = True
            patches.append(_read_envelope_file(reader, header[1], header[2].strip()))
        elif line.startswith("*** Begin Patch") and inside and patches:
            break
        elif line.startswith(("*** Begin Patch", "*** End Patch")):
            inside = reader.take().startswith("*** Begin")
        elif line and (inside or line.startswith(("@@", "+", "-"))):
            raise reader.unexpected("Expected '*** Add File:', '*** Update File:' or '*** Delete File:'.")
        else:
            reader.take()
    if inside:
        raise CutOffError("it does not end with '*** End Patch'")
    return patches


def _read_envelope_file(reader: _Reader, action: str, path: str) -> FilePatch:
    destination = path
    if action == "Update" and reader.peek().startswith("*** Move to:"):
        destination = reader.take().removeprefix("*** Move to:").strip()
    hunks = _read_hunks(reader, unified=False)
    return _file_patch(None if action == "Add" else path, None if action == "Delete" else destination, hunks)


# Unified diffs


def _read_unified(reader: _Reader) -> list[FilePatch]:
    patches: list[FilePatch] = []
    while not reader.done:
        line = reader.peek()
        if line.startswith("diff --git "):
            patches.append(_read_git_file(reader))
        elif line.startswith("--- ") and reader.peek(1).startswith("+++ "):
            patches.append(_read_named_file(reader))
        elif line.startswith("Binary files "):
            raise _binary(reader)
        elif line.startswith("@@") or (patches and line.startswith(("+", "-"))):
            raise reader.unexpected("Name its file first, with '--- a/path' and '+++ b/path' lines.")
        else:
            reader.take()
            if patches and reader.may_be_cut_here and line.startswith(("diff ", "Index: ", "===")):
                raise CutOffError("it ends in a file's header")
    return patches


def _at_names(reader: _Reader, hunk_lacks_a_pair: bool) -> bool:
    """Whether a file's header is next, and not the removal of "-- x" with the addition of "++ y"."""
    if not (reader.peek().startswith("--- ") and reader.peek(1).startswith("+++ ")):
        return False
    old, new = _name(reader.peek()[4:]), _name(reader.peek(1)[4:])
    if _has_git_prefixes(old, new) or _NO_FILE in (old, new):
        return True
    return reader.peek(2).startswith("@@") and (old == new or not hunk_lacks_a_pair)


def _read_named_file(reader: _Reader, mode: int | None = None) -> FilePatch:
    old, new = _paths(_name(reader.take()[4:]), _name(reader.take()[4:]))
    if new and reader.may_be_cut_here:
        raise CutOffError(f"no hunk follows the header of {new}")
    return _file_patch(old, new, _read_hunks(reader, unified=True), mode)


def _read_git_file(reader: _Reader) -> FilePatch:
    names = reader.take().removeprefix("diff --git ").rstrip()
    facts: dict[str, str] = {}
    while header := _GIT_HEADER.match(reader.peek()):
        facts[header[1]] = header[2]
        reader.take()
    if reader.peek().startswith(("Binary files ", "GIT binary patch")):
        raise _binary(reader)
    if "copy from" in facts:
        raise PatchError(f"A patch cannot copy a file ({names}). Run cp, then patch the copy.")
    if any(value.split()[-1:] in (["120000"], ["160000"]) for value in facts.values()):
        raise PatchError(f"A patch cannot change a link or a submodule ({names}). Use a command.")
    mode = _mode(facts.get("new mode") or facts.get("new file mode"))
    if reader.peek().startswith("--- ") and reader.peek(1).startswith("+++ "):
        return _read_named_file(reader, mode)
    hunks = _read_hunks(reader, unified=True)
    if not hunks and _announces_hunks(facts):
        raise CutOffError(f"no hunk follows the header of {names}")
    if "rename from" in facts and "rename to" in facts:
        return _file_patch(_name(facts["rename from"]), _name(facts["rename to"]), hunks, mode)
    middle = len(names) // 2  # Names may hold spaces, but without a rename the two are equally long.
    old, new = _paths(_name(names[:middle]), _name(names[middle + 1 :]))
    if old != new:
        raise PatchError(f"Cannot tell the files in {names!r}. Add '--- a/path' and '+++ b/path' lines.")
    return _file_patch(
        None if "new file mode" in facts else old, None if "deleted file mode" in facts else new, hunks, mode
    )


def _mode(field: str | None) -> int | None:
    if field is None:
        return None
    if not (match := _FILE_MODE.fullmatch(field.strip())):
        raise PatchError(f"{field!r} is not a file's mode. Write 100644, or 100755 for an executable.")
    return int(match[1], 8)


def _announces_hunks(facts: dict[str, str]) -> bool:
    """Whether git's header says that the file gets new content."""
    if "deleted file mode" in facts:
        return False
    if "index" in facts:
        return not ("new file mode" in facts and facts["index"].partition("..")[2].startswith(_EMPTY_BLOBS))
    return facts.get("similarity index", "100%").strip() != "100%"


def _binary(reader: _Reader) -> PatchError:
    return reader.unexpected("A patch cannot change a binary file. Leave it out, and use a command.")


def _name(field: str) -> str:
    """A header's file name, without git's quoting or diff's timestamp."""
    if not (quoted := _QUOTED_NAME.match(field)):
        return field.partition("\t")[0].strip()
    return _ESCAPE.sub(_unescape, quoted[1].encode(errors="replace")).decode(errors="surrogateescape")


def _unescape(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    return bytes([int(code, 8)]) if len(code) == 3 else _ESCAPED.get(code, code)


def _has_git_prefixes(old: str, new: str) -> bool:
    return (old.startswith("a/") or old == _NO_FILE) and (new.startswith("b/") or new == _NO_FILE)


def _paths(old: str, new: str) -> tuple[str | None, str | None]:
    if _has_git_prefixes(old, new):
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    return None if old == _NO_FILE else old, None if new == _NO_FILE else new
