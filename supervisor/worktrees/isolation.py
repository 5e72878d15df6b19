"""A subagent's worktree, which always ends as a branch, or as nothing if it is unchanged.

In bosun's home, beside the worktree NAME, are NAME.lock, which its owner holds from before it is made until
it is gone, and NAME.json, which is there exactly while it may hold work. A lock that nobody holds marks one
whose owner has died. Without the record, such a worktree is half made or half removed, and holds nothing.
"""

import contextlib
import fcntl
import os
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from pathlib import Path

import msgspec
import trio

from ...protocol.system.atomic import create_locked, replace_file
from ...protocol.text import headline, valid_text
from ..errors import UsageError, UserError, describe
from ..git.client import Git, Repository
from ..git.interruption import uninterrupted
from ..git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from ..sandbox.dependencies import ignored_in, is_filled
from ..storage.folder_identity import project_name
from ..workspace.credentials import Credentials
from ..workspace.paths import Mirror
from .branches import start_of
from .commit import present_tree, remove_worktree, save_work
from .include import copy_over, included, match_bytes
from .leftovers import keep, made_here, only_here
from .records import Records, current_branch
from .snapshots import FROM, START, outside_git, snapshot_of_users_tree, submodules
from .submodules import check_out_submodules, is_cloned, save_submodules


class _Record(msgspec.Struct, frozen=True):
    """Stored, so fields are added and never changed."""

    head: str  # Its parent's commit.
    base: str  # That, or one on top of it with the files that were not committed.
    loose: list[bytes]  # What was only copied in.
    message: str
    branch: str | None = None  # Its parent's, on which its own lands.
    set_up: list[bytes] = []  # The ignored files that `worktree_setup` made.


class Work(msgspec.Struct, frozen=True):
    branch: str
    added: int
    removed: int
    git_command: str


class WorktreeSource(msgspec.Struct, frozen=True):
    """The working tree that a worktree is made from."""

    git: Git
    credentials: Credentials
    home: Path
    include: Sequence[str]


