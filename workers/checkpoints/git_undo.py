"""Undoing changes to refs and to the index: which must be left alone, and changing the others through git."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ..files.disk import read_if_possible
from ..runtime import JobError
from .formats import Change, Listing, Node, git_path, is_same
from .git import HEAD, INDEX, STASH, SYMBOLIC, Git, GitError, commits_of, copy_of
from .git_changes import OBJECTS, by_repository
from .store import Store

_MOVED, _PUSHED = "it has moved since", "its commit has been pushed"
_MAYBE_PUSHED = "it may have been pushed with its commit; `git tag -d` removes it"
_WITH_HEAD = "it belongs with a ref that stays"
_ONLY_MOVES = re.compile(
    rb"\w+ ((checkout|reset|clone|bosun|.*\((start|finish|abort)\)):.*|.*: [Ff]ast-forward.*|initial pull|)"
)
_MESSAGE = "bosun: undo or redo"


def held_in_git(
    changes: Sequence[Change],
    left: dict[bytes, Node | None],
    folders: Sequence[bytes],
    keeps: frozenset[bytes],
) -> dict[bytes, str]:
    """The paths that must be left alone, each with the reason."""
    held: dict[bytes, str] = {}
    for git_dir, items in by_repository(changes).items():
        git = Git(git_dir)
        if (now := git.refs()) is None:
            continue
        refs = {name: one for name, one in items.items() if name != INDEX and not name.startswith(OBJECTS)}
        refs = {name: one for name, one in refs.items() if not is_same(now.get(name), one.before)}
        reasons = {name: why for name, one in refs.items() if (why := _fault(name, one, now, keeps))}
        reasons |= _pushed(git, {name: one for name, one in refs.items() if name not in reasons}, now)
        wanted = now | {name: one.before for name, one in refs.items() if name not in reasons}
        top = work_tree_of(git)
        if not is_same(now[HEAD], left.get(git_path(git_dir, HEAD), now[HEAD])) and HEAD not in items:
            reasons |= dict.fromkeys((HEAD, *refs), "another branch is checked out now")
        if HEAD in refs and HEAD not in reasons and _has_a_branch_moved(refs[HEAD], left, now, reasons):
            reasons[HEAD] = "one of its branches has moved since"
        elif _changes_files_outside(git, top, folders, now[HEAD].commit, _commit_of_head(wanted)):
            reasons[HEAD if HEAD in refs else _branch_of(now[HEAD])] = (
                "files outside the workspace belong with it"
            )
        branch = _branch_of(now[HEAD] if HEAD in reasons else wanted[HEAD])
        if HEAD not in refs and branch in refs and not refs[branch].before and len(now) > 2:
            reasons.setdefault(branch, "it is checked out")
        # Half of a checkout would leave one branch's files on another.
        # And what came out of a stash that stays would be in neither place.
        if HEAD in reasons or (STASH in reasons and not refs[STASH].is_later):
            inside = (git_dir + b"/", *([top + b"/"] if top else []))
            held |= {one.path: _WITH_HEAD for one in changes if one.path.startswith(inside)}
        elif branch in reasons:  # The index and a merge's files go with the commit, and other refs do not.
            own = (one.path for one in changes if one.path.startswith(git_dir + b"/"))
            held |= {path: _WITH_HEAD for path in own if b"//refs/" not in path}
        held |= {items[name].path: why for name, why in reasons.items() if name in items}
    return held


def _fault(name: bytes, change: Change, now: Listing, keeps: frozenset[bytes]) -> str:
    if change.path in keeps:
        return "you have kept it"
    if name in now and now[name].is_elsewhere:
        return "another worktree has it checked out"
    return _MOVED if change.is_doubtful or not is_same(now.get(name), change.after) else ""


def _pushed(git: Git, refs: dict[bytes, Change], now: Listing) -> Iterator[tuple[bytes, str]]:
    """Those that would drop a commit which was made here and is on a remote. One that was pulled may go.

    Git does not record which tags were pushed, so a tag stays if its commit is on a remote.
    """
    log = b""
    with contextlib.suppress(GitError):
        log = git.run("log", "-g", "--format=%H %gs", HEAD, "--") if refs else b""
    made_here = {line.split()[0] for line in log.splitlines() if not _ONLY_MOVES.fullmatch(line)}
    head = refs[HEAD].before if HEAD in refs else now[HEAD]
    for name, change in refs.items():
        if not (tips := commits_of(change.after)):
            continue
        if name == HEAD or name.startswith(b"refs/heads/"):
            # A branch that is to be deleted drops only what HEAD does not have.
            dropped = _commits_beyond(git, tips[0], change.before or head)
            if (dropped - _commits_beyond(git, tips[0], change.before or head, "--remotes")) & made_here:
                yield name, _PUSHED
        elif name.startswith(b"refs/tags/") and (commit := git.objects([tips[0] + b"^{commit}"])[0]):
            moved = refs.get(_branch_of(head))
            start = moved.before if moved else head
            was_pulled = commit not in made_here and _commits_beyond(git, commit, start, "-1")
            if not was_pulled and not _commits_beyond(git, commit, None, "-1", "--remotes"):
                yield name, _MAYBE_PUSHED


def _commits_beyond(git: Git, tip: bytes, start: Node | None, *options: str) -> set[bytes]:
    kept = git.objects(commits_of(start) or ([start.commit] if start and start.commit else []))
    return set(git.run("rev-list", tip, "--not", *filter(None, kept), *options).split())


def _has_a_branch_moved(
    head: Change, left: dict[bytes, Node | None], now: Listing, held: dict[bytes, str]
) -> bool:
    """Then the files that are there, or those that would come back, are not that branch's."""
    if _branch_of(head.before) in held:
        return True
    for node in filter(None, (head.before, head.after)):
        if branch := _branch_of(node):
            expected = left.get(head.path.removesuffix(HEAD) + branch, Node("ref", node.commit))
            if commits_of(now.get(branch)) != commits_of(expected):
                return True
    return False


