"""The worktrees and helpers' branches of a repository, each with its work and how that stands."""

import contextlib
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...protocol.text import counted, headline, valid_text
from ..errors import UsageError, UserError
from ..git.changes import FileChange, between, fork_point, uncommitted
from ..git.plumbing import BRANCH_PREFIX, Plumbing
from .branches import branches, is_an_attempt, start_of
from .isolation import subagents_folder
from .named import holding, inside, is_there, worktrees_folder
from .records import CheckResult, Records, current_branch, describe
from .snapshots import is_cache

_CHECKS = {"passed": "checks pass", "failed": "checks fail", "not_run": "checks not run", None: "not checked"}


class Entry(msgspec.Struct, frozen=True):
    """Printed as JSON, so fields are added and never changed."""

    name: str
    path: str | None  # None for a branch alone.
    branch: str | None
    state: str
    task: str = ""
    base: str | None = None
    files: int = 0  # Those that it has changed, committed or not.
    added: int = 0
    removed: int = 0
    ahead: int = 0  # Commits that its base lacks.
    behind: int = 0
    check: CheckResult | None = None

    @property
    def has_work(self) -> bool:
        return bool(self.files or self.ahead)

    @property
    def facts(self) -> tuple[str, str, str]:
        if not self.base:
            return "", "", ""
        distance = f"{self.ahead} ahead of {self.base}, {self.behind} behind"
        return f"+{self.added} -{self.removed}", distance, _CHECKS[self.check]

    @property
    def summary(self) -> str:
        return " · ".join(filter(None, [headline(self.task, 60), *self.facts]))


async def entries(git: Plumbing, home: Path) -> list[Entry]:
    found = [await entry_of(folder.name, git, home) for folder in worktrees(git)]
    folders = (one for one in sorted(subagents_folder(home, git.repository).glob("*")) if not one.suffix)
    found += (Entry(one.name, valid_text(str(one)), None, "a subagent's") for one in folders)
    for branch, subject in (await branches(git)).items():
        if all(entry.branch != branch for entry in found):
            entry = Entry(branch.removeprefix(BRANCH_PREFIX), None, branch, f"branch only: {subject}")
            found.append(await _described(entry, git, home))
    return found


async def entry_of(name: str, git: Plumbing, home: Path) -> Entry:
    """Of a worktree."""
    own = inside(git, folder := worktrees_folder(git.repository) / name)
    branch = valid_text(await current_branch(own) or "") or None
    entry = await _described(Entry(name, valid_text(str(folder)), branch, ""), own, home)
    changed = _own_work((await uncommitted(own.git)).files)
    is_merging = await own.find("MERGE_HEAD")
    facts = [
        "in use" if _is_in_use(folder) else "",
        "a merge to finish" if is_merging else _if_any(len(changed), "uncommitted file"),
        _if_any(entry.ahead, "unmerged commit"),
    ]
    return replace(entry, state=", ".join(filter(None, facts)) or "nothing new")


async def waiting_to_land(git: Plumbing, home: Path) -> list[str]:
    """The oldest first, and each before its own base. Not attempts, of which at most one is wanted."""
    known = [
        one.removeprefix(BRANCH_PREFIX) for one in reversed(await branches(git)) if not is_an_attempt(one)
    ]
    names, records = (
        dict.fromkeys([*known, *(one.name for one in worktrees(git))]),
        Records(home, git.repository),
    )
    return sorted(names, key=lambda name: not (records.get(name).base or "").startswith(BRANCH_PREFIX))


def worktrees(git: Plumbing) -> list[Path]:
    return [
        one for one in sorted(worktrees_folder(git.repository).glob("*")) if is_there(one, git.repository)
    ]


async def _described(entry: Entry, git: Plumbing, home: Path) -> Entry:
    """`git` is the worktree's own, if it has one."""
    record = await describe(entry.name, git, home)
    entry = replace(entry, task=record.task, base=record.base, check=record.check)
    if not record.base:
        return entry
    base, tip = f"refs/heads/{record.base}", "HEAD" if entry.path else f"refs/heads/{entry.branch}"
    with contextlib.suppress(UserError):  # They may share no history.
        start = await (
            start_of(git, entry.branch, base) if entry.branch else git.text("merge-base", base, tip)
        )
        reader = replace(git.git, folder=git.repository.top)
        since = await fork_point(reader, base) if entry.path and await git.find("MERGE_HEAD") else start
        files = _own_work(
            (await (uncommitted(reader, since) if entry.path else between(reader, since, tip))).files
        )
        return replace(
            entry,
            files=len(files),
            added=sum(file.added for file in files),
            removed=sum(file.removed for file in files),
            ahead=int(await git.text("rev-list", "--count", tip, "--not", base, start, "--")),
            behind=int(await git.text("rev-list", "--count", base, "--not", tip, "--")),
        )
    return entry


def _own_work(files: list[FileChange]) -> list[FileChange]:
    return [file for file in files if not (file.is_untracked and is_cache(file.path))]


def _is_in_use(folder: Path) -> bool:
    with contextlib.suppress(UsageError), holding(folder, alone=True):
        return False
    return True


def _if_any(number: int, noun: str) -> str:
    return counted(number, noun) * bool(number)