class Isolation:
    def __init__(self, parents: Plumbing, folder: Path) -> None:
        self.mirror = Mirror(parents.repository.top, folder)
        self.work: Work | None = None
        self.mishap: str | None = None  # Set if its work could not be put on a branch.
        self.remarks: list[str] = []
        self._scratch = folder.with_name(f"{folder.name}.tmp")
        self._parents = parents = msgspec.structs.replace(parents, scratch=self._scratch)
        self._git = parents.at(folder, parents.repository.common_dir / "worktrees" / folder.name)
        self._lock_file, self._record_file = (
            folder.with_name(folder.name + end) for end in (".lock", ".json")
        )
        self._record = _Record("", "", [], "")
        self._goes_on = False  # From the branch that it has left earlier.

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """The lock is held before it gets its name, so nobody can take it for one that was left."""
        self._lock_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with create_locked(self._lock_file):
            self._scratch.mkdir()
            yield

    async def finish_if_left(self) -> None:
        with contextlib.suppress(BlockingIOError, FileNotFoundError), self._lock_file.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._scratch.mkdir(exist_ok=True)
            await self.finish()

    async def make(self, source: WorktreeSource, head: str, message: str) -> None:
        parents, folder = self._parents, str(self.mirror.copy)
        snapshot = await snapshot_of_users_tree(parents, source.credentials)
        if tip := await parents.find(f"refs/heads/{BRANCH_PREFIX}{self.mirror.copy.name}"):
            base = await start_of(parents, BRANCH_PREFIX + self.mirror.copy.name)
            is_made_up = await parents.text("log", "-1", "--format=%s", base, "--") == START
            head, self._goes_on = await parents.text("rev-parse", f"{base}^") if is_made_up else base, True
        else:
            tip = base = await self._start_at(snapshot.tree, head)
        async with parents.exclusively(), uninterrupted():
            # Locked, since to a sandboxed `git worktree prune` it would seem to be gone.
            await parents.run(
                "worktree", "add", "--quiet", "--detach", "--no-checkout", "--lock", folder, tip
            )
        await self._git.run("read-tree", "--reset", "-u", tip)
        if not self._goes_on:
            await match_bytes(self._git, self.mirror)
        await check_out_submodules(self._git, self.mirror.original)
        in_parent = await ignored_in(parents.git, self.mirror.original)
        loose = [*snapshot.loose, *await included(parents, in_parent, source.include)]
        if source.home.is_relative_to(self.mirror.original):  # As where BOSUN_HOME is in a checkout.
            loose = [name for name in loose if not (self.mirror.original / name).is_relative_to(source.home)]
        await copy_over(self.mirror, loose)
        self.mirror.forth(source.git.folder).mkdir(parents=True, exist_ok=True)
        untracked, ignored = await outside_git(self._git) if loose else ([], [])
        self._record = _Record(head, base, list(map(os.fsencode, [*untracked, *ignored])), message)
        self._record = msgspec.structs.replace(self._record, branch=await current_branch(parents))

    async def begin(self, set_up: Callable[[], Awaitable[None]] | None) -> None:
        """What changes from here on is the subagent's work. What the set-up changes is not."""
        if set_up:
            await set_up()
            base = self.base
            if not self._goes_on:
                base = await self._start_at(await self.present_tree(), self._record.head)
                await self._git.run("reset", "--quiet", base)
            ignored = list(map(os.fsencode, (await outside_git(self._git))[1]))
            loose, made = [*self._record.loose, *ignored], sorted({*ignored} - {*self._record.loose})
            self._record = msgspec.structs.replace(self._record, base=base, loose=loose, set_up=made)
        replace_file(self._record_file, msgspec.json.encode(self._record), syncs=False)

    @property
    def base(self) -> str:
        return self._record.base

    async def present_tree(self) -> str:
        return await present_tree(self._git, self._loose)

    async def hand_over(self, label: str, message: str) -> Work | None:
        """Put the work so far on a branch of its own. What follows is counted from there."""
        if (tree := await self.present_tree()) == await self._git.find(f"{self.base}^{{tree}}"):
            return None
        tip = await self._git.commit(tree, self.base, message)
        work = await self._as_branch(tip, f"{self.mirror.copy.name}-{label}")
        self._record = msgspec.structs.replace(self._record, base=tip)
        replace_file(self._record_file, msgspec.json.encode(self._record), syncs=False)
        return work

    async def earlier_branches(self) -> list[str]:
        """Those of subagents with this one's name, the newest first."""
        pattern = f"refs/heads/{BRANCH_PREFIX}{self.mirror.copy.name.rpartition('-')[0]}-{'[0-9a-f]' * 6}*"
        order = ("--sort=-committerdate", "--count=20", "--format=%(refname:short)%00")
        return "".join(await self._git.names("for-each-ref", *order, pattern)).split()

    async def keep_work(self) -> None:
        """Put it on a branch. What happens in the worktree afterwards is thrown away."""
        if self._record_file.exists() and self.mirror.copy.exists():
            self._record = msgspec.json.decode(self._record_file.read_bytes(), type=_Record)
            self.work = await self._save()
            self._record_file.unlink()

    @property
    def git(self) -> Plumbing:
        return self._git

    async def finish(self) -> None:
        try:
            await self.keep_work()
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
            shutil.rmtree(self._scratch, ignore_errors=True)
            self._lock_file.unlink()

    @property
    def _loose(self) -> set[str]:
        return set(map(os.fsdecode, self._record.loose))

    async def _start_at(self, tree: str, head: str) -> str:
        is_clean = tree == await self._parents.find(f"{head}^{{tree}}")
        return head if is_clean else await self._parents.commit(tree, head, START)

    async def _save(self) -> Work | None:
        tip = await save_work(self._git, self._record.base, self._loose, self._record.message, self._keep)
        await self._account_for_the_rest()
        return await self._as_branch(tip, self.mirror.copy.name) if tip else None

    async def _as_branch(self, tip: str, name: str) -> Work:
        git, record, branch = self._git, self._record, BRANCH_PREFIX + name
        await git.run("update-ref", "--create-reflog", "-m", FROM + record.base, f"refs/heads/{branch}", tip)
        with contextlib.suppress(OSError):  # A branch can do without one.
            Records(self.mirror.copy.parents[2], git.repository).begin(name, record.branch, record.message)
        sizes = await git.names("diff-tree", "-r", "-z", "--numstat", record.base, tip)
        added, removed = (sum(int(size.split("\t")[n].strip("-") or 0) for size in sizes) for n in (0, 1))
        # A merge would bring the uncommitted files along, and be refused where they still are.
        patching = f"git diff --binary {record.base[:12]} {branch} | git apply"
        return Work(branch, added, removed, f"git merge {branch}" if record.base == record.head else patching)

    async def _account_for_the_rest(self) -> None:
        """What no commit of this repository can hold."""
        git, top = self._git, self.mirror.copy
        self.remarks += await save_submodules(git, self.mirror.original, BRANCH_PREFIX + top.name)
        made = [name for name in await submodules(git) if is_filled(top / name) and not is_cloned(git, name)]
        set_up = set(map(os.fsdecode, self._record.set_up))
        untracked, ignored = await outside_git(git)
        made += (name for name in await made_here(git, self.mirror.original, ignored) if name not in set_up)
        copied_in = self._loose.intersection(untracked) - {*made}
        made += await trio.to_thread.run_sync(only_here, sorted(copied_in), self.mirror)
        if made:
            await self._keep(made)

    async def _keep(self, names: list[str]) -> None:
        self.remarks.append(await keep(self.mirror, names))


