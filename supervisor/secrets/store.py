"""The secret store: values that commands can use and the model never sees, one owner-only file each."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ...protocol.system.atomic import replace_file
from ..errors import UsageError, did_you_mean
from ..storage.folder_identity import project_name
from .redaction import Redactor

# Anything shorter turns up in ordinary text, where blotting it out would both garble that and give it away.
MIN_SECRET_CHARS = 6
MAX_SECRET_BYTES = 64 * 2**10
_MIN_LINE_CHARS = 16
_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,99}"
# No secret can have these names, so they never clash with the unscoped ones beside them.
_GLOBAL, _ANSWER = "all-projects", "unscoped.answer"

# An unscoped secret was stored before secrets belonged to projects. A project needs the user's yes for it.
Scope = Literal["project", "global", "unscoped"]


class SecretStore:
    """The secrets as one project sees them."""

    def __init__(self, home: Path, projects: Sequence[Path]) -> None:
        """`projects` is the project's directory, then those of the projects that it is a part of."""
        self._folder = home / "secrets"
        self._projects = [self._folder / f"project-{project_name(project)}" for project in projects]
        self._scopes: dict[Scope, list[Path]] = {
            "project": self._projects,
            "global": [self._folder / _GLOBAL],
            "unscoped": [self._folder],
        }
        self._redacted_as_of: int | None = None
        self.saved_here: set[str] = set()

    def names(self, scope: Scope | None = None) -> list[str]:
        """Without a scope, those that the project can use, or can ask to."""
        return sorted(self._files([scope] if scope else self._open_scopes()))

    def scope_of(self, name: str) -> Scope | None:
        """Of two with one name, the narrower counts."""
        return next((scope for scope in self._scopes if name in self.names(scope)), None)

    @property
    def may_use_unscoped(self) -> bool | None:
        """None until the user has answered."""
        for folder in self._projects:
            with contextlib.suppress(OSError):
                return (folder / _ANSWER).read_bytes().strip() == b"yes"
        return None

    def answer_for_unscoped(self, *, may_use: bool) -> None:
        self._write(self._projects[0] / _ANSWER, b"yes\n" if may_use else b"no\n")

    def get(self, name: str) -> str:
        scopes = self._open_scopes() if self.may_use_unscoped else ("project", "global")
        return self._existing(name, scopes).read_bytes().decode(errors="replace")

    def set(self, name: str, data: bytes, *, is_global: bool = False) -> None:
        """A BOM and the last line end are no part of the value."""
        check_name(name)
        value = data.decode("utf-8-sig", "replace").rstrip("\r\n")
        if (
            len(data) > MAX_SECRET_BYTES
            or len(value.strip()) < MIN_SECRET_CHARS
            or {"\0", "\ufffd"} & set(value)
        ):
            raise UsageError(
                f"A secret must be UTF-8 text of at least {MIN_SECRET_CHARS} characters and at most 64 KiB. "
                "Encode a binary one with base64."
            )
        folder = self._folder / _GLOBAL if is_global else self._projects[0]
        self._write(folder / name, value.encode())
        self.saved_here.add(name)
        self._redacted_as_of = None

    def remove(self, name: str, *, is_global: bool = False) -> None:
        if not is_global and self.scope_of(name) == "global":
            raise UsageError(f"{name} is global. To delete it for all projects, add --global.")
        self._existing(name, ["global" if is_global else "project", "unscoped"]).unlink()

    def update_redactor(self, redactor: Redactor) -> None:
        """With the secrets of every project. Cheap unless one was added, which any process may do."""
        with contextlib.suppress(FileNotFoundError):
            if (changed_at := self._folder.stat().st_mtime_ns) != self._redacted_as_of:
                for folder in (self._folder, *self._folder.glob("*-*")):
                    for name in _names_in(folder):
                        with contextlib.suppress(FileNotFoundError):
                            add_secret(redactor, (folder / name).read_bytes().decode(errors="replace"))
                self._redacted_as_of = changed_at

    def _open_scopes(self) -> list[Scope]:
        return [scope for scope in self._scopes if scope != "unscoped" or self.may_use_unscoped is not False]

    def _files(self, scopes: Sequence[Scope]) -> dict[str, Path]:
        folders = [folder for scope in scopes for folder in self._scopes[scope]]
        return {name: folder / name for folder in reversed(folders) for name in _names_in(folder)}

    def _existing(self, name: str, scopes: Sequence[Scope]) -> Path:
        if name not in (files := self._files(scopes)):
            listing = ", ".join(names := sorted(files)) or "none"
            raise UsageError(
                f"No secret is called {name!r} here.{did_you_mean(name, names)} Stored: {listing}. "
                "`bosun secrets set` stores one for this project."
            )
        return files[name]

    def _write(self, path: Path, data: bytes) -> None:
        for level in (self._folder.parent, self._folder, path.parent):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(path, data, new_mode=0o600)
        os.utime(self._folder)  # Running sessions watch this one time.


def _names_in(folder: Path) -> list[str]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return [name for name in os.listdir(folder) if re.fullmatch(_NAME, name)]
    return []


def check_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise UsageError(f"{name!r} cannot name a secret. Use the form of a variable, such as DB_PASSWORD.")


def add_secret(redactor: Redactor, value: str) -> None:
    """Also line by line, since a numbered listing or a search shows a key file that way."""
    lines = [line.strip() for line in value.splitlines()]
    for text in {value.strip(), *(line for line in lines if len(line) >= _MIN_LINE_CHARS)}:
        if len(text) >= MIN_SECRET_CHARS:
            redactor.add(text)
