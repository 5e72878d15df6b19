"""API keys, key commands and headers: where each comes from, and the one endpoint that it may go to."""

import contextlib
import hashlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
import msgspec

from ...protocol.system.atomic import lock_directory
from ...protocol.system.keys import is_key_variable, is_secret_variable
from ...protocol.text import valid_text
from ..errors import UserError
from ..frontend import Frontend
from ..processes.table import ProcessTable
from ..settings.files import edit_json, write_private
from ..settings.layers import Layer, variables_in
from ..settings.presets import PRESETS
from ..settings.schema import Settings
from ..settings.validation import parse_object, read_small_file
from .headers import configured_headers, inherited_headers

if TYPE_CHECKING:
    from dotenv.parser import Binding

    from ..settings.pins import FilesRunBy
    from .key_command import KeyCommand

CUSTOM_VARIABLE = PRESETS["custom"].key_variable
# Local servers are often given a stand-in such as "ollama", and that word must stay readable.
_MIN_REDACTED_CHARS = 12
_GCLOUD = "gcloud auth print-access-token"

_Place = tuple[str, str]  # A provider and an address.


class ApiKey(msgspec.Struct, frozen=True):
    value: str
    source: str  # A variable or a file, as users are told of it.
    is_inherited: bool = False
    is_token: bool = False  # Its variable is for a Bearer token.

    def __repr__(self) -> str:
        return f"<Key from {self.source}>"


class KeyStore:
    """One for the whole run.

    CUSTOM_API_KEY, `api_key_command` and `headers` name no server. They belong to the one that it starts on.
    """

    def __init__(
        self,
        home: Path,
        env: Mapping[str, str],
        frontend: Frontend,
        processes: ProcessTable,
        files_run_by: "FilesRunBy",
    ) -> None:
        self.path, self._checks = home / ".env.keys", home / "key-checks.json"
        self._env, self._frontend = env, frontend
        self._processes, self._files_run_by = processes, files_run_by
        self._layers: list[Layer] = []
        self._editable: set[Path] = set()
        self._inherited = {
            name: ApiKey(value, name, is_inherited=True, is_token=name.endswith("_TOKEN"))
            for name in filter(is_key_variable, env)
            if (value := valid_text(env[name]).strip())
        }
        self._has_started = False
        self._owners: dict[object, _Place] = {}  # By the command and the headers that they were given.
        self._commands: dict[_Place, KeyCommand] = {}
        self._headers: dict[_Place, dict[str, str]] = {}
        for key in self._inherited.values():
            self.hide(key.value)
        for preset in PRESETS.values():
            if key := next(filter(None, map(self._inherited.get, preset.key_variables)), None):
                self._inherited[preset.key_variable] = key

    @property
    def chosen_cloud(self) -> str | None:
        """The one that the environment asks for."""
        is_on = (self._env.get(one.chosen_by, "").lower() in ("1", "true") for one in PRESETS.values())
        return next(itertools.compress(PRESETS, is_on), None)

    def use_layers(self, layers: list[Layer]) -> None:
        """They say whose `api_key_command` is, and add variables for it and for `headers`."""
        self._layers = layers

    def distrust(self, folders: Iterable[Path | str]) -> None:
        """The model can write to these, so a key command must run nothing that changes there."""
        self._editable.update(Path(os.path.realpath(os.path.expanduser(one))) for one in folders)
        for command in self._commands.values():
            command.distrust(self._editable)

    def start_on(self, provider: str, base_url: str, settings: Settings | None = None) -> None:
        if provider == "custom" and not self._has_started and (key := self._inherited.get(CUSTOM_VARIABLE)):
            self._inherited[key_name(provider, base_url)] = key
        self._has_started = True
        if settings:
            self.assign(settings, provider, base_url)

    def assign(self, settings: Settings, provider: str, base_url: str) -> None:
        """Give this server the key command and the headers, unless another has them."""
        place = provider, base_url
        if self._owners.setdefault(_given_in(settings), place) != place:
            return
        self._headers[place] = configured_headers(settings.headers, self._variables())
        if settings.api_key_command and place not in self._commands:
            giving = (layer for layer in reversed(self._layers) if "api_key_command" in layer.values)
            project = next((layer.project for layer in giving), None)
            self._commands[place] = self._new_command("api_key_command", settings.api_key_command, project)

    def command(self, provider: str, base_url: str) -> "KeyCommand | None":
        """It wins over a key. Google's tokens last an hour, so there one is the default."""
        place = provider, base_url
        is_google = provider == "vertex" and PRESETS[provider].is_own_address(base_url)
        if is_google and place not in self._commands and not self.find(*place):
            self._commands[place] = self._new_command(f"`{_GCLOUD}`", _GCLOUD)
        return self._commands.get(place)

    def headers(self, provider: str, base_url: str) -> tuple[dict[str, str], bool]:
        """With whether one of them is a secret."""
        # Anthropic's headers are for its gateway, if there is one, and not for a cloud beside it.
        is_beside = PRESETS[provider].is_cloud and provider != self.chosen_cloud
        is_gateways = is_beside and self._env.get("ANTHROPIC_BASE_URL")
        inherited = {} if is_gateways else inherited_headers(provider, self._env)
        headers = inherited | self._headers.get((provider, base_url), {})
        secrets = [value for name, value in headers.items() if value and is_secret_variable(name, value)]
        for value in secrets:
            self.hide(value.split()[-1])  # Without a scheme such as Bearer.
        return headers, bool(secrets)

    def belong_elsewhere(self, settings: Settings, provider: str, base_url: str) -> bool:
        """Whether a run that started here would get a key command or headers that are another server's."""
        is_owner = self._owners.get(_given_in(settings)) == (provider, base_url)
        return bool(settings.api_key_command or settings.headers) and not is_owner

    def _new_command(self, name: str, command: str, project: Path | None = None) -> "KeyCommand":
        from .key_command import KeyCommand

        made = KeyCommand(
            name,
            command,
            project=project,
            env=self._variables() | (variables_in(self._layers, of_projects=True) if project else {}),
            processes=self._processes,
            files_run_by=self._files_run_by,
            hide=self.hide,
            emit=self._frontend.emit,
        )
        made.distrust(self._editable | ({project} if project else set()))
        return made

    def _variables(self) -> dict[str, str]:
        return {**self._env, **variables_in(self._layers, of_projects=False)}

    def find(self, provider: str, base_url: str) -> ApiKey | None:
        name = key_name(provider, base_url)
        stored = self._stored()
        names = (one for one in (name, *PRESETS[provider].key_variables) if stored.get(one))
        saved = (ApiKey(stored[one], str(self.path), is_token=one.endswith("_TOKEN")) for one in names)
        return self._inherited.get(name) or next(saved, None)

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
            self._frontend.redactor.add(value)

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


def _given_in(settings: Settings) -> object:
    return settings.api_key_command, tuple(settings.headers.items())


def mask_key(value: str) -> str:
    return f"…{value[-4:]}" if len(value) >= 16 else "…"


def _hash(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()