def subagents_folder(home: Path, repository: Repository) -> Path:
    return home / "worktrees" / project_name(repository.common_dir)


@contextlib.asynccontextmanager
async def isolated(
    source: WorktreeSource, name: str, task: str, earlier: str | None = None
) -> AsyncIterator[Isolation]:
    """`earlier` names a worktree that has ended. It is made again, with the work on its branch."""
    parents = await plumbing_for(source.git)
    if Path.home().resolve().is_relative_to(parents.repository.top):
        raise UsageError(
            "This repository holds your whole home folder, which is too much to copy to a worktree."
        )
    head = await parents.head()
    folder = subagents_folder(source.home, parents.repository) / (earlier or f"{name}-{os.urandom(3).hex()}")
    if os.path.lexists(folder):
        raise UsageError(
            valid_text(f"Its earlier work is still in {folder}. The next start of bosun saves it.")
        )
    isolation = Isolation(parents, folder)
    with isolation.claimed():
        try:
            await isolation.make(source, head, headline(task, 72))
            yield isolation
        finally:
            async with uninterrupted():
                await isolation.finish()


async def rescue(home: Path, git: Git, repository: Repository) -> list[str]:
    """Save the work of subagents whose bosun has died. Gives what the user should know."""
    news: list[str] = []
    for folder in (lock.with_suffix("") for lock in sorted(home.glob("worktrees/*/*.lock"))):
        is_known = (repository.common_dir / "worktrees" / folder.name).is_dir()  # The project may have moved.
        if is_known or folder.parent == subagents_folder(home, repository):
            isolation = Isolation(await plumbing_for(git), folder)
            async with uninterrupted():
                await isolation.finish_if_left()
            words = list(filter(None, [isolation.mishap, *isolation.remarks]))
            if work := isolation.work:
                words.append(f"Take its work (in a session: /apply {work.branch}) with: {work.git_command}")
            if words:
                news.append(" ".join(["A subagent was cut off when bosun last stopped.", *words]))
    return news
