"""Reading a repository's state with git, which runs no program that the repository names."""

import contextlib
import functools
import os
import subprocess
from collections.abc import Iterable, Iterator
from typing import IO

from .formats import Listing, Node
from .store import Store

HEAD, STASH, INDEX, SYMBOLIC = b"HEAD", b"refs/stash", b"index", b"ref: "
OBJECT_STORES = (b"objects", b"lfs")
# Under reftable these are no files.
_OF_AN_OPERATION = (b"CHERRY_PICK_HEAD", b"REVERT_HEAD", b"REBASE_HEAD")
_OF_A_REMOTE = (b"refs/remotes/", b"refs/prefetch/")  # They say what a remote has, which undo cannot change.
_OPTIONS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "safe.directory=*",
    "log.showSignature=false",
)
_VARIABLES = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
Entries = dict[bytes, list[bytes]]  # Of an index: for each path, its mode, object and stage.


class GitError(OSError):
    pass


class Git:
    def __init__(self, git_dir: bytes) -> None:
        self.git_dir = git_dir

    def run(
        self, *arguments: str | bytes, stdin: bytes = b"", index: str = "", **streams: IO[bytes]
    ) -> bytes:
        """`streams` may have a `source` in place of `stdin`, and a `sink` for the output."""
        options = (word for option in _OPTIONS for word in ("-c", option))
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            **_VARIABLES,
            **({"GIT_INDEX_FILE": index} if index else {}),
        }
        run = functools.partial(
            subprocess.run,
            ["git", *options, b"--git-dir=" + self.git_dir, *arguments],
            input=None if "source" in streams else stdin,
            stdin=streams.get("source"),
            stdout=streams.get("sink", subprocess.PIPE),
            stderr=subprocess.PIPE,
            env=env,
            cwd="/",
            check=False,
        )
        if (done := run()).returncode < 0 and not streams:  # Being killed says nothing of the repository.
            done = run()
        if done.returncode:
            raise GitError(
                0, done.stderr.decode(errors="replace").strip().partition("\n")[0][:200] or "git failed"
            )
        return done.stdout or b""

    def objects(self, names: Iterable[bytes]) -> list[bytes | None]:
        """The one that each name stands for, if it exists."""
        lines = self.run(
            "cat-file", "--batch-check=%(objectname)", stdin=b"".join(one + b"\n" for one in names)
        )
        return [None if b" " in line else line for line in lines.splitlines()]

    def refs(self) -> Listing | None:
        """With HEAD, and the stash as one. None if this is no repository, or a broken one."""
        try:
            rows = self.run(
                "for-each-ref", "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(worktreepath)"
            )
            commit, *others = self.objects((HEAD, *_OF_AN_OPERATION))
            refs = {name: Node("ref", one) for name, one in zip(_OF_AN_OPERATION, others, strict=True) if one}
            branch = b""
            for name, value, symbolic, mark, worktree in (row.split(b"\0") for row in rows.splitlines()):
                branch = name if mark == b"*" else branch
                if not (symbolic or name.startswith(_OF_A_REMOTE)):
                    refs[name] = Node("ref", value, is_elsewhere=bool(worktree) and mark != b"*")
            if STASH in refs:
                refs[STASH] = Node("ref", self.run("log", "-g", "--format=%H %gs", STASH, "--"))
            if branch and not commit:  # Its objects are gone.
                return None
            branch = branch if commit else self.run("symbolic-ref", "HEAD").strip()
        except (OSError, ValueError):
            return None
        refs[HEAD] = Node("ref", SYMBOLIC + branch if branch else commit or b"", commit=commit or b"")
        return refs

    def rows(self, store: Store, index: Node | None) -> list[bytes]:
        """An index's entries unparsed, which is far quicker to compare."""
        with copy_of(store, index) as path:
            return self.run("ls-files", "--stage", "--full-name", "-z", index=path).split(b"\0")[:-1]

    def entries(self, store: Store, index: Node | None) -> Entries:
        entries: Entries = {}
        for row in self.rows(store, index):
            entry, _, name = row.partition(b"\t")
            entries.setdefault(name, []).append(entry)
        return entries


def files_of_ref(git_dir: bytes, name: bytes) -> list[bytes]:
    """Those whose time says when it was last changed."""
    places = [git_dir, *([git_dir + b"/../.."] if os.path.exists(git_dir + b"/commondir") else [])]

    def existing(*names: bytes) -> list[bytes]:
        return [path for place in places for one in names if os.path.exists(path := os.path.join(place, one))]

    tables = [] if name == INDEX else existing(b"reftable")
    return tables or existing(name) or existing(b"packed-refs", os.path.dirname(name))


def commits_of(ref: Node | None) -> list[bytes]:
    """None for a symbolic one, and several for the stash."""
    is_direct = ref and not ref.content.startswith(SYMBOLIC)
    return [line.split()[0] for line in ref.content.splitlines()] if ref and is_direct else []


@contextlib.contextmanager
def copy_of(store: Store, saved: Node | None) -> Iterator[str]:
    """The path of a temporary file with its content. For None, no file is there."""
    import tempfile  # Few sessions get here.

    with tempfile.TemporaryDirectory(prefix="git-", dir=store.folder) as folder:
        if saved:
            with open(f"{folder}/copy", "wb") as file:
                file.writelines(store.content(saved))
        yield f"{folder}/copy"
