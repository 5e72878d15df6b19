"""Changing a checkout's files and index from one tree to another: all of them, or none.

Git's own checkout overwrites ignored files, and a kill or a full disk leaves it with files cut short. Here
all is prepared in the git directory first, under git's lock on the index. After a kill that lock keeps anyone
from committing half of the change, and `recover` takes the half back.
"""

import contextlib
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable
from pathlib import Path

import msgspec
import trio

from ...protocol.jobs import Install
from ...protocol.system.atomic import replace_file
from ...protocol.text import listed, one_line, valid_text
from ..errors import ToolError, UserError
from ..git.interruption import uninterrupted
from ..git.plumbing import Plumbing
from .merging import Merge, differing, set_entries
from .snapshots import GITLINK, take_snapshot

Installer = Callable[[Install], Awaitable[object]]

_STAGE = "bosun-checkout"  # In the git directory. The lock is a link to it, by which it is known as ours.
_LOCK_WAIT_S = 3


class _Intent(msgspec.Struct, frozen=True):
    """Stored from before the first file changes until the change is whole."""

    head: str
    tree: str
    names: list[bytes]


async def stage_files(git: Plumbing, old: str, new: str, names: Collection[str], stage: Path) -> Install:
    """Check these files out as each tree has them. Gives the job that puts the new in place of the old."""
    await require_plain_files(git, names)
    stage.mkdir(parents=True, exist_ok=True)
    for side, tree in (("old", old), ("new", new)):
        await git.run("read-tree", tree, index=(index := stage / f"{side}.index"))
        files = (name for name, row in (await _rows(git, tree, names)).items() if not row.startswith(GITLINK))
        await git.feed(files, "checkout-index", f"--prefix={stage / side}/", index=index)
    top, before, after = map(os.fsencode, (git.repository.top, stage / "old", stage / "new"))
    return Install(top, before, after, tuple(map(os.fsencode, sorted(names))), workspace=top)


async def require_plain_files(git: Plumbing, names: Iterable[str]) -> None:
    """Without its filter, a file would be committed or checked out in the wrong form."""
    if not (withheld := {key[7:].rpartition(".")[0] for key in git.overrides if key.startswith("filter.")}):
        return
    given = b"".join(os.fsencode(name) + b"\0" for name in names)
    fields = os.fsdecode(await git.run("check-attr", "-z", "--stdin", "filter", stdin=given)).split("\0")
    if filtered := [name for name, used in zip(fields[::3], fields[2::3], strict=False) if used in withheld]:
        raise UserError(
            f"A filter in this repository's own configuration applies to {some(filtered)}, and bosun does "
            "not run such a program unasked. Commit and merge this with git."
        )


async def files_to_change(git: Plumbing, head: str, tree: str) -> set[str]:
    """Raises if uncommitted changes are in the way. One that already is as wanted is not."""
    names = await differing(git, head, tree)
    present = await _present(git, names)
    to_change = names & await differing(git, present, tree)
    modified = await differing(git, head, present, "--ignore-submodules")
    staged = [
        set(await git.names("diff-index", "--cached", "-z", "--name-only", one)) for one in (head, tree)
    ]
    if blocked := (to_change & modified) | names.intersection(*staged):
        raise UserError(
            f"Uncommitted changes in {_place(git)} are in the way: {some(blocked)}. Commit or move them."
        )
    return to_change


@contextlib.asynccontextmanager
async def checking_out(git: Plumbing, head: str, wanted: Merge, install: Installer) -> AsyncIterator[None]:
    """The block moves HEAD or begins a merge, which completes the change. If it fails, all is taken back."""
    git_dir = git.repository.git_dir
    async with git.exclusively():
        await _take_back(git, install)
        await _lock(git_dir / "index.lock")
        async with uninterrupted():
            try:
                if await git.find("HEAD") != head:
                    raise UserError(f"{_place(git)} has just moved to another commit. Try again.")
                await _change(git, head, wanted, install)
                yield
                (git_dir / _STAGE / "intent").unlink()
            finally:
                await _take_back(git, install)


async def recover(git: Plumbing, install: Installer) -> None:
    """Take back a change that was cut short."""
    async with git.exclusively(), uninterrupted():
        await _take_back(git, install)


def some(names: Iterable[str]) -> str:
    return valid_text(listed(sorted(map(one_line, names)), 10))


async def _change(git: Plumbing, head: str, wanted: Merge, install: Installer) -> None:
    stage, index = git.repository.git_dir / _STAGE, git.repository.git_dir / "index"
    names = await files_to_change(git, head, wanted.tree)
    job = await stage_files(git, head, wanted.tree, names, stage / "files")
    for copy in ("index", "index.before"):
        shutil.copy2(index, stage / copy)
    merged = await differing(git, head, wanted.tree) - set(wanted.conflicts)
    rows = await _rows(git, wanted.tree, merged)
    await set_entries(git, [*merged, *wanted.conflicts], [*rows.values(), *wanted.stages], stage / "index")
    intent = _Intent(head, wanted.tree, list(job.names))
    replace_file(stage / "intent", msgspec.json.encode(intent), syncs=False)
    await _install(job, install)
    for name in (name for name, row in rows.items() if row.startswith(GITLINK)):
        (git.repository.top / name).mkdir(parents=True, exist_ok=True)
    refresh = ("-q", "--unmerged", "--ignore-submodules", "--refresh")
    await git.run("update-index", *refresh, index=stage / "index")
    os.replace(stage / "index", index)


async def _take_back(git: Plumbing, install: Installer) -> None:
    """Unless HEAD has moved, which shows that the change was completed. Then release the lock."""
    git_dir = git.repository.git_dir
    stage, lock = git_dir / _STAGE, git_dir / "index.lock"
    is_ours = lock.is_symlink() and os.readlink(lock) == _STAGE  # The user may have removed it, and gone on.
    shutil.rmtree(stage / "files", ignore_errors=True)  # On a full disk, this makes the room that is needed.
    if is_ours and (stage / "intent").exists():
        intent = msgspec.json.decode((stage / "intent").read_bytes(), type=_Intent)
        if await git.find("HEAD") == intent.head:
            (git_dir / "MERGE_HEAD").unlink(missing_ok=True)
            with contextlib.suppress(FileNotFoundError):
                os.replace(stage / "index.before", git_dir / "index")
            names = set(map(os.fsdecode, intent.names))
            changed = names - await differing(git, await _present(git, names), intent.tree)
            await _install(
                await stage_files(git, intent.tree, intent.head, changed, stage / "files"), install
            )
    shutil.rmtree(stage, ignore_errors=True)
    if is_ours:
        lock.unlink()


async def _lock(lock: Path) -> None:
    """An editor's `git status` holds it for moments."""
    with trio.move_on_after(_LOCK_WAIT_S):
        while True:
            with contextlib.suppress(FileExistsError):
                return lock.symlink_to(_STAGE)
            await trio.sleep(0.05)
    raise UserError(valid_text(f"git is at work. If it is not, remove {lock}."))


async def _install(job: Install, install: Installer) -> None:
    try:
        await install(job)
    except ToolError as error:
        raise UserError(str(error)) from None


async def _present(git: Plumbing, names: Collection[str]) -> str:
    return (await take_snapshot(git, lambda name: name not in names)).tree


async def _rows(git: Plumbing, tree: str, names: Collection[str]) -> dict[str, str]:
    rows = await git.names("ls-tree", "-r", "-z", tree)
    return {name: row for row in rows if (name := row.partition("\t")[2]) in names}


def _place(git: Plumbing) -> str:
    return valid_text(str(git.repository.top))
