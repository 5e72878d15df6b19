"""The secret store: values that commands can use and the model never sees, one owner-only file each."""

import contextlib
import os
import re
from pathlib import Path

from ...protocol.system.atomic import replace_file
from ..errors import UsageError, did_you_mean
from .redaction import Redactor

# Anything shorter turns up in ordinary text, where blotting it out would both garble that and give it away.
MIN_SECRET_CHARS = 6
MAX_SECRET_BYTES = 64 * 2**10
_MIN_LINE_CHARS = 16
_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,99}"


class SecretStore:
    def __init__(self, home: Path) -> None:
        self._folder = home / "secrets"
        self._redacted_as_of: int | None = None
        self.saved_here: set[str] = set()

    def names(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError):
            return sorted(name for name in os.listdir(self._folder) if re.fullmatch(_NAME, name))
        return []

    def get(self, name: str) -> str:
        return self._existing(name).read_bytes().decode(errors="replace")

    def set(self, name: str, data: bytes) -> None:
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
        for level in (self._folder.parent, self._folder):
            level.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(self._folder / name, value.encode(), new_mode=0o600)
        self.saved_here.add(name)
        self._redacted_as_of = None

    def remove(self, name: str) -> None:
        self._existing(name).unlink()

    def update_redactor(self, redactor: Redactor) -> None:
        """Cheap when nothing has changed. Another process may add a secret at any time."""
        with contextlib.suppress(FileNotFoundError, UsageError):
            if (changed_at := self._folder.stat().st_mtime_ns) != self._redacted_as_of:
                for value in map(self.get, self.names()):
                    add_secret(redactor, value)
                self._redacted_as_of = changed_at

    def _existing(self, name: str) -> Path:
        if name not in (names := self.names()):
            listing = ", ".join(names) or "none"
            raise UsageError(f"No secret is called {name!r}.{did_you_mean(name, names)} Stored: {listing}.")
        return self._folder / name


def check_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise UsageError(f"{name!r} cannot name a secret. Use the form of a variable, such as DB_PASSWORD.")


def add_secret(redactor: Redactor, value: str) -> None:
    """Also line by line, since a numbered listing or a search shows a key file that way."""
    lines = [line.strip() for line in value.splitlines()]
    for text in {value.strip(), *(line for line in lines if len(line) >= _MIN_LINE_CHARS)}:
        if len(text) >= MIN_SECRET_CHARS:
            redactor.add(text)
