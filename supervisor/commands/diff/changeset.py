"""Turning patches into what a front end shows. Nothing here does I/O."""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ....protocol.diffs import LEFT_OUT, MAX_CHANGESET_BYTES, ChangedFile, Changeset, FilePatch
from ....protocol.text import one_line, valid_text
from ...errors import UserError
from .sources import Source

_MAX_FILES = 20_000
_SUBMODULE = 0o160000
_KINDS = {stat.S_IFLNK: "a link", _SUBMODULE: "a submodule"}


def changeset_of(subject: str, source: Source, *, can_revert: bool) -> Changeset:
    if len(source.patches) > _MAX_FILES:
        raise UserError(
            f"{len(source.patches):,} files have changed. Name a folder, or add generated ones to .gitignore."
        )
    files, room = list[ChangedFile](), MAX_CHANGESET_BYTES
    for patch in sorted(_with_moves(source.patches), key=lambda one: os.path.split(one.path)):
        file = _shown(patch, source)
        # What is no UTF-8 grows on its way to being text.
        size = len(file.hunks) if file.hunks.isascii() else len(file.hunks.encode())
        files.append(file if size <= room else replace(file, hunks="", note=LEFT_OUT))
        room -= size if size <= room else 0
    return Changeset(
        subject, valid_text(source.title), tuple(files), can_revert, valid_text(source.whereabouts)
    )


def version_of(patch: FilePatch) -> str:
    return hashlib.sha256(b"\0".join([patch.path, patch.digest.encode(), patch.hunks])).hexdigest()


def special_kind(patch: FilePatch) -> str | None:
    """What it is, if not a regular file."""
    return _KINDS.get(stat.S_IFMT(patch.new_mode)) or _KINDS.get(stat.S_IFMT(patch.old_mode))


def _shown(patch: FilePatch, source: Source) -> ChangedFile:
    is_there = source.is_on_disk and patch.status != "deleted"
    return ChangedFile(
        _name(patch.path, source.root),
        patch.status,
        patch.hunks.count(b"\n+"),
        patch.hunks.count(b"\n-"),
        patch.hunks.decode(errors="replace"),
        _name(patch.old_path, source.root),
        " · ".join(_notes(patch)),
        patch.path if is_there else b"",
        version_of(patch),
    )


def _name(path: bytes, root: Path) -> str:
    return one_line(valid_text(os.fsdecode(path).removeprefix(f"{root}/")))


def _notes(patch: FilePatch) -> Iterator[str]:
    old, new = stat.S_IMODE(patch.old_mode), stat.S_IMODE(patch.new_mode)
    if kind := special_kind(patch):
        yield kind
    elif old and new and old != new:
        yield f"mode {old:o} → {new:o}"
    elif patch.status == "added" and new & stat.S_IXUSR:
        yield "executable"
    if patch.note:
        yield patch.note
    elif not patch.hunks and patch.status in ("added", "deleted"):
        yield "empty"


def _with_moves(patches: Sequence[FilePatch]) -> list[FilePatch]:
    """Git knows of a rename only once it is staged, and checkpoints never do."""
    gone = {_content(one, b"-"): one for one in patches if one.status == "deleted" and one.hunks}
    kept = dict.fromkeys(patches)
    for new in (one for one in patches if gone and one.status == "added"):
        if old := gone.pop(_content(new, b"+"), None):
            del kept[old], kept[new]
            kept[FilePatch(new.path, "renamed", b"", old.path, old.old_mode, new.new_mode)] = None
    return list(kept)


def _content(patch: FilePatch, sign: bytes) -> bytes:
    return patch.hunks[patch.hunks.find(b"\n") :].replace(b"\n" + sign, b"\n")
