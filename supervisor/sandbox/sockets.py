"""Where the machine's sockets are. Most lead to a way out, and a read-only mount stops no connection."""

import os
from collections.abc import Mapping

from ..processes.profile import is_within
from .rights import resolve_paths

_PLACES = (
    "/run", "/var/run", "/var/lib/lxd", "/var/lib/incus", "/var/snap/lxd/common", "/mnt/wslg", "/mnt/wsl",
    "~/.docker/run", "~/.docker/desktop", "~/.colima", "~/.lima", "~/.orbstack", "~/.rd", "~/.1password",
)  # fmt: skip
_VARIABLES = ("XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "TMUX_TMPDIR")


def socket_places(env: Mapping[str, str]) -> list[str]:
    places = [*_PLACES, *(env[name] for name in _VARIABLES if os.path.isabs(env.get(name, "")))]
    return [path for path in set(resolve_paths(places)) if not is_within(path, "/tmp") and path != "/"]
