"""Merging two trees, without touching any work tree, index or branch.

`git merge-tree --write-tree` needs git 2.38, so this runs the same kind of merge in a scratch folder.
"""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..git.plumbing import GitError, Plumbing
from .snapshots import GITLINK

# Ends each label of a conflict marker, which tells it from one that belongs in the file.
MARK = "(in conflict)"
_WHOLE_INDEX = {"core.sparseCheckout": "false", "core.splitIndex": "false", "index.sparse": "false"}


class Side(NamedTuple):
    id: str  # Of a commit or a tree.
    label: str


class Merge(NamedTuple):
    tree: str  # With conflict markers, if there are conflicts.
    stages: Sequence[str] = ()  # The index's rows for the conflicts.

    @property
    def conflicts(self) -> list[str]:
        return paths_of(self.stages)


async def merge(git: Plumbing, bases: Sequence[str], ours: Side, theirs: Side) -> Merge:
    with tempfile.TemporaryDirectory(prefix="bosun-", dir=git.scratch) as folder:
        index, top = Path(folder, "index"), Path(folder, "tree")
        top.mkdir()
        labels = {f"GITHEAD_{side.id}": f"{side.label} {MARK}" for side in (ours, theirs)}
        scratch = replace(
            git.at(top, git.repository.git_dir),
            git=replace(git.git, env={**git.git.env, **labels}),
            overrides=git.overrides | _WHOLE_INDEX,
        )
        await scratch.run("read-tree", ours.id, index=index)
        # Git writes only what it changes, and takes our side of any other conflict to be there.
        contested = await differing(git, theirs.id, ours.id, "--diff-filter=d")
        ours_changed = {name for base in bases for name in await differing(git, base, ours.id)}
        await scratch.feed(contested & ours_changed, "checkout-index", "-u", index=index)
        try:
            await scratch.run("merge-recursive", *bases, "--", ours.id, theirs.id, index=index)
        except GitError as error:
            if error.code != 1:
                raise
            return await _with_markers(scratch, index, error)
        return Merge(await scratch.text("write-tree", index=index))


async def _with_markers(git: Plumbing, index: Path, error: GitError) -> Merge:
    if not (stages := await git.names("ls-files", "-z", "--unmerged", index=index)):
        raise error
    set_aside = await git.names("ls-files", "-z", "--others", index=index)  # Where a folder took its name.
    links = [row for row in stages if row.startswith(GITLINK) and row.partition("\t")[0].endswith(" 2")]
    await set_entries(git, paths_of(stages), [row.replace(" 2\t", " 0\t", 1) for row in links], index)
    top = git.repository.top
    files = (name for name in (*paths_of(stages), *set_aside) if _is_a_file(top / name))
    await git.feed(files, "update-index", "--add", "--replace", index=index)
    return Merge(await git.text("write-tree", index=index), stages)


async def differing(git: Plumbing, one: str, other: str, *options: str) -> set[str]:
    return set(await git.names("diff-tree", "-r", "-z", "--name-only", *options, one, other))


async def set_entries(git: Plumbing, names: Iterable[str], rows: Iterable[str], index: Path) -> None:
    """Take these names out of the index, then put these rows in."""
    nothing = "0" * len(await git.text("hash-object", "--stdin"))
    lines = [*(f"0 {nothing}\t{name}" for name in names), *rows]
    given = os.fsencode("".join(f"{line}\0" for line in lines))
    await git.run("update-index", "-z", "--index-info", stdin=given, index=index)


def paths_of(rows: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(row.partition("\t")[2] for row in rows))


def _is_a_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()
