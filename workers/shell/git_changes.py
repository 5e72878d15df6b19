"""Which changes inside a git directory need the user: those that make git run a program or lose history."""

import re
from typing import Literal, NamedTuple

Concern = Literal["config", "program", "history", "worktree"]

# A submodule's name may have slashes in it.
_INNER_REPOSITORY = r"(?:modules/(?:(?!refs/|logs/)[^/]+/)+?)?(?P<worktree>worktrees/[^/]+/)?"
_ROLES = re.compile(
    _INNER_REPOSITORY + r"(?:(?P<hook>hooks(?:/(?!.*\.sample$).*)?)"
    r"|(?P<config>config(?:\.worktree)?)"
    r"|(?P<pointer>commondir|gitdir)"
    r"|(?P<object>objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/pack-.*\.(?:pack|idx)|info/alternates)|lfs/objects/.*)"
    r"|(?P<ref>HEAD|packed-refs|refs/.*(?<!\.lock)|reftable/tables\.list)"
    r"|(?P<reflog>logs/(?:HEAD|refs/(?!stash$).*(?<!\.lock))))",
    re.DOTALL,
)
# They write nothing there but a pointer of git's own making. Others can be told where to put their output.
_MAKE_WORKTREES = frozenset({"worktree", "submodule--helper"})
_MAKE_GIT_FILES = _MAKE_WORKTREES | {
    "checkout",
    "clone",
    "init",
    "mv",
    "read-tree",
    "reset",
    "restore",
    "rm",
    "switch",
}


class Change(NamedTuple):
    action: Literal["write", "append", "remove", "replace", "import"]  # The last comes from outside `.git`.
    name: str  # Below the git directory. Empty for `.git` itself.
    subcommand: str  # Of the process that makes it.
    is_old: bool  # The file exists, and this call of git has not made it.
    is_directory: bool = False
    is_locked: bool = False  # Git's way of changing it: beside it is its `.lock`, which is also the source.


def concern_of(change: Change) -> Concern | None:
    if change.action == "import":
        return "program"
    if not (change.name or change.is_directory):
        is_usual = change.action in ("write", "remove") and change.subcommand in _MAKE_GIT_FILES
        return None if is_usual else "program"
    if change.action == "remove":
        return _concern_of_removal(change) if change.is_old else None
    if not (role := _ROLES.fullmatch(change.name)):
        return None
    if role["hook"]:
        return "program"
    if role["pointer"]:
        return None if change.action != "append" and change.subcommand in _MAKE_WORKTREES else "program"
    if role["config"]:
        return "config" if change.action == "replace" and change.is_locked else "program"
    if role["reflog"]:
        is_usual = change.action == "append" or change.name.startswith("logs/refs/remotes/")
    else:  # An object is replaced only by the same content, and never through a lock.
        is_usual = change.action == "replace" and not (role["object"] and change.is_locked)
    return "history" if change.is_old and not is_usual else None


def _concern_of_removal(change: Change) -> Concern | None:
    if change.name.startswith("worktrees/") and change.subcommand == "worktree":
        return "worktree"
    if change.subcommand in ("clean", "rm"):  # A nested repository, before the first of its files has gone.
        return "history"
    if change.is_directory:
        return None if change.name.startswith(("refs/", "logs/", "rebase-")) else "history"
    if not (role := _ROLES.fullmatch(change.name)) or role["worktree"]:
        return None
    if role["hook"] or role["pointer"]:
        return "program"
    is_usual = (role["ref"] and change.is_locked) or (role["reflog"] and not change.name.endswith("HEAD"))
    return None if is_usual or role["config"] == "config.worktree" else "history"
