"""A merge with conflicts, in a worktree. It is left as git would leave it, so anyone can resolve it."""

from ...protocol.system.atomic import replace_file
from ..git.plumbing import Plumbing
from .checkout import Installer, checking_out
from .merging import MARK, Merge, differing, paths_of

_AS_LEFT = "AUTO_MERGE"  # Git's name for the tree that a merge with conflicts has left.
_ANY_MARKER = r"^(<{7,} |>{7,} |={7}[[:space:]]*$)"
_OWN_MARKER = r"^(<{7,}|>{7,}) .* " + MARK.replace("(", r"\(").replace(")", r"\)")


async def begin_merge(git: Plumbing, head: str, other: str, merged: Merge, install: Installer) -> None:
    async with checking_out(git, head, merged, install):
        await git.run("update-ref", _AS_LEFT, merged.tree)
        replace_file(git.repository.git_dir / "MERGE_HEAD", f"{other}\n".encode(), syncs=False)


async def unresolved(git: Plumbing, tree: str, since: str) -> list[str]:
    """In `tree`, the present files. Markers count even if they were staged, or committed after `since`.

    A conflict without markers, as of a binary or a deleted file, counts until the file is changed or staged.
    """
    left = await _with_line(git, since, tree, _OWN_MARKER)
    if unmerged := set(paths_of(await git.names("ls-files", "-z", "--unmerged"))):
        as_left = await git.find(f"{_AS_LEFT}^{{tree}}")
        left |= unmerged - (await differing(git, as_left, tree) if as_left else set())
        sides = filter(None, ["HEAD", await git.find("MERGE_HEAD")])
        left |= unmerged.intersection(*[await _with_line(git, side, tree, _ANY_MARKER) for side in sides])
    return sorted(left)


async def end_merge(git: Plumbing) -> None:
    """Once HEAD has the present files."""
    await git.run("reset", "--quiet", "--no-recurse-submodules")
    await git.holds("update-ref", "-d", _AS_LEFT)


async def _with_line(git: Plumbing, old: str, new: str, pattern: str) -> set[str]:
    return await differing(git, old, new, "--text", "--no-textconv", "--diff-filter=d", f"-G{pattern}")
