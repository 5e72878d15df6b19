"""Splitting a diff into parts that each fit a request. Nothing is left out."""

import re
from collections.abc import Iterable, Iterator

_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_HEADING_BYTES = 300


def split_patches(patches: Iterable[str], max_bytes: int) -> list[str]:
    """A file's patch stays together unless it is too large for a part of its own."""
    parts, room = [""], max_bytes
    for piece in (piece for patch in patches for piece in _pieces(patch, max_bytes)):
        if (size := len(piece.encode())) > room and parts[-1]:
            parts.append("")
            room = max_bytes
        parts[-1] += piece
        room -= size
    return parts


def _pieces(patch: str, max_bytes: int) -> Iterator[str]:
    if len(patch.encode()) <= max_bytes:
        yield patch
        return
    name = (
        found[1] if (found := re.search(r"(?m)^(?:\+\+\+ b/|--- (?!/dev/null))(.{1,200})", patch)) else "It"
    )
    lines, size, number = list[str](), 0, 1
    capacity = max(max_bytes - _HEADING_BYTES, 4)
    for line in patch.splitlines(keepends=True):
        for chunk in _chunks(line, capacity):
            if size + len(chunk.encode()) > capacity:
                yield "".join(lines)
                lines, size = [f"[{name} goes on, at line {number} of the new file.]\n"], 0
            lines.append(chunk)
            size += len(chunk.encode())
        number = int(hunk[1]) if (hunk := _HUNK.match(line)) else number + line.startswith((" ", "+"))
    yield "".join(lines)


def _chunks(line: str, max_bytes: int) -> list[str]:
    step = max_bytes if len(line.encode()) <= max_bytes or line.isascii() else max_bytes // 4
    return [line[start : start + step] for start in range(0, len(line), step)]
