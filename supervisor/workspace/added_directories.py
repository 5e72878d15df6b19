"""Adding a working directory besides the one that the session started in."""

import os
from pathlib import Path

import msgspec

from ..errors import UsageError
from .credentials import Credentials
from .paths import Workspace

_SYSTEM_FOLDERS = ("/dev", "/proc", "/run", "/sys")


def with_folder(workspace: Workspace, name: str, credentials: Credentials) -> Workspace:
    folder = Path(os.path.realpath(workspace.root / os.path.expanduser(name)))
    credentials.look()
    if not folder.is_dir():
        fault = "is a file. Name its folder" if folder.exists() else "does not exist. Create it first"
    elif Path.home().resolve().is_relative_to(folder):
        fault = "holds your whole home folder. Name the folder that the work is in"
    elif credentials.is_sensitive(folder) or any(
        Path(store).is_relative_to(folder) for store in credentials.stores
    ):
        fault = "holds credentials or bosun's own files. Name another folder"
    elif any(map(folder.is_relative_to, _SYSTEM_FOLDERS)) and not folder.is_relative_to("/run/media"):
        fault = "belongs to the system. Name another folder"
    elif workspace.holds(folder):
        return workspace
    else:
        return msgspec.structs.replace(workspace, added=(*workspace.added, folder))
    raise UsageError(f"Cannot add {name}: it {fault}.")
