"""Reading what has changed in a repository as one patch for each file."""

import codecs
import os
import re
import stat
from collections.abc import Iterator, Sequence

import trio

from ...protocol.diffs import BINARY, LEFT_OUT, MAX_CHANGESET_BYTES, MAX_FILE_BYTES, TOO_LARGE, FilePatch
from ..errors import UserError
from .changes import DIFF, untracked_names
from .client import MAX_OUTPUT_BYTES, Git

# The user's own settings must not change the form that is parsed here.
_SETTINGS = ("-c", "diff.suppressBlankEmpty=false", "-c", f"core.bigFileThreshold={MAX_FILE_BYTES}")
_FORM = ("--find-renames", "--unified=3", "--src-prefix=a/", "--dst-prefix=b/")
_FIELD = re.compile(rb"(?m)^(old mode|new mode|deleted file mode|new file mode|rename from|rename to) (.+)")
_SAME_MODE = re.compile(rb"(?m)^index \S+ (\d+)$")


async def patches_between(git: Git, span: Sequence[str], below: str = ".") -> list[FilePatch]:
    """Of the commits that `git diff` would compare, or of one and the files. `below` is a relative path."""
    output = await git.read(*_SETTINGS, *DIFF, *_FORM, *span, "--", f":(literal){below}")
    if output is None:
        raise UserError("`git diff` failed here. Run `git status` to see why.")
    if len(data := os.fsencode(output)) >= MAX_OUTPUT_BYTES:
        raise UserError(f"This diff is over {MAX_OUTPUT_BYTES // 2**20} MiB. Name a folder or a file.")
    return list(parse_patches(data, os.fsencode(git.folder)))


async def patches_since(git: Git, commit: str, below: str = ".") -> list[FilePatch]:
    """Up to the files as they are, untracked ones too."""
    tracked = await patches_between(git, [commit], below)
    names = await untracked_names(git, f":(literal){below}")
    paths = [os.path.join(os.fsencode(git.folder), os.fsencode(name)) for name in names]
    return tracked + (await trio.to_thread.run_sync(_new_files, paths) if paths else [])


def parse_patches(output: bytes, folder: bytes) -> Iterator[FilePatch]:
    for section in (b"\n" + output.removesuffix(b"\n")).split(b"\ndiff --git ")[1:]:
        header, has_hunks, rest = section.partition(b"\n@@ ")
        fields: dict[bytes, bytes] = dict(_FIELD.findall(header))
        names = header.partition(b"\n")[0]
        # Unless it is renamed, the line is the same name twice, so a space in it misleads no one.
        name = _unquoted(fields.get(b"rename to", b"")) or _unquoted(names[: len(names) // 2])[2:]
        old_name = _unquoted(fields.get(b"rename from", b""))
        same = found[1] if (found := _SAME_MODE.search(header)) else b"0"
        created, deleted = fields.get(b"new file mode"), fields.get(b"deleted file mode")
        path = os.path.join(folder, name)
        yield FilePatch(
            path,
            "added" if created else "deleted" if deleted else "renamed" if old_name else "modified",
            b"@@ " + rest + b"\n" if has_hunks else b"",
            old_name and os.path.join(folder, old_name),
            int(deleted or fields.get(b"old mode", same), 8),
            int(created or fields.get(b"new mode", same), 8),
            _why_not_text(path) if b"\nBinary files " in header else "",
        )


def _unquoted(name: bytes) -> bytes:
    return codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name


def _why_not_text(path: bytes) -> str:
    return TOO_LARGE if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES else BINARY


def _new_files(paths: Sequence[bytes]) -> list[FilePatch]:
    patches, room = list[FilePatch](), MAX_CHANGESET_BYTES
    for path in paths:
        try:
            patches.append(_new_file(path.removesuffix(b"/"), room))
        except OSError as error:
            patches.append(FilePatch(path, "added", note=f"cannot be read: {error.strerror}"))
        room -= len(patches[-1].hunks)
    return patches


def _new_file(path: bytes, room: int) -> FilePatch:
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return FilePatch(path, "added", _all_added(os.readlink(path)), new_mode=stat.S_IFLNK)
    if not stat.S_ISREG(status.st_mode):  # Git lists nothing else but a folder with a `.git`.
        return FilePatch(path, "added", note="a repository of its own")
    if status.st_size > min(MAX_FILE_BYTES, room):
        return FilePatch(path, "added", note=TOO_LARGE if status.st_size > MAX_FILE_BYTES else LEFT_OUT)
    flags = os.O_NOFOLLOW | os.O_NONBLOCK  # It may have been swapped since.
    with open(path, "rb", opener=lambda name, usual: os.open(name, usual | flags)) as file:
        data = file.read(MAX_FILE_BYTES)
    if b"\0" in data:
        return FilePatch(path, "added", note=BINARY)
    mode = stat.S_IFREG | (0o755 if status.st_mode & stat.S_IXUSR else 0o644)
    return FilePatch(path, "added", _all_added(data), new_mode=mode)


def _all_added(data: bytes) -> bytes:
    if not data:
        return b""
    body = data.removesuffix(b"\n")
    ending = b"\n" if body != data else b"\n\\ No newline at end of file\n"
    return b"@@ -0,0 +1,%d @@\n+" % (body.count(b"\n") + 1) + body.replace(b"\n", b"\n+") + ending
