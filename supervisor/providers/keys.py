"""API keys: where each comes from, and the one endpoint that it may be sent to."""

import contextlib
import hashlib
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
import msgspec

from ...protocol.system.atomic import lock_directory
from ...protocol.system.keys import is_key_variable
from ...protocol.text import valid_text
from ..errors import UserError
from ..secrets.redaction import Redactor
from ..settings.files import edit_json, write_private
from ..settings.presets import PRESETS
from ..settings.validation import parse_object, read_small_file

if TYPE_CHECKING:
    from dotenv.parser import Binding

CUSTOM_VARIABLE = PRESETS["custom"].key_variable
# Local servers are often given a stand-in such as "ollama", and that word must stay readable.
_MIN_REDACTED_CHARS = 12


class ApiKey(msgspec.Struct, frozen=True):
    value: str
    source: str  # A variable or a file, as users are told of it.
    is_inherited: bool = False

    def __repr__(self) -> str:
        return f"<Key from {self.source}>"


class KeyStore:
    """One for the whole run, since CUSTOM_API_KEY belongs to the endpoint that the run starts on."""

    def __init__(self, home: Path, env: Mapping[str, str], redactor: Redactor) -> None:
        self.path, self._checks = home / ".env.keys", home / "key-checks.json"
        self._redactor = redactor
        self._inherited = {
            name: ApiKey(value, name, is_inherited=True)
            for name in filter(is_key_variable, env)
            if (value := valid_text(env[name]).strip())
        }
        self._has_started = False
        for key in self._inherited.values():
            self.hide(key.value)

    def start_on(self, provider: str, base_url: str) -> None:
        if provider == "custom" and not self._has_started and (key := self._inherited.get(CUSTOM_VARIABLE)):
            self._inherited[key_name(provider, base_url)] = key
        self._has_started = True

    def find(self, provider: str, base_url: str) -> ApiKey | None:
        name = key_name(provider, base_url)
        stored = self._stored().get(name)
        return self._inherited.get(name) or (ApiKey(stored, str(self.path)) if stored else None)

    def save(self, provider: str, base_url: str, value: str) -> str | None:
        """Gives the variable, if any, that will win over this key in the next run."""
        name = key_name(provider, base_url)
        quoted = value.replace("\\", "\\\\").replace("'", "\\'")
        with lock_directory(self.path.parent):
            others = "".join(line.original.string for line in self._lines() if line.key != name).strip()
            write_private(self.path, f"{others}\n{name}='{quoted}'\n".lstrip().encode())
        overridden = self._inherited.pop(name, None)
        if overridden and overridden.source == CUSTOM_VARIABLE:
            del self._inherited[CUSTOM_VARIABLE]
        return overridden.source if overridden and overridden.value != value else None

    def would_misdirect(self, provider: str, base_url: str) -> bool:
        """Whether a run that started here would get a CUSTOM_API_KEY that this run gave another server."""
        variable = self._inherited.get(CUSTOM_VARIABLE)
        is_anothers = self._inherited.get(key_name(provider, base_url)) is not variable
        return provider == "custom" and variable is not None and self._has_started and is_anothers

    def hide(self, value: str) -> None:
        if len(value) >= _MIN_REDACTED_CHARS:
            self._redactor.add(value)

    def hide_stored(self) -> None:
        self._stored()

    def is_rejected(self, value: str) -> bool:
        with contextlib.suppress(UserError, OSError):
            return parse_object(read_small_file(self._checks), self._checks).get(_hash(value)) == "rejected"
        return False

    def record_check(self, value: str | None, *, accepted: bool) -> None:
        """Only a hint for the picker, so a file that cannot be written is no error."""
        if value and self.is_rejected(value) == accepted:
            with contextlib.suppress(UserError, OSError), edit_json(self._checks) as checks:
                checks[_hash(value)] = "accepted" if accepted else "rejected"

    def _stored(self) -> dict[str, str]:
        """Read each time: another bosun may have saved one."""
        stored = {line.key: line.value.strip() for line in self._lines() if line.key and line.value}
        for value in stored.values():
            self.hide(value)
        return stored

    def _lines(self) -> Iterator["Binding"]:
        if content := read_small_file(self.path):
            from dotenv.parser import parse_stream

            try:
                yield from parse_stream(io.StringIO(content.decode("utf-8-sig"), newline=None))
            except UnicodeDecodeError:
                raise UserError(f"{self.path} is not UTF-8 text. Save it again as that.") from None


def key_name(provider: str, base_url: str) -> str:
    """A vendor's key is filed under its variable, and any other under the host that requests reach."""
    if (variable := PRESETS[provider].key_variable) not in ("", CUSTOM_VARIABLE):
        return variable
    url = httpx.URL(base_url)
    return f"{CUSTOM_VARIABLE}@{url.scheme}://{url.netloc.decode()}"


def mask_key(value: str) -> str:
    return f"…{value[-4:]}" if len(value) >= 16 else "…"


def _hash(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()
