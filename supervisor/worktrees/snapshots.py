"""A work tree's present files as a git tree. Its index is only read."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from ..git.plumbing import Plumbing
from ..workspace.credentials import Credentials

# The subject by which the commit that a subagent started from is known again.
START = "Uncommitted files that a bosun helper started from"
FROM = "bosun: started from "  # In a branch's log, before the name of that commit.
GITLINK = "160000"  # The mode of an entry that only names another repository's commit.

_CACHES = frozenset({"__pycache__", ".pytest_cache", ".ruff_cache", ".mypy_cache", "node_modules", ".venv"})
_TEST_DATA = frozenset({"fixture", "fixtures", "__fixtures__", "testdata"})
_MAX_FILE_BYTES = 64 * 2**20


class Snapshot(msgspec.Struct, frozen=True):
    tree: str
    loose: list[str]  # Untracked paths that were left out.


async def take_snapshot(git: Plumbing, is_loose: Callable[[str], bool]) -> Snapshot:
    # Not `git add`, which fails on a nested repository without a commit, and on leaving out what is ignored.
    kinds = ("--cached", "--modified", "--deleted", "--others", "--exclude-standard")
    tagged = [(line[0], line[2:]) for line in await git.names("ls-files", "-z", "-v", *kinds)]
    untracked = {name: is_loose(name) for tag, name in tagged if tag == "?"}
    # Git has been told not to look at these, but they are the user's present files too.
    unwatched = [name for tag, name in tagged if tag in "hsS" and os.path.lexists(git.repository.top / name)]
    changed = [*(name for tag, name in tagged if tag in "CRM"), *unwatched]
    changed += (name for name, loose in untracked.items() if not loose)  # One may stand where another was.
    with tempfile.TemporaryDirectory(prefix="bosun-", dir=git.scratch) as folder:
        index = Path(folder, "index")
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(git.repository.git_dir / "index", index)  # Git judges its entries by its time.
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            await git.feed(unwatched, "update-index", flag, index=index)
        await git.feed(dict.fromkeys(changed), "update-index", "--add", "--remove", "--replace", index=index)
        tree = await git.text("write-tree", index=index)
    return Snapshot(tree, [name for name, loose in untracked.items() if loose])


async def snapshot_of_users_tree(
    git: Plumbing, credentials: Credentials, leaves_out: Callable[[str], bool] = lambda _: False
) -> Snapshot:
    """What the user has not added and git should not hold stays out: keys, huge files, other repositories."""
    credentials.scan()

    def is_loose(name: str) -> bool:
        path = git.repository.top / name
        with contextlib.suppress(OSError):
            return (
                name.endswith("/") or credentials.is_sensitive(path) or path.lstat().st_size > _MAX_FILE_BYTES
            )
        return True

    return await take_snapshot(git, lambda name: leaves_out(name) or is_loose(name))


def is_cache(name: str) -> bool:
    """Running the project makes these, ignored or not, and they are nobody's work."""
    parts = name.split("/")
    # Among a test's data, `node_modules` is written by hand. A package may have such data of its own.
    if not _TEST_DATA.isdisjoint(name.partition("node_modules/")[0].split("/")):
        parts = [part for part in parts if part != "node_modules"]
    return not _CACHES.isdisjoint(parts)


async def outside_git(git: Plumbing) -> tuple[list[str], list[str]]:
    """The untracked files, and the ignored ones. A folder stands for its files only if a rule names it."""
    # In a submodule, git would go by that repository's configuration, and run its filters.
    options = ("--no-renames", "-uall", "--ignored=matching", "--ignore-submodules=all")
    lines = await git.names("status", "--porcelain", "-z", *options)
    return [one[3:] for one in lines if one[:2] == "??"], [one[3:] for one in lines if one[:2] == "!!"]


async def submodules(git: Plumbing) -> list[str]:
    staged = await git.names("ls-files", "-z", "--stage")
    return [line.partition("\t")[2] for line in staged if line.startswith(GITLINK)]