def _changes_files_outside(
    git: Git, top: bytes | None, folders: Sequence[bytes], one: bytes, other: bytes
) -> bool:
    """Where the workspace is a part of the work tree, the rest has no checkpoint."""
    inside = tuple(folder + b"/" for folder in folders)
    if not (top and one and other) or one == other or (top + b"/").startswith(inside):
        return False
    with contextlib.suppress(GitError):
        names = git.run("diff-tree", "-r", "--name-only", "-z", one, other).split(b"\0")[:-1]
        return any(not os.path.join(top, name).startswith(inside) for name in names)
    return False


def _branch_of(head: Node | None) -> bytes:
    return head.content.removeprefix(SYMBOLIC) if head and head.content.startswith(SYMBOLIC) else b""


def _commit_of_head(refs: dict[bytes, Node | None]) -> bytes:
    return b"".join(commits_of(refs.get(_branch_of(refs[HEAD]) or HEAD)))


def work_tree_of(git: Git) -> bytes | None:
    if git.git_dir.endswith(b"/.git"):
        return os.path.dirname(git.git_dir)
    if pointer := read_if_possible(os.fsdecode(git.git_dir + b"/gitdir"), 4096):
        return os.path.dirname(os.path.normpath(os.path.join(git.git_dir, pointer.strip())))
    with contextlib.suppress(GitError):
        return os.path.normpath(os.path.join(git.git_dir, git.run("config", "core.worktree").strip()))
    return None


def index_to_restore(store: Store, change: Change, now: Node | None) -> Change:
    """From what is there to what should be: entries that others have changed since stay as they are."""
    git = Git(change.path.partition(b"//")[0])
    with contextlib.suppress(GitError):
        before, after, current = (git.entries(store, node) for node in (change.before, change.after, now))
        if current != after:
            names = [
                name
                for name in before.keys() | after.keys()
                if before.get(name) != after.get(name) == current.get(name)
            ]
            rows = [
                b"0 " + b"0" * len(current[name][0].split()[1]) + b"\t" + name
                for name in names
                if name in current
            ]
            rows += [entry + b"\t" + name for name in names for entry in before.get(name, ())]
            with copy_of(store, now) as path:
                git.run(
                    "update-index",
                    "-z",
                    "--index-info",
                    stdin=b"".join(row + b"\0" for row in rows),
                    index=path,
                )
                data = read_if_possible(path, 2**31) if rows else None
            merged = Node("file", store.put(data), now.mode if now else 0o644, len(data)) if data else now
            return Change(change.path, merged, now)
    return replace(change, after=now, is_doubtful=False)


def require_unlocked(changes: Sequence[Change]) -> None:
    for git_dir in by_repository(changes):
        if os.path.exists(lock := git_dir + b"/index.lock"):
            raise JobError(f"git is at work. If it is not, remove {os.fsdecode(lock)}")


def unpack(store: Store, packs: Sequence[Change]) -> None:
    """Git skips the objects that it has."""
    for change in packs:
        with copy_of(store, change.before) as path, open(path, "rb") as pack, contextlib.suppress(GitError):
            Git(change.path.partition(b"//")[0]).run("unpack-objects", "-q", source=pack)


def change_through_git(change: Change, store: Store) -> None:
    git_dir, _, name = change.path.partition(b"//")
    git, now, wanted = Git(git_dir), change.before, change.after
    if name == INDEX:
        _write_index(git_dir + b"/index", store.content(wanted) if wanted else None)
        with contextlib.suppress(GitError):  # The index names trees, which `git gc` may have taken since.
            git.run("write-tree")
    elif name == STASH:
        _write_stash(git, wanted)
    elif wanted and (branch := _branch_of(wanted)):
        git.run("symbolic-ref", "-m", _MESSAGE, name, branch)
    elif wanted:
        expected = [] if name == HEAD else [now.content if now else b""]
        # `git status` finds in such an entry where a detached HEAD began.
        message = b"checkout: moving from undo to " + wanted.content if name == HEAD else _MESSAGE
        git.run("update-ref", "--no-deref", "-m", message, name, wanted.content, *expected)
    else:
        git.run("update-ref", "--no-deref", "-d", name, *commits_of(now))


def _write_stash(git: Git, wanted: Node | None) -> None:
    if not all(git.objects(commits_of(wanted))):
        raise GitError(0, "its commits are gone")
    git.run("update-ref", "-d", STASH)
    for commit, _, message in (
        line.partition(b" ") for line in reversed(wanted.content.splitlines() if wanted else [])
    ):
        git.run("update-ref", "--create-reflog", "-m", message or b"stash", STASH, commit)


def _write_index(path: bytes, content: Iterator[bytes] | None) -> None:
    """Under git's own lock."""
    with open(lock := path + b".lock", "xb") as file:
        try:
            file.writelines(content or ())
            file.flush()
            if content:
                os.rename(lock, path)
            else:
                os.unlink(path)
                os.unlink(lock)
        except BaseException:
            os.unlink(lock)
            raise
