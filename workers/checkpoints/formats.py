"""The checkpoint store's msgpack records. Users keep them: add fields at the end, and change none."""

from typing import Literal, cast

import msgspec

from ...protocol.checkpoints import Checkpoint, Gap, Origin, Uncovered

FORMAT_VERSION = 3

Kind = Literal["file", "link", "folder", "unsaved", "ref"]


class GitState(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What makes a folder a git directory."""

    refs: bytes  # The digest of their listing.
    own: bytes = b""  # For a linked worktree, where its HEAD and its index are below this.


class Node(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What is at a path. The times, size and inode show that it has not changed without reading it."""

    kind: Kind
    content: (
        bytes  # The digest of the file or of the folder's listing; the link's or ref's target; the `Gap`.
    )
    mode: int = 0
    size: int = 0  # For a folder, of all that is saved below it.
    ctime: int = 0  # Zero if it was too recent to rely on.
    mtime: int = 0
    inode: int = 0
    count: int = 0  # The entries below a folder.
    known: bytes = b""  # Of a folder that has just become bulky: a listing of what was in it before.
    gaps: int = 0  # The entries below a folder that are not saved.
    is_chunked: bool = False  # Then `content` names a list of the digests of its chunks.
    git: GitState | None = None
    commit: bytes = b""  # For a symbolic HEAD, the one that it led to.
    is_elsewhere: bool = False  # A branch that another worktree has checked out.

    @property
    def gap(self) -> Gap | None:
        return cast(Gap, self.content.decode()) if self.kind == "unsaved" else None


Listing = dict[bytes, Node]
Roots = dict[bytes, Node | None]


class Change(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: bytes
    before: Node | None
    after: Node | None
    is_doubtful: bool = False  # Someone else has had a hand in it.
    source: bytes = b""  # In an undo: it is moved here from there.
    is_later: bool = False  # It is doubtful since it was written after the call, so it is likely the user's.


class Record(msgspec.Struct, frozen=True):
    checkpoint: Checkpoint
    changes: bytes  # The digest of their list.
    blind_spots: tuple[Uncovered, ...] = ()  # Folders in which a change would not have been seen.


class Intent(msgspec.Struct, frozen=True):
    """Written before a call or an undo starts, so that it can be recorded even after a kill."""

    origin: Origin
    roots: Roots = {}  # As they were before a call.
    is_whole: bool = False  # The roots are the workspace's folders, not paths that were named.
    planned: list[Change] = []  # By an undo.
    named: tuple[bytes, ...] = ()
    scanned_at: float = 0  # When the roots were.


def is_same(one: Node | None, other: Node | None) -> bool:
    """Of two folders, only the folders themselves are compared."""
    return _essence(one) == _essence(other)


def is_same_inode(one: Node | None, other: Node | None) -> bool:
    """The only way to know what was not saved. The time rules out a number that was used again."""
    return bool(one and other and one.inode and (one.inode, one.mtime) == (other.inode, other.mtime))


def is_folder(node: Node | None) -> bool:
    return node is not None and node.kind == "folder"


def _essence(node: Node | None) -> tuple[object, ...] | None:
    if node is None:
        return None
    if node.kind == "unsaved":
        return node.kind, node.size, node.mtime, node.inode
    return node.kind, node.mode, node.kind == "folder" or node.content


def git_path(git_dir: bytes, name: bytes) -> bytes:
    """A ref or the index is changed through git. No file has such a path."""
    return git_dir + b"//" + name


def is_of_git(path: bytes) -> bool:
    return b"//" in path or b"/.git/" in path + b"/"
