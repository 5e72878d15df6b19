"""`bosun worktrees`: listing them, and removing one without losing anything."""

import contextlib
import filecmp
import os
from pathlib import Path

import msgspec

from ...protocol.text import counted, listed, one_line, valid_text
from ..errors import UsageError, UserError, did_you_mean
from ..git.client import find_repository
from ..git.plumbing import BRANCH_PREFIX, Plumbing
from ..workspace.credentials import Credentials
from .branches import branches
from .commit import remove_worktree
from .isolation import subagents_folder
from .named import holding, is_there, place_of, worktrees_folder
from .snapshots import is_cache, outside_git, snapshot_of_users_tree, submodules


class Entry(msgspec.Struct, frozen=True):
    name: str
    path: str | None  # None for a branch alone.
    branch: str | None
    state: str


async def entries(git: Plumbing, home: Path) -> list[Entry]:
    found: list[Entry] = []
    for folder in _folders(git):
        own = _inside(git, folder)
        branch = await _branch_of(own)
        changed = await own.names("status", "--porcelain", "-z", "--no-renames", "-uall")
        facts = [
            "in use" if _is_in_use(folder) else "",
            _if_any(len(changed), "uncommitted file"),
            _if_any(await _unmerged(git, await own.text("rev-parse", "HEAD")), "unmerged commit"),
        ]
        state = ", ".join(filter(None, facts)) or "nothing new"
        found.append(Entry(folder.name, valid_text(str(folder)), branch, state))
    folders = (one for one in sorted(subagents_folder(home, git.repository).glob("*")) if not one.suffix)
    found += (Entry(one.name, valid_text(str(one)), None, "a helper's") for one in folders)
    for branch, subject in (await branches(git)).items():
        if all(entry.branch != branch for entry in found):
            found.append(Entry(branch.removeprefix(BRANCH_PREFIX), None, branch, f"branch only: {subject}"))
    return found


async def remove(
    name: str, git: Plumbing, credentials: Credentials, *, saves: bool, drops_ignored: bool
) -> str:
    """Gives what was done."""
    name = name.removeprefix(BRANCH_PREFIX)
    if not is_there(folder := place_of(name, git.repository), git.repository):
        if (branch := BRANCH_PREFIX + name) in await branches(git):
            raise UsageError(f"{name} is only a branch. `git branch -D {branch}` deletes it, with its work.")
        hint = did_you_mean(name, (one.name for one in _folders(git))) or " `bosun worktrees` lists them."
        raise UsageError(f"There is no worktree {name}.{hint}")
    own, main = _inside(git, folder), worktrees_folder(git.repository).parents[1]
    with holding(folder, alone=True):
        if not (branch := await _branch_of(own)):
            raise UserError(f"{name} is on no branch, so its commits would be lost. Switch it to one first.")
        if (own.repository.git_dir / "locked").exists():
            raise UserError(f"{name} is locked. `git worktree unlock` lets it be removed.")
        snapshot = await snapshot_of_users_tree(own, credentials)
        unsaved = await _unsaved(own, snapshot.tree)
        nested = [one for one in await submodules(own) if os.path.lexists(folder / one / ".git")]
        if misfits := nested + [one for one in snapshot.loose if not _is_a_copy(one, own, main)]:
            raise UserError(
                f"{name} holds credentials, huge files or other repositories, which no commit should: "
                f"{_some(misfits)}. Move or delete them first."
            )
        if not drops_ignored and (ignored := await _ignored_only_here(own, main)):
            raise UserError(
                f"{name} has ignored files that no commit would keep: {_some(ignored)}. "
                "Move them, or add --drop-ignored."
            )
        if unsaved and not saves:
            raise UserError(
                f"{name} has uncommitted changes: {_some(unsaved)}. Commit them, or add --save to have them "
                f"committed on {branch}."
            )
        if unsaved:
            commit = await own.commit(snapshot.tree, "HEAD", f"Unfinished work in {name}")
            await own.run("update-ref", "HEAD", commit)
        await remove_worktree(own)
    rest = git.at(main, git.repository.common_dir) if git.repository.top == folder else git
    is_ours = branch == BRANCH_PREFIX + name
    if is_ours and not await _unmerged(rest, branch) and await rest.holds("branch", "--delete", branch):
        return f"Removed {name}, and its branch, which had nothing new."
    return f"Removed {name}. Its work stays on the branch {branch}: git merge {branch}"


def _folders(git: Plumbing) -> list[Path]:
    return [
        one for one in sorted(worktrees_folder(git.repository).glob("*")) if is_there(one, git.repository)
    ]


def _inside(git: Plumbing, folder: Path) -> Plumbing:
    repository = find_repository(folder)
    assert repository
    return git.at(folder, repository.git_dir)


def _is_in_use(folder: Path) -> bool:
    with contextlib.suppress(UsageError), holding(folder, alone=True):
        return False
    return True


async def _branch_of(git: Plumbing) -> str | None:
    return valid_text(await git.text("branch", "--show-current")) or None


async def _unsaved(git: Plumbing, tree: str) -> list[str]:
    return await git.names("diff-tree", "-r", "-z", "--name-only", "HEAD", tree)


async def _unmerged(git: Plumbing, tip: str) -> int:
    return int(await git.text("rev-list", "--count", f"HEAD..{tip}", "--"))


async def _ignored_only_here(git: Plumbing, main: Path) -> list[str]:
    return [
        name for name in (await outside_git(git))[1] if not (is_cache(name) or _is_a_copy(name, git, main))
    ]


def _is_a_copy(name: str, git: Plumbing, main: Path) -> bool:
    with contextlib.suppress(OSError):
        return filecmp.cmp(git.repository.top / name, main / name)
    return False


def _some(names: list[str]) -> str:
    return valid_text(listed(list(map(one_line, names)), 5))


def _if_any(number: int, noun: str) -> str:
    return counted(number, noun) * bool(number)
