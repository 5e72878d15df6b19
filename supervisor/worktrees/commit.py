"""Turning a worktree into a commit, and removing it."""

import contextlib
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path

import trio

from ..git.plumbing import GitError, Plumbing
from ..storage.delete import delete_tree
from ..workspace.home import text_of
from .snapshots import GITLINK, is_cache, take_snapshot

_Keep = Callable[[list[str]], Awaitable[None]]


async def present_tree(git: Plumbing, loose: Collection[str]) -> str:
    """Without what was only copied in. Repositories that were made in it are left out too."""

    def is_loose(name: str) -> bool:
        return name.endswith("/") or is_cache(name) or is_among(name, loose)

    return (await take_snapshot(git, is_loose)).tree


async def save_work(
    git: Plumbing, base: str, loose: Collection[str], message: str, keep: _Keep
) -> str | None:
    """The commit that holds all that a subagent has done, if it has done anything. It must have ended.

    `keep` moves away the git directory of a repository in which it has made commits.
    """
    (git.repository.git_dir / "index.lock").unlink(missing_ok=True)
    await _unstage_strays(git, base, loose)
    await _dissolve_repositories(git, loose, keep)
    tree, tip = await present_tree(git, loose), await git.find("HEAD") or base
    if (left := await _commit_left_behind(git)) and tree == await git.find("HEAD^{tree}"):
        tree, tip, left = await git.text("rev-parse", f"{left}^{{tree}}"), left, None
    if tree == await git.find(f"{base}^{{tree}}") and not left:
        return None
    # Its own commits are kept, unless it has rewritten its start, or committed what must stay out of git.
    touched = await git.names("log", "--format=", "--name-only", "-z", f"{base}..{tip}", "--")
    if any(is_among(name, loose) for name in touched) or not await git.holds(
        "merge-base", "--is-ancestor", base, tip
    ):
        tip = base
    is_whole = tree == await git.find(f"{tip}^{{tree}}") and not left
    return tip if is_whole else await git.commit(tree, tip, message, also=left)


async def _unstage_strays(git: Plumbing, base: str, loose: Collection[str]) -> None:
    """`git add -A` takes what was only copied in, and of a new repository only its name."""
    fields = await git.names("diff-index", "--cached", "-z", "--diff-filter=A", base, "--")
    added = zip(fields[::2], fields[1::2], strict=True)
    strays = (name for modes, name in added if modes.split()[1] == GITLINK or is_among(name, loose))
    await git.feed(strays, "update-index", "--force-remove")


async def _dissolve_repositories(git: Plumbing, loose: Collection[str], keep: _Keep) -> None:
    while True:
        untracked = await git.names("ls-files", "-z", "--others", "--exclude-standard")
        if not (nested := [name for name in untracked if name.endswith("/") and not is_among(name, loose)]):
            return
        for name in (f"{one}.git" for one in nested):
            if (marker := git.repository.top / name).is_symlink() or not marker.is_dir():
                marker.unlink()
            elif "\tcommit" in text_of(f"{marker}/logs/HEAD"):
                await keep([name])
            else:
                await remove_folder(marker)


async def _commit_left_behind(git: Plumbing) -> str | None:
    """Its latest, if it has checked out another since, as it might to compare the two."""
    with contextlib.suppress(GitError):
        steps = [line.split()[:2] for line in (await git.text("reflog", "--format=%H %gs")).splitlines()]
        for position, (commit, *verb) in enumerate(steps):
            if "".join(verb).startswith("commit"):
                has_left = position > 0 and steps[position - 1][1:] == ["checkout:"]
                return (
                    commit
                    if has_left and not await git.holds("merge-base", "--is-ancestor", commit, "HEAD")
                    else None
                )
    return None


async def remove_worktree(git: Plumbing) -> None:
    """Not `git worktree remove`, which refuses one that is half made or half removed."""
    await remove_folder(git.repository.top)
    async with git.exclusively():
        await remove_folder(git.repository.git_dir)
        with contextlib.suppress(OSError):
            git.repository.git_dir.parent.rmdir()


async def remove_folder(folder: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        await trio.to_thread.run_sync(delete_tree, str(folder))


def is_among(name: str, loose: Collection[str]) -> bool:
    return name in loose or f"{name}/" in loose or any(f"{folder}/" in loose for folder in Path(name).parents)
