"""Naming a project, and recognising its folder after it has been renamed or moved within its file system.

`folders/<identity>` holds the path at which bosun last saw the folder, and `folders/<project>` the identity
of the folder that it last saw at that path.
"""

import contextlib
import hashlib
import os
from pathlib import Path

from ...protocol.system.atomic import replace_file
from ...protocol.system.linux import created_ns


def project_name(workspace: Path) -> str:
    """For what bosun keeps of a project in its home."""
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]


def earlier_path(home: Path, folder: Path) -> Path | None:
    """Where it has come from. Not a path at which another folder has been used since."""
    if (seen := _last_seen(home, folder)) == folder:
        return None
    if seen and _last_seen(home, seen) != seen:  # Otherwise it has two paths.
        return seen
    remember(home, folder)
    return None


def remember(home: Path, folder: Path) -> None:
    """What is kept under this path is now this folder's, so one that was here before cannot take it along."""
    records = home / "folders"
    owner = records / project_name(folder)
    with contextlib.suppress(OSError):
        if (earlier := records / os.fsdecode(owner.read_bytes())).read_bytes() == bytes(folder):
            earlier.unlink()
    with contextlib.suppress(OSError):
        (record := _record(home, folder)).parent.mkdir(mode=0o700, exist_ok=True)
        replace_file(owner, record.name.encode(), syncs=False)
        replace_file(record, bytes(folder), syncs=False)


def _last_seen(home: Path, folder: Path) -> Path | None:
    with contextlib.suppress(OSError):
        if path := _record(home, folder).read_bytes():
            return Path(os.fsdecode(path))
    return None


def _record(home: Path, folder: Path) -> Path:
    """An inode's number alone would not do: a new folder often gets that of one just deleted."""
    status = folder.stat()
    created = getattr(status, "st_birthtime", None) or created_ns(bytes(folder))
    return home / "folders" / f"{status.st_ino}-{created}"
