"""Removing worktrees and branches without losing anything.

A worktree that is half removed would look like one whose files were deleted, and that could land. So its
`.git` file goes first, after which it is no worktree, and its record says that the rest is to go too.
"""

import contextlib
import os
from pathlib import Path

from msgspec.structs import replace

from ...protocol.text import valid_text
from ..errors import UsageError, UserError, describe, did_you_mean
from ..git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from ..processes.environment import without_git_location
from ..sandbox.dependencies import is_filled
from ..workspace.credentials import Credentials
from ..workspace.paths import Mirror
from . import records as branch_records
from .branches import branches, has_landed, is_a_helpers
from .checkout import require_plain_files, some
from .commit import remove_worktree
from .leftovers import keep, made_here, only_here
from .listing import worktrees
from .merging import differing
from .named import holding, is_there, place_of
from .records import Records, current_branch
from .snapshots import is_cache, outside_git, snapshot_of_users_tree, submodules, take_snapshot
from .submodules import is_cloned, save_submodules


async def plumbing_in(git: Plumbing, folder: Path) -> Plumbing:
    """For another checkout, whose own configuration may name other programs that must not run."""
    client = replace(git.git, folder=folder, env=without_git_location(git.git.env))
    return replace(await plumbing_for(client, skips_required=True), scratch=git.scratch)


async def require_removable(git: Plumbing) -> str:
    """Gives its branch."""
    name = git.repository.top.name
    if not (branch := await current_branch(git)):
        raise UserError(f"{name} is on no branch, so its commits would be lost. Switch it to one first.")
    if (git.repository.git_dir / "locked").exists():
        raise UserError(f"{name} is locked. `git worktree unlock` lets it be removed.")
    return branch


async def remove(
    name: str, git: Plumbing, records: Records, credentials: Credentials, *, saves: bool, drops_ignored: bool
) -> str:
    """Refuses what would have to be kept elsewhere. Gives what was done."""
    name = name.removeprefix(BRANCH_PREFIX)
    if not is_there(folder := place_of(name, git.repository), git.repository):
        if await finish_removal(name, git, records):
            return f"Removed what was left of {name}."
        await _require_branch(name, git)
        raise UsageError(f"{name} is only a branch. Add --discard to delete it, with its work.")
    own, main = await plumbing_in(git, folder), git.repository.main_checkout
    with holding(folder, alone=True):
        branch = await require_removable(own)
        snapshot = await snapshot_of_users_tree(own, credentials, is_cache)
        unsaved = await differing(own, "HEAD", snapshot.tree)
        if misfits := await _foreign_submodules(own) + only_here(
            snapshot.loose, Mirror(main, own.repository.top)
        ):
            raise UserError(
                f"{name} holds credentials, huge files or other repositories, which no commit should: "
                f"{some(misfits)}. Move or delete them first."
            )
        if not drops_ignored and (ignored := await made_here(own, main, (await outside_git(own))[1])):
            raise UserError(
                f"{name} has ignored files that no commit would keep: {some(ignored)}. "
                "Move them, or add --drop-ignored."
            )
        if unsaved and not saves:
            raise UserError(
                f"{name} has uncommitted changes: {some(unsaved)}. Commit them, or add --save to have them "
                f"committed on {branch}."
            )
        if unsaved:
            await _commit(own, snapshot.tree)
        remarks = await save_submodules(own, main, branch)
        await _take_away(own, records)
    rest, is_ours = _in_main_checkout(git), branch == BRANCH_PREFIX + name
    if is_ours and await rest.contains("HEAD", branch) and await rest.holds("branch", "--delete", branch):
        return " ".join([f"Removed {name}, and its branch, which had nothing new.", *remarks])
    way = f"bosun land {name}" if is_ours else f"git merge {branch}"
    return " ".join([f"Removed {name}. Its work stays on the branch {branch}: {way}", *remarks])


async def retire(git: Plumbing, records: Records) -> str:
    """Remove a worktree that has landed, and its branch. Gives what was done, or why it was not."""
    name, rest = git.repository.top.name, _in_main_checkout(git)
    try:
        branch, base = await require_removable(git), records.get(name).base
        if not (base and await has_landed(git, branch, base)):
            return f"{name} stays, since it has new commits."
        if edited := await differing(git, "HEAD", (await take_snapshot(git, lambda _: True)).tree):
            return f"{name} stays, since these have changed after they were checked: {some(edited)}."
        remarks = await _keep_the_rest(git, branch)
        await _take_away(git, records)
        if is_ours := branch == BRANCH_PREFIX + name:
            await rest.run("branch", "-D", branch)
    except (UserError, OSError) as error:
        return valid_text(
            f"It could not be removed, which `bosun land {name}` tries again. {describe(error)}"
        )
    return " ".join([f"Removed its worktree{' and its branch' * is_ours}.", *remarks])


