"""Credential paths: where users keep keys and tokens.

The gate asks about these paths, searches skip them, the sandbox hides them.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

# Below a home folder. Where a whole folder can be hidden it is, since a mask on a file is easily lost.
_STORES = (
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".oci", ".docker/config.json", ".password-store",
    ".config/gh", ".config/glab-cli", ".config/hub", ".config/gcloud", ".config/op", ".config/doctl",
    ".config/rclone", ".config/sops", ".config/github-copilot", ".config/git/credentials",
    ".config/containers/auth.json", ".local/share/keyrings", "Library/Keychains",
    ".netrc", ".npmrc", ".pypirc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token",
    ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json",
    ".cache/huggingface/token", ".claude/.credentials.json", ".claude.json", ".codex/auth.json",
    ".local/share/opencode/auth.json", ".mozilla", ".config/google-chrome", ".config/chromium",
    ".bash_history", ".zsh_history",
)  # fmt: skip
_STORE_VARIABLES = (
    "AWS_SHARED_CREDENTIALS_FILE", "GH_CONFIG_DIR", "GNUPGHOME", "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG", "NETRC",
)  # fmt: skip
_FILE_NAMES = (".env", ".env.*", "*.env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_TEMPLATE_WORDS = ("example", "sample", "template", "dist", "defaults")


def _wild(pattern: str) -> str:
    return re.escape(pattern).replace(r"\*", "[^/]*")


_SENSITIVE = (
    rf"/({'|'.join(map(re.escape, _STORES))})(/|$)"
    rf"|/(?!([^/]*\.)?({'|'.join(_TEMPLATE_WORDS)})(\.env)?$)({'|'.join(map(_wild, _FILE_NAMES))})$"
    r"|^/proc/.*/environ$|^/etc/g?shadow$"
)


def is_named_like_a_secret(path: Path) -> bool:
    return bool(re.search(_SENSITIVE, str(path), re.IGNORECASE))


class Credentials:
    def __init__(self, env: Mapping[str, str], bosun_home: Path) -> None:
        home, config = env.get("HOME") or os.path.expanduser("~"), env.get("XDG_CONFIG_HOME")
        self._bosun_home = bosun_home
        self._places = [f"{home}/{store}" for store in _STORES]
        self._places += [
            config + s.removeprefix(".config") for s in _STORES if config and s.startswith(".config/")
        ]
        self._places += filter(
            os.path.isabs, ":".join(env.get(name, "") for name in _STORE_VARIABLES).split(":")
        )
        self._found: list[str] = []
        self.ordinary: list[Path] = []  # Folders in bosun's home that the model may read.
        self.skill_folders: list[Path] = []  # As they are written.

    def scan(self) -> None:
        """Find the stores that exist now, and where their links lead."""
        self._found = [os.path.realpath(place) for place in self._places if os.access(place, os.F_OK)]

    def open_to_reading(self, folders: Iterable[Path]) -> None:
        """The user's skills and commands, which may be in bosun's home or in /tmp."""
        real = {folder: Path(os.path.realpath(folder)) for folder in sorted(set(folders))}
        self.skill_folders = [one for one in real if not self._bosun_home.is_relative_to(real[one])]
        self.ordinary += [form for one in self.skill_folders for form in (one, real[one])]

    @property
    def stores(self) -> list[str]:
        return [*self._found, str(self._bosun_home)]

    def is_sensitive(self, path: Path) -> bool:
        """Touches no disk: it goes by the name, and by what `scan` last found."""
        if is_named_like_a_secret(path):
            return True
        as_folder = f"{path}/"
        is_in_a_store = any(as_folder.startswith(f"{store}/") for store in self.stores)
        return is_in_a_store and not any(map(path.is_relative_to, self.ordinary))

    def ignore_lines(self, roots: Sequence[Path]) -> list[str]:
        """The same paths in the syntax of .gitignore, but for those that hold a root: the gate has judged
        it."""
        stores = [store for store in self.stores if not any(root.is_relative_to(store) for root in roots)]
        tails = [f"**/{store}" for store in _STORES if not any(f"/{store}/" in f"{root}/" for root in roots)]
        templates = [f"!{form}" for word in _TEMPLATE_WORDS for form in (f".env*.{word}", f"*{word}.env")]
        return [*_FILE_NAMES, *templates, *tails, *_literal(stores), "/proc/**/environ", "/etc/*shadow"]


def _literal(paths: Iterable[str]) -> list[str]:
    return [re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in paths]
