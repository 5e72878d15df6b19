"""What a call has changed in a repository, as changes of refs, of the index and of a few files.

So an undo still works after git has repacked, and leaves alone the refs that others have moved.
"""

import os
import re
from collections.abc import Iterable, Iterator

from .formats import Change, Listing, Node, git_path, is_folder, is_same
from .git import HEAD, INDEX, SYMBOLIC, Git, commits_of
from .store import Store

OBJECTS = b"objects/"  # Begins the name of a change that holds a pack.
_OF_ALL_WORKTREES = (b"config", b"hooks", b"info")
_OF_ONE_WORKTREE = re.compile(
    rb"(MERGE|BISECT)_\w+|SQUASH_MSG|rebase-merge|rebase-apply|sequencer|config\.worktree|commondir|modules|info"
)
_SUBAGENTS = b"refs/heads/bosun/"
_SUBMODULE_MODE = b"160000"


def ref_changes(store: Store, path: bytes, before: Node | None, after: Node) -> list[Change]:
    """With the index's, and a pack of what they let go."""
    assert after.git
    git = Git(os.path.join(path, after.git.own).rstrip(b"/"))
    earlier, later = saved_refs(store, before), saved_refs(store, after)
    own = {refs[HEAD].content.removeprefix(SYMBOLIC) for refs in (earlier, later) if refs}
    changes = [
        Change(git_path(git.git_dir, name), old, new)
        for name in sorted(earlier.keys() | later.keys())
        if _value(old := earlier.get(name)) != _value(new := later.get(name))
        if name in own
        or not (name.startswith(_SUBAGENTS) or (old and any(one and one.is_elsewhere for one in (old, new))))
    ]
    if not before:
        return changes
    old, new = (_own_listing(store, node).get(INDEX) for node in (before, after))
    # `git status` rewrites the file, and changes no entry.
    if _value(old) != _value(new) and git.rows(store, old) != git.rows(store, new):
        changes.append(Change(git_path(git.git_dir, INDEX), old, new))
    if changes and is_same(earlier[HEAD], later[HEAD]):  # An undo checks that the user is still there.
        changes.append(Change(git_path(git.git_dir, HEAD), later[HEAD], later[HEAD]))
    return [*changes, *packs_for(store, changes)]


def has_lost_commits(changes: Iterable[Change]) -> bool:
    """Whether one that a ref has left is gone from its repository."""
    for git_dir, items in by_repository(changes).items():
        refs = (one.before for one in items.values() if one.before and one.before.kind == "ref")
        commits = [commit for ref in refs for commit in commits_of(ref)]
        if commits and not all(Git(git_dir).objects(commits)):
            return True
    return False


def control_files(store: Store, path: bytes, before: Node, after: Node) -> Iterator[Change]:
    """Settings, hooks, submodules' repositories, and the state of a merge or a rebase."""
    assert after.git
    earlier, later = store.listing(before), store.listing(after)
    pairs = {os.path.join(path, name): (earlier.get(name), later.get(name)) for name in _OF_ALL_WORKTREES}
    earlier, later = _own_listing(store, before), _own_listing(store, after)
    for name in filter(_OF_ONE_WORKTREE.fullmatch, sorted(earlier.keys() | later.keys())):
        pairs[os.path.join(path, after.git.own, name)] = earlier.get(name), later.get(name)
    return (Change(name, old, new) for name, (old, new) in pairs.items() if old != new)


def packs_for(store: Store, changes: Iterable[Change]) -> Iterator[Change]:
    """What these changes leave unreachable is kept in the store, where `git gc` cannot take it."""
    for git_dir, items in by_repository(changes).items():
        git, wanted = Git(git_dir), list[bytes]()
        for name, change in items.items():
            if name == INDEX:
                old, new = (set(git.rows(store, node)) for node in (change.before, change.after))
                wanted += _blobs(old - new) - _blobs(new - old)
            elif not name.startswith(OBJECTS):
                wanted += commits_of(change.before)
        if not (wanted := list(filter(None, git.objects(wanted))) if wanted else []):
            continue
        reachable = git.run("for-each-ref", "--format=^%(objectname)")
        import tempfile  # Most calls change no ref.

        with tempfile.TemporaryFile(dir=store.folder) as pack:
            revisions = b"".join(one + b"\n" for one in wanted) + reachable
            git.run("pack-objects", "--revs", "--stdout", "--window=0", "-q", stdin=revisions, sink=pack)
            size = pack.seek(0, os.SEEK_END)
            if os.pread(pack.fileno(), 4, 8) != bytes(4):  # The number of its objects.
                pack.seek(0)
                saved = Node("file", store.put_large(pack, None), size=size, is_chunked=True)
                yield Change(git_path(git_dir, OBJECTS + saved.content.hex().encode()), saved, None)


def by_repository(changes: Iterable[Change]) -> dict[bytes, dict[bytes, Change]]:
    """Those that go through git, by git directory and name."""
    found: dict[bytes, dict[bytes, Change]] = {}
    for change in changes:
        git_dir, is_gits, name = change.path.partition(b"//")
        if is_gits:
            found.setdefault(git_dir, {})[name] = change
    return found


def saved_refs(store: Store, git_dir: Node | None) -> Listing:
    return store.listing(Node("folder", git_dir.git.refs)) if git_dir and git_dir.git else {}


def _own_listing(store: Store, git_dir: Node) -> Listing:
    listing = store.listing(git_dir)
    for name in filter(None, git_dir.git.own.split(b"/") if git_dir.git else ()):
        listing = store.listing(listing[name]) if is_folder(listing.get(name)) else {}
    return listing


def _blobs(rows: Iterable[bytes]) -> set[bytes]:
    entries = (row.split(b" ", 2) for row in rows)
    return {blob for mode, blob, _ in entries if mode != _SUBMODULE_MODE}


def _value(node: Node | None) -> bytes | None:
    return node.content if node else None