async def discard(git: Plumbing, records: Records, credentials: Credentials) -> str:
    """Remove a worktree and its branch, whatever they hold. Gives the way back."""
    name, branch = git.repository.top.name, await require_removable(git)
    tree = (await snapshot_of_users_tree(git, credentials, is_cache)).tree
    if await differing(git, "HEAD", tree):
        await _commit(git, tree)
    remarks = await _keep_the_rest(git, branch)
    await _take_away(git, records)
    if branch != BRANCH_PREFIX + name:
        return " ".join([f"Removed {name}. Its work stays on your branch {branch}.", *remarks])
    return " ".join([await _discard_branch(name, _in_main_checkout(git), records), *remarks])


async def discard_by_name(name: str, git: Plumbing, records: Records, credentials: Credentials) -> str:
    name = name.removeprefix(BRANCH_PREFIX)
    if is_there(folder := place_of(name, git.repository), git.repository):
        with holding(folder, alone=True):
            return await discard(await plumbing_in(git, folder), records, credentials)
    await finish_removal(name, git, records)
    await _require_branch(name, git)
    return await _discard_branch(name, git, records)


async def finish_removal(name: str, git: Plumbing, records: Records) -> bool:
    """Of a folder that is no worktree any more. True if one had been cut short."""
    if (removing := records.get(name).removing) is None:
        return False
    folder, git_dir = place_of(name, git.repository), Path(os.fsdecode(removing))
    with contextlib.suppress(OSError):  # Git may have given its name to another worktree since.
        if (git_dir / os.fsdecode((git_dir / "gitdir").read_bytes()).strip()).exists():
            git_dir = folder / ".git"
    if is_cut_short := not os.path.lexists(folder / ".git"):
        await remove_worktree(git.at(folder, git_dir))
    records.change(name, removing=None)
    return is_cut_short


async def delete_landed_branches(git: Plumbing, home: Path) -> list[str]:
    """Those of helpers, whose changes are all in their base. Gives their names."""
    deleted: list[str] = []
    for branch in filter(is_a_helpers, known := await branches(git)):
        base = (await branch_records.describe(branch, git, home)).base
        with contextlib.suppress(UserError):  # Git refuses one that is checked out.
            if base and await has_landed(git, branch, base):
                await git.run("branch", "-D", branch)
                deleted.append(branch)
    names = [*(one.removeprefix(BRANCH_PREFIX) for one in known), *(one.name for one in worktrees(git))]
    Records(home, git.repository).prune(keeps=names)
    return deleted


async def _require_branch(name: str, git: Plumbing) -> None:
    if BRANCH_PREFIX + name not in (known := await branches(git)):
        hint = did_you_mean(name, (one.removeprefix(BRANCH_PREFIX) for one in known))
        raise UsageError(f"There is no worktree {name}.{hint or ' `bosun worktrees` lists them.'}")


async def _discard_branch(name: str, git: Plumbing, records: Records) -> str:
    tip = await git.text("rev-parse", "--short=12", f"refs/heads/{(branch := BRANCH_PREFIX + name)}")
    await git.run("branch", "-D", branch)
    records.forget(name)
    return f"Discarded {name}. Until git prunes it, `git branch {branch} {tip}` brings its work back."


async def _commit(git: Plumbing, tree: str) -> None:
    await require_plain_files(git, await differing(git, "HEAD", tree))
    commit = await git.commit(tree, "HEAD", f"Unfinished work in {git.repository.top.name}")
    await git.run("update-ref", "HEAD", commit)
    await git.run("read-tree", "--reset", commit)


async def _keep_the_rest(git: Plumbing, branch: str) -> list[str]:
    """What no commit holds. Gives what the user should know."""
    mirror = Mirror(git.repository.main_checkout, git.repository.top)
    remarks = await save_submodules(git, mirror.original, branch)
    untracked, ignored = await outside_git(git)
    made = await made_here(git, mirror.original, ignored)
    names = [*made, *only_here(untracked, mirror), *await _foreign_submodules(git)]
    return [*remarks, await keep(mirror, names)] if names else remarks


async def _foreign_submodules(git: Plumbing) -> list[str]:
    top = git.repository.top
    return [name for name in await submodules(git) if is_filled(top / name) and not is_cloned(git, name)]


async def _take_away(git: Plumbing, records: Records) -> None:
    top = git.repository.top
    records.change(top.name, removing=bytes(git.repository.git_dir))
    (top / ".git").unlink()
    await remove_worktree(git)
    records.change(top.name, removing=None, made_by_checks=())


def _in_main_checkout(git: Plumbing) -> Plumbing:
    return git.at(git.repository.main_checkout, git.repository.common_dir)
