"""Messages for the operating system's errors, which tell the model what to do next."""

import errno
import os
from pathlib import Path

from .lookalikes import difference, lookalike_of
from .paths import Workspace

_MAX_NAMES_COMPARED = 5000
_DENIED = "Permission denied for {path}. Check its mode and owner, and those of its folder."
_FULL = "The disk is full, so {path} cannot be written. Free some space, or tell the user."
_MESSAGES = {
    errno.EACCES: _DENIED,
    errno.EPERM: _DENIED,
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EROFS: "{path} is on a read-only file system, or the sandbox protects it. Use another place.",
    errno.ENAMETOOLONG: "The name {path} is too long for the file system. Use a shorter one.",
    errno.ENOTDIR: "Part of the path {path} is a file where a folder is needed. Check the path.",
    errno.EISDIR: "{path} is a folder. Name a file in it.",
    errno.EEXIST: "{path} already exists. Choose another name, or remove it first.",
    errno.ELOOP: "{path} is a link that cannot be followed. List its folder to see where it points.",
}


def os_error(number: int, path: str | Path) -> OSError:
    """The error that the system would raise, for a fault that was foreseen."""
    return OSError(number, os.strerror(number), os.fspath(path))


def explain(error: OSError, workspace: Workspace, path: Path | None = None) -> str:
    """`path` overrides the error's own, which may name a temporary file."""
    if path is None and error.filename is None:
        return f"The system reported: {error.strerror or error}. Try again, or tell the user."
    path = path or Path(os.fsdecode(error.filename))
    if error.errno == errno.ENOENT and "\ufffd" in str(path):
        return f"{workspace.show(path)} has a name that is not UTF-8. Reach it with a command and a wildcard."
    if error.errno == errno.ENOENT:
        return f"{workspace.show(path)} does not exist. {_suggest(path, workspace)}"
    template = _MESSAGES.get(error.errno or 0, "{path}: {reason}. Try again, or tell the user.")
    return template.format(path=workspace.show(path), reason=error.strerror or error)


def _suggest(path: Path, workspace: Workspace) -> str:
    import difflib  # Most workers never need it.

    missing = path
    while not os.path.lexists(missing.parent):
        missing = missing.parent
    if lookalike := lookalike_of(missing):
        return difference(path, lookalike / path.relative_to(missing), workspace)
    try:
        names = os.listdir(missing.parent)[:_MAX_NAMES_COMPARED]
    except OSError:
        names = []
    by_folded = {name.casefold(): name for name in names if name != missing.name}
    if close := difflib.get_close_matches(missing.name.casefold(), by_folded, n=1, cutoff=0.7):
        return f"Did you mean {workspace.show(missing.parent / by_folded[close[0]])}?"
    return f"List {workspace.show(missing.parent)} to see what is there, or search by name."
