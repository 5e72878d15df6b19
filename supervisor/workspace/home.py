"""The user's home folder, which is hidden from commands and file tools but for what they need."""

import contextlib
import os
import pwd
from collections.abc import Iterator, Mapping

# The accounts of services have such homes, and nothing would run without them.
_SYSTEM = ("/bin/", "/dev/", "/etc/", "/proc/", "/sbin/", "/usr/bin/", "/usr/sbin/", "/usr/lib/")
# Below a home. Each holds the files of many unrelated programs.
_SHARED = (
    ".cache",
    ".config",
    ".local/share",
    ".local/state",
    "Library/Application Support",
    "Library/Caches",
)
_XDG = {"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache"}
_MAX_LINKS = 40


class Home:
    """HOME, and the account's own home where that is another."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        names = [env.get("HOME", "")]
        with contextlib.suppress(KeyError):
            names.append(pwd.getpwuid(os.getuid()).pw_dir)
        self.names = list(dict.fromkeys(filter(os.path.isabs, names)))
        real = dict.fromkeys(map(os.path.realpath, self.names))
        self.folders = [
            one
            for one in real
            if one not in ("/", "/tmp", "/usr", "/var") and not f"{one}/".startswith(_SYSTEM)
        ]
        self._wide = [f"{folder}/{name}/" for folder in self.folders for name in _SHARED] + ["/tmp/"]

    def holds(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{folder}/") for folder in self.folders)

    def may_hold(self, path: str) -> bool:
        """For a path whose links are not resolved."""
        return path.startswith((*self.names, *self.folders))

    def is_too_wide(self, path: str) -> bool:
        """For a home, a folder that holds one, and folders such as ~/.config."""
        start = path.rstrip("/") + "/"
        return any(wide.startswith(start) for wide in self._wide)

    def expand(self, name: str) -> str:
        return f"{self.names[0]}{name[1:]}" if self.names and f"{name}/".startswith("~/") else name

    def places(self, name: str) -> list[str]:
        """Where a path below a home may be, given the XDG variables. HOME's come first."""
        moved = [
            self._env[variable] + name.removeprefix(usual)
            for variable, usual in _XDG.items()
            if name.startswith(f"{usual}/") and os.path.isabs(self._env.get(variable, ""))
        ]
        return [*moved, *(f"{home}/{name}" for home in self.names)]


def links_on_the_way(path: str) -> Iterator[tuple[str, str]]:
    """Each link that the kernel follows for this absolute path, with its text."""
    at, rest, followed = "/", path.split("/")[::-1], 0
    while rest and followed < _MAX_LINKS:
        step = os.path.normpath(os.path.join(at, rest.pop()))
        try:
            text = os.readlink(step)
        except (OSError, ValueError):
            at = step
            continue
        yield step, text
        at, followed = "/" if text.startswith("/") else at, followed + 1
        rest += text.split("/")[::-1]


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (OSError, ValueError):
        return []


def text_of(path: str, max_bytes: int = 2**20) -> str:
    """Empty for what is missing or no regular file, since a pipe would never answer."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(max_bytes).decode("utf-8-sig", "surrogateescape")
    return ""
