"""Reverting one hunk of a diff. Unlike a model's patch, it fits exactly where it says, or not at all."""

import contextlib
import os
import re
import stat

from ...protocol.jobs import Changed, Revert
from ...protocol.system.atomic import replace_file
from ..runtime import JobError, uninterrupted
from .disk import digest, open_regular, require_regular
from .paths import Workspace, to_path

_NEW_RANGE = re.compile(rb"@@ -\S+ \+(\d+)")
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


def revert(job: Revert, workspace: Workspace) -> Changed:
    patch, path = job.patch, to_path(job.patch.path)
    name, data = workspace.show(path), None
    with contextlib.suppress(FileNotFoundError):
        require_regular(path.lstat().st_mode, name)
        with open_regular(path) as file:
            data = file.read()
    is_as_shown = (data is None) == (patch.status == "deleted") and patch.digest in ("", digest(data or b""))
    reverted = without_hunk(data or b"", patch.hunks) if is_as_shown else None
    if reverted is None or (patch.status == "added" and reverted):
        raise JobError(f"{name} has changed since this diff was made, so nothing was reverted.")
    with uninterrupted():
        if patch.status == "added":
            path.unlink()
        else:
            os.makedirs(path.parent, exist_ok=True)
            replace_file(path, reverted, new_mode=stat.S_IMODE(patch.old_mode) or 0o666)
    return Changed("")


def without_hunk(data: bytes, hunk: bytes) -> bytes | None:
    """None unless the hunk's new side is at its place."""
    header, _, body = hunk.partition(b"\n")
    rows: list[bytes] = _LINE.findall(body.replace(b"\n\\ No newline at end of file\n", b"\n\\\n"))
    marked = [
        row[:-1] if following == b"\\\n" else row
        for row, following in zip(rows, [*rows[1:], b""], strict=True)
    ]
    old, new = ([row[1:] for row in marked if row[:1] in signs] for signs in (b" -", b" +"))
    found = _NEW_RANGE.match(header)
    assert found
    start = int(found[1]) - bool(new)  # The format numbers an empty range by the line before it.
    lines: list[bytes] = _LINE.findall(data)
    present = lines[start : start + len(new)]
    if present != new:
        if [line.replace(b"\r\n", b"\n") for line in present] != new:
            return None
        old = [re.sub(rb"\r?\n", b"\r\n", line) for line in old]  # Git has converted the line ends.
    return b"".join([*lines[:start], *old, *lines[start + len(new) :]])
