"""A work tree's present files as a git tree. Its index is only read."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from ...protocol.checkpoints import MAX_SAVED_FILE_BYTES
from ..credentials import Credentials
from .plumbing import Plumbing

# The subject by which the commit that a helper started from is known again.
START = "Uncommitted files that a bosun helper started from"


class Snapshot(msgspec.Struct, frozen=True):
    tree: str
    loose: list[str]  # Untracked paths that were left out.


async def take_snapshot(git: Plumbing, is_loose: Callable[[str], bool]) -> Snapshot:
    # Not `git add`, which fails on a nested repository without a commit, and on leaving out what is ignored.
    listed = await git.names(
        "ls-files", "-z", "-t", "--modified", "--deleted", "--others", "--exclude-standard"
    )
    loose = {line[2:] for line in listed if line.startswith("?") and is_loose(line[2:])}
    changed = dict.fromkeys(line[2:] for line in sorted(listed, key=_is_untracked) if line[2:] not in loose)
    with tempfile.TemporaryDirectory(prefix="bosun-") as folder:
        index = Path(folder, "index")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(git.repository.git_dir / "index", index)  # Git judges its entries by its time.
        if changed:
            paths = b"\0".join(map(os.fsencode, changed))
            await git.run(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths, index=index
            )
        return Snapshot(await git.text("write-tree", index=index), sorted(loose))


async def snapshot_of_users_tree(git: Plumbing, credentials: Credentials) -> Snapshot:
    """What the user has not added and git should not hold stays out: keys, huge files, other repositories."""
    credentials.look()

    def is_loose(name: str) -> bool:
        path = git.repository.top / name
        with contextlib.suppress(OSError):
            return (
                name.endswith("/")
                or credentials.is_sensitive(path)
                or path.lstat().st_size > MAX_SAVED_FILE_BYTES
            )
        return True

    return await take_snapshot(git, is_loose)


def _is_untracked(line: str) -> bool:
    """These come last, as one may stand where a tracked file or folder was."""
    return line.startswith("?")
