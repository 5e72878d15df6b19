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
    action, is_old = change.action, change.is_old
    if action == "import":
        return "program"
    if (
        action == "remove"
        and is_old
        and change.name.startswith("worktrees/")
        and change.subcommand == "worktree"
    ):
        return "worktree"
    if action == "remove" and is_old and change.name and change.subcommand in ("clean", "rm"):
        return "history"  # Of a nested repository, before the first of its files has gone.
    if action == "remove" and change.is_directory:
        return "history" if is_old and not change.name.startswith(("refs/", "logs/", "rebase-")) else None
    if not change.name:
        is_usual = action in ("write", "remove") and change.subcommand in _MAKE_GIT_FILES
        return None if is_usual else "program"
    if not (role := _ROLES.fullmatch(change.name)):
        return None
    if action == "remove" and (not is_old or role["worktree"]):
        return None
    if role["hook"]:
        return "program"
    if role["pointer"]:
        return None if action != "append" and change.subcommand in _MAKE_WORKTREES else "program"
    if role["config"]:
        if action == "remove":
            return "history" if role["config"] == "config" else None
        return "config" if action == "replace" and change.is_locked else "program"
    if role["object"]:
        is_usual = action == "replace" and not change.is_locked  # With the same content.
    elif role["ref"]:
        is_usual = action == "replace" or (action == "remove" and change.is_locked)
    else:
        is_usual = action == "append" or (action == "remove" and not change.name.endswith("HEAD"))
        is_usual = is_usual or change.name.startswith("logs/refs/remotes/")
    return "history" if is_old and not is_usual else None
