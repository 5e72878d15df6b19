"""Which changes the argument of `/diff` names, and reading them from git or from the checkpoints."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ....protocol.checkpoints import Checkpoint
from ....protocol.diffs import FilePatch
from ...checkpoints.restore import Undoer
from ...checkpoints.undo import in_effect, last_turn, of_calls, of_session
from ...errors import UsageError, did_you_mean
from ...git.changes import fork_point, head_or_nothing
from ...git.client import Git, find_repository
from ...git.patches import patches_between, patches_since
from ...git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from ...worktrees.branches import branches, start_of
from ...worktrees.location import worktree_around
from ...worktrees.named import is_there, worktrees_folder
from ...worktrees.records import describe


class Source(NamedTuple):
    title: str
    patches: Sequence[FilePatch]
    root: Path  # Paths are shown relative to it.
    is_on_disk: bool = True  # Otherwise its new side is a commit.
    if_empty: str = "Nothing has changed."
    whereabouts: str = ""


async def read_source(subject: str, git: Git, home: Path, undoer: Undoer) -> Source:
    """The subject is `turn`, a ref or neither, and then perhaps a path."""
    first, _, rest = subject.partition(" ")
    root = undoer.workspace.root
    if first == "turn":
        return await _of_turn(undoer, _place(root, rest))
    has_git = find_repository(root) is not None
    place = _place(root, subject)
    # A name that is both means the path, unless nothing has changed there.
    is_path = place is None or os.path.lexists(place)
    if has_git and not is_path and (source := await _of_ref(git, home, first, _place(root, rest))):
        return source
    source = await (_of_folder(git, home, place) if has_git else _of_session(undoer, place))
    if source.patches or not subject:
        return source
    if not is_path:
        refs = await git.read("for-each-ref", "--format=%(refname:short)") if has_git else ""
        hint = did_you_mean(subject, ["turn", *(refs or "").split(), *os.listdir(root)])
        raise UsageError(f"{subject} is no branch, commit or changed file here.{hint}")
    of_ref = await _of_ref(git, home, first, _place(root, rest)) if has_git else None
    return of_ref or source._replace(if_empty=f"{subject} has not changed.")


def _place(root: Path, path: str) -> Path | None:
    name = os.path.expanduser(path.strip().removeprefix("@").strip('"'))
    return Path(os.path.normpath(root / name)) if name else None


async def _of_turn(undoer: Undoer, place: Path | None) -> Source:
    everything = (await undoer.checkpoints.browse(undoer)).checkpoints
    ours = of_session(everything, undoer.session_id, undoer.turns) if undoer.turns else everything
    calls = of_calls(in_effect(ours))
    turn = last_turn([one for one in calls if not one.origin.is_revert])
    reverts = [one for one in calls if one.origin.is_revert and turn and one.id > turn[0].id]
    title = f"Changed by “{turn[0].origin.task}”" if turn else "The last turn"
    return await _of_checkpoints(undoer, title, turn, reverts, place)


async def _of_session(undoer: Undoer, place: Path | None) -> Source:
    everything = (await undoer.checkpoints.browse(undoer)).checkpoints
    ours = of_session(everything, undoer.session_id, undoer.turns)
    return await _of_checkpoints(undoer, "Changed in this session", ours, (), place)


async def _of_checkpoints(
    undoer: Undoer, title: str, own: Sequence[Checkpoint], later: Sequence[Checkpoint], place: Path | None
) -> Source:
    ids, later_ids = (tuple(one.id for one in some) for some in (own, later))
    patches = await undoer.checkpoints.patches(undoer, ids, later_ids, place) if ids else ()
    return Source(title, patches, undoer.workspace.root)


async def _of_folder(git: Git, home: Path, place: Path | None) -> Source:
    """In a worktree of bosun's, all that it would land."""
    if (worktree := worktree_around(git.folder)) and (base := await _base_of(git, home, worktree.copy.name)):
        title, start = f"{worktree.copy.name} against {base}", await fork_point(git, f"refs/heads/{base}")
    else:
        title, start = "Uncommitted", await head_or_nothing(git)
    return Source(title, await patches_since(git, start, _below(git, place)), git.folder)


async def _base_of(git: Git, home: Path, name: str) -> str | None:
    return (await describe(name, await _for_refs(git), home)).base


async def _for_refs(git: Git) -> Plumbing:
    """No file is checked out, so a filter that the repository requires is no obstacle."""
    return await plumbing_for(git, is_asked_for=True)


async def _of_ref(git: Git, home: Path, name: str, place: Path | None) -> Source | None:
    """None if git knows no such name."""
    below = _below(git, place)
    if ends := re.fullmatch(r"(.*?)(\.\.\.?)(.*)", name):
        old, new = [await _commit(git, end or "HEAD") for end in (ends[1], ends[3])]
        if not (old and new):
            return None
        return Source(name, await patches_between(git, [old + ends[2] + new], below), git.folder, False)
    is_known = await _commit(git, name)
    if (name.startswith(BRANCH_PREFIX) or not is_known) and (branch := await _bosuns_branch(git, name)):
        return await _of_bosuns_branch(git, home, branch, below)
    if not is_known:
        return None
    patches = await patches_since(git, await fork_point(git, name), below)
    if_empty = f"Nothing has changed here since {name}. `/diff ...{name}` shows what only it has."
    return Source(f"Against {name}", patches, git.folder, if_empty=if_empty)


async def _bosuns_branch(git: Git, name: str) -> str | None:
    """By its own name, or by that of the latest helper or attempt that was called so."""
    known, wanted = await branches(await _for_refs(git)), BRANCH_PREFIX + name.removeprefix(BRANCH_PREFIX)
    of_helper = (one for one in known if re.fullmatch(re.escape(wanted) + "-[0-9a-f]{6}", one))
    return wanted if wanted in known else next(of_helper, None)


async def _of_bosuns_branch(git: Git, home: Path, branch: str, below: str) -> Source:
    plumbing = await _for_refs(git)
    repository = plumbing.repository
    inside = git.folder.relative_to(repository.top)
    if is_there(folder := worktrees_folder(repository) / branch.removeprefix(BRANCH_PREFIX), repository):
        there = replace(git, folder=folder)
        source = await _of_folder(there, home, folder / inside / below if below != "." else None)
        way = f"The user can continue that work with `bosun --worktree {folder.name} continue`."
        where = (
            f"These changes are in the worktree {folder}. Do not edit your own files in their place. {way}"
        )
        return source if folder == repository.top else source._replace(whereabouts=where)
    at_top = replace(git, folder=repository.top)
    span = await start_of(plumbing, branch), f"refs/heads/{branch}"
    patches = await patches_between(at_top, span, str(inside / below) if below != "." else below)
    where = f"These changes are on the branch {branch}, and not in your files unless it has been applied."
    return Source(f"The branch {branch}", patches, repository.top, is_on_disk=False, whereabouts=where)


async def _commit(git: Git, name: str) -> str:
    return (await git.read("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}") or "").strip()


def _below(git: Git, place: Path | None) -> str:
    if not (place := place or git.folder).is_relative_to(git.folder):
        raise UsageError(f"{place} is outside this folder. `/diff turn` covers added folders too.")
    return str(place.relative_to(git.folder))
