"""Watching a git that has `.git` writable.

It can start only its own programs. Any other fails with ENOEXEC, upon which git hands it to `/bin/sh`, and
that is a shim here, which has the command run it. Each change of a file waits until it has been judged.
"""

import errno
import os
import re
from functools import partial
from pathlib import Path
from typing import Literal

from ...protocol.brokers import GitChange, GitWatch
from ...protocol.system.seccomp import CAN_ACT_FOR_CALLS, Condition, SystemCall
from .file_calls import At, entry_at, open_for, written_path
from .git_changes import Change, concern_of
from .git_locks import GitLocks
from .link import Link

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_REMOVES_DIRECTORY = 0x200
_OWN_STREAM = re.compile(r"/dev/(null|tty|stdout|stderr|fd/(\d+))")
_STREAMS = {"stdout": "1", "stderr": "2"}
# With the index of the flags.
_OPENS: dict[str, tuple[At, int]] = {"open": ((None, 0), 1), "openat": ((0, 1), 2)}
_REMOVES: dict[str, At] = {"unlink": (None, 0), "unlinkat": (0, 1)}
_SYMLINKS: dict[str, At] = {"symlink": (None, 1), "symlinkat": (1, 2)}
_MOVES: dict[str, tuple[At, At]] = {
    **dict.fromkeys(("rename", "link"), ((None, 0), (None, 1))),
    **dict.fromkeys(("renameat", "renameat2", "linkat"), ((0, 1), (2, 3))),
}
_CHECKING_OUT = frozenset({
    "am", "bisect", "bisect--helper", "checkout", "cherry-pick", "merge", "pull", "rebase", "reset",
    "restore", "revert", "sparse-checkout", "stash", "switch",
})  # fmt: skip
_UNUSED = ("creat", "truncate", "execveat", "openat2", "io_uring_setup")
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
            **{name: (flags, _WRITING) for name, (_, flags) in _OPENS.items()},
        }

    def handle(self, call: SystemCall) -> None:
        try:
            if call.name in _OPENS:
                self._open(call, *_OPENS[call.name])
            elif call.name in _REMOVES:
                self._remove(call, _REMOVES[call.name])
            elif call.name in _SYMLINKS:
                self._symlink(call, _SYMLINKS[call.name])
            elif call.name in _MOVES:
                self._move(call, *_MOVES[call.name])
            elif call.name == "execve" and call.string(0) in self._programs:
                call.proceed()
            else:
                call.answer(errno.ENOEXEC if call.name == "execve" else errno.ENOSYS)
        except OSError as fault:  # As the kernel would have answered.
            call.answer(fault.errno or errno.EACCES)

    def _open(self, call: SystemCall, at: At, flags_at: int) -> None:
        flags, path = call.integer(flags_at), written_path(call, at)
        action = "append" if flags & os.O_APPEND else "write"
        if own := _OWN_STREAM.fullmatch(path):  # No other process can redirect these.
            number = own[2] or _STREAMS.get(own[1])
            target = os.readlink(f"/proc/{call.thread}/fd/{number}") if number else path
            if error := self._judge(call, action, target):
                call.answer(error)
            else:
                call.proceed()
            return
        follows_a_link = os.path.islink(path) and not flags & (os.O_EXCL | os.O_NOFOLLOW)
        with entry_at(os.path.realpath(path) if follows_a_link else path) as entry:
            if flags & os.O_EXCL and os.path.lexists(entry.path):
                call.answer(errno.EEXIST)
            elif _is_left_to_us(call, self._judge(call, action, entry.path)):
                try:
                    open_for(call, entry, flags, call.integer(flags_at + 1))
                except FileExistsError:  # Another git has been quicker, and the lock is not ours to remove.
                    self._locks.note_removed(entry.path)
                    raise

    def _remove(self, call: SystemCall, at: At) -> None:
        is_rmdir = call.name == "unlinkat" and call.integer(2) & _REMOVES_DIRECTORY
        with entry_at(written_path(call, at)) as entry:
            error = 0 if is_rmdir or _is_directory(entry.path) else self._judge(call, "remove", entry.path)
            if _is_left_to_us(call, error):
                (os.rmdir if is_rmdir else os.unlink)(entry.name, dir_fd=entry.directory)
                call.answer(0)

    def _symlink(self, call: SystemCall, at: At) -> None:
        target = call.string(0)
        action = "write" if target == "testing" else "import"  # As `git init` learns whether links work.
        with entry_at(written_path(call, at)) as entry:
            if _is_left_to_us(call, self._judge(call, action, entry.path)):
                os.symlink(target, entry.name, dir_fd=entry.directory)
                call.answer(0)

    def _move(self, call: SystemCall, source_at: At, target_at: At) -> None:
        has_flags = call.name in ("renameat2", "linkat") and call.integer(4)  # Git gives none.
        with entry_at(written_path(call, source_at)) as old, entry_at(written_path(call, target_at)) as new:
            if _is_left_to_us(
                call, errno.EINVAL if has_flags else self._judge_move(call, old.path, new.path)
            ):
                move = (
                    os.rename if call.name.startswith("rename") else partial(os.link, follow_symlinks=False)
                )
                move(old.name, new.name, src_dir_fd=old.directory, dst_dir_fd=new.directory)
                call.answer(0)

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


def _is_left_to_us(call: SystemCall, error: int) -> bool:
    """If not, it has been answered."""
    if error:
        call.answer(error)
    elif not CAN_ACT_FOR_CALLS:
        call.proceed()
    return not error and CAN_ACT_FOR_CALLS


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
