"""A helper's worktree, which always ends as a branch, or as nothing if it is unchanged.

In bosun's home, beside the worktree NAME, are NAME.lock, which its owner holds from before it is made until
it is gone, and NAME.json, which is there exactly while it may hold work. A lock that nobody holds marks one
whose owner has died. Without the record, such a worktree is half made or half removed, and holds nothing.
"""

import contextlib
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import msgspec
import trio

from ...protocol.system.atomic import replace_file
from ...protocol.text import headline, valid_text
from ..errors import UsageError, UserError, describe
from ..git import Git, Repository
from ..processes.sandbox.folders import project_name
from ..session import Session
from ..workspace import Mirror
from .furnishing import copy_over, included, set_up
from .plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from .saving import dissolve_repositories, present_tree, remove_worktree
from .snapshots import START, snapshot_of_users_tree


class _Record(msgspec.Struct, frozen=True):
    """Stored, so fields are added and never changed."""

    head: str  # Its parent's commit.
    base: str  # That, or one on top of it with the files that were not committed.
    loose: list[bytes]  # What was only copied in.
    message: str


class Work(msgspec.Struct, frozen=True):
    branch: str
    added: int
    removed: int
    git_command: str


class Isolation:
    def __init__(self, parents: Plumbing, folder: Path) -> None:
        self.mirror = Mirror(parents.repository.top, folder)
        self.work: Work | None = None
        self.mishap: str | None = None  # Set if its work could not be put on a branch.
        self._parents = parents
        self._git = parents.at(folder, parents.repository.common_dir / "worktrees" / folder.name)
        self._lock_file, self._record_file = (
            folder.with_name(folder.name + end) for end in (".lock", ".json")
        )
        self._record = _Record("", "", [], "")

    @contextlib.contextmanager
    def owned(self) -> Iterator[None]:
        """Raises `BlockingIOError` if another process has it."""
        self._lock_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._lock_file.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield

    async def make(self, parent: Session, head: str, message: str) -> None:
        parents, folder = self._parents, str(self.mirror.copy)
        snapshot = await snapshot_of_users_tree(parents, parent.gate.credentials)
        base = await self._start_at(snapshot.tree, head)
        async with parents.exclusively():
            with trio.CancelScope(shield=True):
                # Locked, since to a sandboxed `git worktree prune` it would seem to be gone.
                await parents.run(
                    "worktree", "add", "--quiet", "--detach", "--no-checkout", "--lock", folder, base
                )
        await self._git.run("read-tree", "--reset", "-u", base)
        loose = [*snapshot.loose, *await included(parents, parent.settings.worktree_include)]
        if parent.home.is_relative_to(self.mirror.original):  # As where BOSUN_HOME is in a checkout.
            loose = [name for name in loose if not (self.mirror.original / name).is_relative_to(parent.home)]
        await copy_over(self.mirror, loose)
        self.mirror.forth(parent.workspace.root).mkdir(parents=True, exist_ok=True)
        self._record = _Record(head, base, list(map(os.fsencode, loose)), message)

    async def begin(self, session: Session) -> None:
        """What changes from here on is the helper's work. What the set-up changes is not."""
        if session.settings.worktree_setup:
            await set_up(session)
            base = await self._start_at(await self.present_tree(), self._record.head)
            await self._git.run("reset", "--quiet", base)
            self._record = msgspec.structs.replace(self._record, base=base)
        replace_file(self._record_file, msgspec.json.encode(self._record), syncs=False)

    @property
    def base(self) -> str:
        return self._record.base

    async def present_tree(self) -> str:
        return await present_tree(self._git, self._loose)

    async def finish(self) -> None:
        try:
            if self._record_file.exists() and self.mirror.copy.exists():
                self._record = msgspec.json.decode(self._record_file.read_bytes(), type=_Record)
                self.work = await self._save()
        except (UserError, OSError, msgspec.DecodeError) as error:
            reason = "Its record is damaged." if isinstance(error, msgspec.DecodeError) else describe(error)
            self.mishap = valid_text(
                f"Its work could not be put on a branch, and stays in {self.mirror.copy}. The next start of "
                f"bosun tries again. {reason}"
            )
            return
        with contextlib.suppress(OSError):  # The next start removes what is left.
            self._record_file.unlink(missing_ok=True)
            await remove_worktree(self._git)
            self._lock_file.unlink()

    @property
    def _loose(self) -> set[str]:
        return set(map(os.fsdecode, self._record.loose))

    async def _start_at(self, tree: str, head: str) -> str:
        is_clean = tree == await self._parents.find(f"{head}^{{tree}}")
        return head if is_clean else await self._parents.commit(tree, head, START)

    async def _save(self) -> Work | None:
        git, record, branch = self._git, self._record, BRANCH_PREFIX + self.mirror.copy.name
        await dissolve_repositories(git, self._loose)
        tree = await self.present_tree()
        if not (sizes := await git.names("diff-tree", "-r", "-z", "--numstat", record.base, tree)):
            return None
        # Its own commits are kept, unless it has rewritten the one that it started from.
        tip = "HEAD" if await git.holds("merge-base", "--is-ancestor", record.base, "HEAD") else record.base
        if tree != await git.find(f"{tip}^{{tree}}"):
            tip = await git.commit(tree, tip, record.message)
        await git.run("update-ref", f"refs/heads/{branch}", tip)
        added, removed = (sum(int(size.split("\t")[n].strip("-") or 0) for size in sizes) for n in (0, 1))
        # A merge would bring the uncommitted files along, and be refused where they still are.
        patching = f"git diff --binary {record.base[:12]} {branch} | git apply"
        return Work(branch, added, removed, f"git merge {branch}" if record.base == record.head else patching)


def helpers_folder(home: Path, repository: Repository) -> Path:
    return home / "worktrees" / project_name(repository.common_dir)


@contextlib.asynccontextmanager
async def isolated(parent: Session, name: str, task: str) -> AsyncIterator[Isolation]:
    parents = await plumbing_for(parent.gate.git)
    if Path.home().resolve().is_relative_to(parents.repository.top):
        raise UsageError(
            "This repository holds your whole home folder, which is too much to copy to a worktree."
        )
    head = await parents.head()
    isolation = Isolation(
        parents, helpers_folder(parent.home, parents.repository) / f"{name}-{os.urandom(3).hex()}"
    )
    with isolation.owned():
        try:
            await isolation.make(parent, head, headline(parent.redactor.text(task), 72))
            yield isolation
        finally:
            with trio.CancelScope(shield=True):
                await isolation.finish()


async def rescue(home: Path, git: Git, repository: Repository) -> list[str]:
    """Save the work of helpers whose bosun has died. Gives what the person should know."""
    news: list[str] = []
    for lock in sorted(helpers_folder(home, repository).glob("*.lock")):
        isolation = Isolation(await plumbing_for(git), lock.with_suffix(""))
        with contextlib.suppress(BlockingIOError), isolation.owned(), trio.CancelScope(shield=True):
            await isolation.finish()
        if work := isolation.work:
            news.append(
                f"A helper was cut off when bosun last stopped. Its work is on the branch {work.branch}. "
                f"Take it with /apply {work.branch}, or: {work.git_command}"
            )
        news += [f"A helper was cut off when bosun last stopped. {isolation.mishap}"] * bool(isolation.mishap)
    return news
