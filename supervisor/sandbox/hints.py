"""Sandbox hints: telling the model when the sandbox probably made a command fail, and what to do."""

import re
from typing import NamedTuple

from ..processes.profile import Backend
from ..remedies import LEAVE_SANDBOX, Audience
from ..settings.schema import Settings


class _Hint(NamedTuple):
    sign: str
    cause: str
    setting: str | None  # With which the user could make room for it.


_WRITES = "only the workspace and the temporary folder are writable, and .git only to git"
_ALWAYS = (
    _Hint(r"Read-only file system|EROFS", _WRITES, "sandbox_write"),
    _Hint(
        r"\(publickey|could not read Username|Host key verification|Unable to locate credentials"
        r"|E401|ENEEDAUTH",
        "it hides credentials",
        "sandbox_read",
    ),
    _Hint(r"docker\.sock|connect to bus|(?<![\w.])(/var)?/run/\w", "it hides sockets", "sandbox_sockets"),
    _Hint(
        r"No such process", "a command sees only its own processes; stop_server ends a background job", None
    ),
)
_WITH_MOUNTS = _Hint(
    r"/tmp/.{0,200}No such file|No such file.{0,40}/tmp/", "it has a /tmp of its own", "sandbox_read"
)
_WITHOUT_MOUNTS = _Hint(
    r"Permission denied|not permitted|EACCES|EPERM",
    "only the workspace and $TMPDIR are writable, and it hides the home folder",
    "sandbox_write or sandbox_read",
)
_WITHOUT_NETWORK = _Hint(
    r"(?i)network is unreachable|resolve host|name resolution|ENETUNREACH|EAI_AGAIN|ENOTFOUND"
    r"|connection refused|(failed to|couldn't) connect|connect.{0,80}permission denied",
    "it has no network",
    "sandbox_network",
)
# These have a better way than leaving the sandbox, or than the setting that their error suggests.
_PARTICULAR = {
    r"(node_modules|venv|vendor|target)\b[^\n]{0,40}(Device or resource busy)|EBUSY[^\n]*node_modules": (
        "In a worktree, a folder of dependencies is a mount point. It has been emptied, but cannot itself be "
        "removed or renamed: go on with the empty folder."
    ),
    r"EROFS[^\n]*lint-staged_unstaged\.patch|Merge state could not be restored": (
        "The sandbox kept lint-staged from tidying up in .git, after it had restored the files. So do not "
        "apply its backup stash: fix what the check found, and commit again."
    ),
    r"ERR_PNPM_(UNEXPECTED_STORE|ABORTED_REMOVE_MODULES_DIR)": (
        "The sandbox may be the cause: it has a pnpm store of its own. To install from that, run "
        "`pnpm install --config.confirmModulesPurge=false`."
    ),
    r"(?i)(\.s\.PGSQL\.\d+|mysqld?\.sock|redis[\w-]*\.sock)[^\n]{0,40}(No such file|denied|\(2\)|\(13\))"
    r"|ENOENT \S*\.s\.PGSQL\.": (
        "The sandbox may be the cause: it hides sockets. Connect to the database by TCP (host localhost), "
        "or the user can add the socket to sandbox_sockets in their settings."
    ),
}
_GNUPG = _Hint(r"gpg: [^\n]*\.gnupg", "it hides the user's keyring", None)
# With mounts, the git broker has asked the user already.
_SIGNING = _Hint(r"failed to sign", "it hides the user's signing key", None)
_WHEN_ISOLATED = (
    "You can write only in your own worktree. Install packages in a virtual environment there: installing "
    "into one of the user's would break it once your worktree is gone."
)


def sandbox_hint(
    output: str,
    has_failed: bool,
    backend: Backend,
    settings: Settings,
    audience: Audience,
    *,
    is_isolated: bool = False,
) -> str | None:
    for sign, advice in _PARTICULAR.items():
        if re.search(sign, output):
            return advice
    hints = [_GNUPG, *_ALWAYS, *([_WITH_MOUNTS] if backend.has_mounts else [_SIGNING, _WITHOUT_MOUNTS])]
    hints = ([] if settings.sandbox_network else [_WITHOUT_NETWORK]) + hints
    # A refused write counts even where a later part of the command hid the exit code.
    for hint in hints if has_failed else _ALWAYS[:1]:
        if re.search(hint.sign, output):
            if is_isolated and hint in (_ALWAYS[0], _WITHOUT_MOUNTS):
                return f"The sandbox may be the cause: {hint.cause}. {_WHEN_ISOLATED}"
            leaving = "" if settings.sandbox == "require" else audience.advise(LEAVE_SANDBOX)
            ways = [leaving] if leaving else []
            if hint.setting:
                ways.append(f"the user can change {hint.setting} in their settings")
            advice = f" If the task needs this, {', or '.join(ways)}." if ways else ""
            return f"The sandbox may be the cause: {hint.cause}.{advice}"
    return None
