"""Watching a git that has `.git` writable.

It can start only its own programs. Any other fails with ENOEXEC, upon which git hands it to `/bin/sh`, and
that is a shim here, which has the command run it. Each change of a file waits until it has been judged.
"""

import errno
import os
from pathlib import Path
from typing import Literal

from ...protocol.brokers import GitChange, GitWatch
from ...protocol.system.seccomp import Condition, SystemCall
from .git_changes import Change, concern_of
from .git_locks import GitLocks
from .link import Link

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CURRENT_DIRECTORY, _REMOVES_DIRECTORY = -100, 0x200
# Where a call has a path: the indexes of its directory, if it takes one, and of the name.
_At = tuple[int | None, int]
_OPENS: dict[str, tuple[_At, int | None]] = {  # With the index of the flags.
    "open": ((None, 0), 1),
    "openat": ((0, 1), 2),
    "creat": ((None, 0), None),
    "truncate": ((None, 0), None),
}
_REMOVES: dict[str, _At] = {"unlink": (None, 0), "unlinkat": (0, 1)}
_SYMLINKS: dict[str, _At] = {"symlink": (None, 1), "symlinkat": (1, 2)}
_MOVES: dict[str, tuple[_At, _At]] = {
    **dict.fromkeys(("rename", "link"), ((None, 0), (None, 1))),
    **dict.fromkeys(("renameat", "renameat2", "linkat"), ((0, 1), (2, 3))),
}
_CHECKING_OUT = frozenset({
    "am", "bisect", "bisect--helper", "checkout", "cherry-pick", "merge", "pull", "rebase", "reset",
    "restore", "revert", "sparse-checkout", "stash", "switch",
})  # fmt: skip
_UNUSED = ("execveat", "openat2", "io_uring_setup")
_VALUED_OPTIONS = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--super-prefix", "--config-env")


class GitWatcher:
    def __init__(self, link: Link, watch: GitWatch, locks: GitLocks) -> None:
        self._link, self._locks = link, locks
        self._programs, self._guarded, self._workspace, self._staged, self._settings = (
            [os.fsdecode(path) for path in paths]
            for paths in (watch.programs, watch.guarded, watch.workspace, watch.staged, watch.settings)
        )
        self._made: set[str] = set()
        self.calls: dict[str, Condition] = {
            **dict.fromkeys(("execve", *_REMOVES, *_SYMLINKS, *_MOVES, *_UNUSED)),
            **{name: (flags, _WRITING) if flags else None for name, (_, flags) in _OPENS.items()},
        }

    def handle(self, call: SystemCall) -> None:
        try:
            error = self._error_for(call)
        except OSError as fault:  # The kernel would not have found the path either.
            error = fault.errno or errno.EACCES
        if error:
            call.answer(error)
        else:
            call.proceed()

    def _error_for(self, call: SystemCall) -> int:
        if call.name == "execve":
            return 0 if call.string(0) in self._programs else errno.ENOEXEC
        if call.name in _OPENS:
            at, flags = _OPENS[call.name]
            given = call.integer(flags) if flags else 0
            path = _path_in(call, at)
            if given & os.O_EXCL and os.path.lexists(path):
                return 0  # It fails by itself.
            path = os.path.realpath(path) if os.path.islink(path) else path
            return self._judge(call, "append" if given & os.O_APPEND else "write", path)
        if call.name in _REMOVES:
            is_rmdir = call.name == "unlinkat" and call.integer(2) & _REMOVES_DIRECTORY
            path = _path_in(call, _REMOVES[call.name])
            return 0 if is_rmdir or _is_directory(path) else self._judge(call, "remove", path)
        if call.name in _SYMLINKS:
            is_probe = call.string(0) == "testing"  # As `git init` learns whether links work.
            return self._judge(call, "write" if is_probe else "import", _path_in(call, _SYMLINKS[call.name]))
        if call.name in _MOVES:
            return self._judge_move(call, *(_path_in(call, at) for at in _MOVES[call.name]))
        return errno.ENOSYS

    def _judge_move(self, call: SystemCall, source: str, target: str) -> int:
        is_link, is_inner = call.name.startswith("link"), self._name_in_git(source) is not None
        if is_link and not is_inner:
            return errno.EXDEV if self._name_in_git(target) is not None else 0  # Git then makes a copy.
        if is_link and self._name_in_git(target) is None:
            return errno.EXDEV  # Through such a link, a command could write to the file.
        if not is_link and (error := self._judge(call, "remove", source)):
            return error
        return self._judge(call, "replace" if is_inner else "import", target, source)

    def _judge(
        self,
        call: SystemCall,
        action: Literal["write", "append", "remove", "replace", "import"],
        path: str,
        source: str | None = None,
    ) -> int:
        if (name := self._name_in_git(path)) is None:
            is_setting = any(f"{path}/".startswith(f"{folder}/") for folder in self._settings)
            if is_setting and _subcommand_of(call.thread) not in _CHECKING_OUT:
                return self._link.ask(GitChange("program", os.fsencode(path)))
            return 0
        exists, lock = os.path.lexists(path), f"{path}.lock"
        is_locked = source == lock if source else os.path.lexists(lock)
        is_old = exists and path not in self._made
        change = Change(action, name, _subcommand_of(call.thread), is_old, _is_directory(path), is_locked)
        if (concern := concern_of(change)) and self._link.ask(GitChange(concern, os.fsencode(path))):
            return errno.EACCES
        if action == "remove":
            self._locks.note_removed(path)
        elif not exists:
            self._made.add(path)
            if source is None:
                self._locks.note_created(path)
        return 0

    def _name_in_git(self, path: str) -> str | None:
        """None if it is in no git directory that is watched."""
        if any(path.startswith(f"{folder}/") for folder in self._staged):
            return None
        for folder in self._guarded:
            if f"{path}/".startswith(f"{folder}/"):
                return path[len(folder) + 1 :]
        for folder in self._workspace:
            if path.startswith(f"{folder}/") and "/.git/" in (inner := f"{path[len(folder) :]}/"):
                return inner.partition("/.git/")[2].rstrip("/")
        return None


def _path_in(call: SystemCall, at: _At) -> str:
    """With the links of its directory resolved."""
    directory = _CURRENT_DIRECTORY if at[0] is None else call.integer(at[0])
    process = f"/proc/{call.thread}"
    start = f"{process}/cwd" if directory == _CURRENT_DIRECTORY else f"{process}/fd/{directory}"
    written = call.string(at[1])
    for own in ("/proc/self/", "/proc/thread-self/"):
        written = written.replace(own, f"{process}/")
    parent, name = os.path.split(os.path.join(start, written).rstrip("/"))
    descriptor = os.open(parent or "/", os.O_PATH)
    try:
        return os.path.normpath(os.path.join(os.readlink(f"/proc/self/fd/{descriptor}"), name))
    finally:
        os.close(descriptor)


def _is_directory(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _subcommand_of(thread: int) -> str:
    words = iter(os.fsdecode(Path(f"/proc/{thread}/cmdline").read_bytes()).split("\0")[1:])
    for word in words:
        if word in _VALUED_OPTIONS:
            next(words, None)
        elif not word.startswith("-"):
            return word
    return ""
