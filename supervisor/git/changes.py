"""What has changed in a repository, as a list and as a patch."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ...protocol.text import listed, one_line, valid_text
from ..errors import UsageError, UserError
from .client import MAX_OUTPUT_BYTES, Git, find_repository

# A repository can name programs that make diffs, and a user's settings can change their form.
DIFF = (
    "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty", "--submodule=short",
    "--relative",
)  # fmt: skip
_MAX_NEW_FILE_BYTES = 256 * 2**10
_MAX_NEW_FILES_READ = 2000


class FileChange(msgspec.Struct, frozen=True):
    path: str
    added: int
    removed: int
    old_path: str | None = None
    is_untracked: bool = False

    @property
    def paths(self) -> list[str]:
        return [self.path, *filter(None, [self.old_path])]


class Changes(msgspec.Struct, frozen=True):
    git: Git
    span: tuple[str, ...]  # What `git diff` is to compare.
    files: list[FileChange]

    async def patch(self, *pathspecs: str) -> str:
        return await _read(self.git, *DIFF, "--find-renames", *self.span, "--", *pathspecs)

    async def hunks(self, file: FileChange) -> str:
        if file.is_untracked:
            return new_file_hunks(self.git.folder / file.path)
        patch = await self.patch(*(f":(literal){path}" for path in file.paths))
        return valid_text("".join(patch.partition("\n@@")[1:]).lstrip("\n").replace("\r\n", "\n"))


def in_repository(git: Git, *, at_top: bool = False) -> Git:
    if (repository := find_repository(git.folder)) is None:
        raise UsageError(valid_text(f"{git.folder} is not in a git repository. `git init` makes one."))
    return msgspec.structs.replace(git, folder=repository.top) if at_top else git


async def uncommitted(git: Git, base: str | None = None) -> Changes:
    """With a base, the commits since the branch left it too."""
    span = (await fork_point(git, base) if base else await head_or_nothing(git),)
    untracked = await untracked_names(git)
    new = [
        FileChange(path, _lines_in(git.folder / path) if n < _MAX_NEW_FILES_READ else 0, 0, is_untracked=True)
        for n, path in enumerate(untracked)
    ]
    return Changes(git, span, (await between(git, *span)).files + new)


async def untracked_names(git: Git, *pathspecs: str) -> list[str]:
    return await _listing(git, "ls-files", "--others", "--exclude-standard", "-z", "--", *pathspecs)


async def between(git: Git, *span: str) -> Changes:
    fields = iter(await _listing(git, *DIFF, "--find-renames", "--numstat", "-z", *span, "--"))
    files: dict[str, FileChange] = {}
    for field in fields:
        added, removed, path = field.split("\t", 2)
        old_path, path = (None, path) if path else (next(fields, ""), next(fields, ""))
        files[path] = FileChange(path, int(added.strip("-") or 0), int(removed.strip("-") or 0), old_path)
    return Changes(git, span, list(files.values()))


async def fork_point(git: Git, base: str) -> str:
    if not (commit := await git.read("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")):
        raise UsageError(f"{base} is no branch, tag or commit here. It may have to be fetched first.")
    # While the base is being merged in, its changes are in the files but are no work of this side.
    merging = await git.read("rev-parse", "--verify", "--quiet", "MERGE_HEAD") or ""
    if not (point := await git.read("merge-base", commit.strip(), "HEAD", *merging.split())):
        raise UsageError(
            f"HEAD shares no history with {base}. In a shallow clone, run `git fetch --unshallow`."
        )
    return point.strip()


def named(files: Sequence[FileChange], limit: int) -> str:
    return valid_text(listed([one_line(file.path) for file in files], limit))


async def head_or_nothing(git: Git) -> str:
    """Before the first commit, the empty tree."""
    head = await git.read("rev-parse", "--verify", "HEAD")
    return (head or await _read(git, "hash-object", "-t", "tree", os.devnull)).strip()


async def _read(git: Git, *arguments: str) -> str:
    if (output := await git.read(*arguments)) is None:
        raise UserError(f"`git {arguments[0]}` failed here. Run `git status` to see why.")
    return output


async def _listing(git: Git, *arguments: str) -> list[str]:
    if len(os.fsencode(output := await _read(git, *arguments))) >= MAX_OUTPUT_BYTES:
        raise UserError("Too many files have changed to list them. Add generated ones to .gitignore.")
    return output.split("\0")[:-1]


def _lines_in(path: Path) -> int:
    return new_file_hunks(path).count("\n+")


def new_file_hunks(path: Path, cut_at: int | None = None) -> str:
    """Without a place to cut at, a large file is only described."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            return "\\ Not a regular file\n"
        if cut_at is None and status.st_size > _MAX_NEW_FILE_BYTES:
            return f"\\ Not shown: {status.st_size:,} bytes\n"
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW)) as file:
            data = file.read(cut_at)
    except OSError as error:
        return f"\\ {error.strerror}\n"
    if not data or b"\0" in data:
        return "\\ A binary file\n" if data else "\\ An empty file\n"
    lines = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
    return f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
