"""Finding the secrets that commands can read, in variables and in the project's files, for the redactor."""

import contextlib
import io
import math
import os
import re
import stat
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from ...protocol.system.keys import is_secret_variable
from ...protocol.text import valid_text
from ..workspace.index import Entry, Search, name_index
from .patterns import is_template, is_token, private_key_lines, url_credentials
from .redaction import Redactor

_ENV_FILE = r"(?i:\.env(rc)?([._-].*)?|.*\.env|\.flaskenv|\.dev\.vars)"
_EXAMPLE_FILE = r"(?i)(^|[._-])(example|sample|template|dist|defaults)(\.env)?$"
_KEY_FILE = (
    r"(?i:.*\.(pem|key|p8|pk8|asc|priv)|id_[^.]*|[^.]*(key|rsa|ed25519|ecdsa)"
    r"|.*(key|credential|service.?account|secret|adminsdk).*\.(json|ya?ml|txt))"
)
_LOGIN_FILE = (
    r"[._](npmrc|yarnrc(\.yml)?|pypirc|netrc|git-credentials|pgpass|my\.cnf|vault-token)|credentials(\.toml)?"
)
_LOGIN = (
    r"""(?im)(?:token|password|secret\w*|_auth|key)\b[ \t]*[=:]?[ \t]*["']?([^\s"']+)"""
    r"|^(?:[^:\n]*:){4}(\S+)|://[^\s/:]*:([^\s/]+)@|\A(\S+)\s*\Z"
)
_AGENT_SETTINGS = r"settings(\.local)?\.json|\.?mcp\.json|opencode\.jsonc?"
_GIT_HEADER = r"""(?im)^[ \t]*extraheader[ \t]*=.*[ :]([^\s"]+)"?\s*$"""  # CI keeps its token there.
_EITHER_FILE = f"{_ENV_FILE}|{_KEY_FILE}|{_LOGIN_FILE}"
# One of these is in each such name, and they are far quicker to look for.
_TELLING_WORDS = (
    "env", "vars", "key", "pem", "p8/", "pk8/", "asc", "priv", "id_", "rsa", "ed25519", "ecdsa", "credential",
    "account", "secret", "sdk", "rc/", "yarnrc", "pgpass", "cnf", "token",
)  # fmt: skip
_NAMES_NO_SECRET = r"(?i)PUBLIC|PUBLISHABLE|(^|_)(ID|SHA\d*|HASH|COMMIT|REVISION|VERSION|TAG|DIGEST|IMAGE)$"
_KEY_LINE_IN_A_SEARCH = r"(?m)^([^\s:]+?)(?::|-\d+-).{0,40}[A-Za-z0-9+/]{60}"
_MAX_FILE_BYTES = 2**20
_MAX_NAMED = 200
_MIN_WEAK_CHARS, _MIN_LINE_CHARS, _PIECE_CHARS = 4, 16, 32
_SETTLED_NS = 50_000_000  # A file system's clock is coarse, so a file may change again within one tick.
_SLOW_WALK_S, _MAX_WALK_S, _FRESH_S = 0.2, 2.0, 1.0


class SecretScanner:
    """A value that has been found stays redacted, also when its file has changed or gone."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._versions: dict[str, tuple[int, int, int] | None] = {}
        self._known: set[str] = set()  # The files to look at again, whatever a walk finds.
        self._walked_at: float | None = None
        self._next_walk = 0.0

    def scan_variables(self, env: Mapping[str, str]) -> None:
        for name, value in env.items():
            self._add_variable(valid_text(name), valid_text(value))

    def scan_top(self, folder: Path) -> None:
        """The folder itself, and the files above it that dotenv and direnv would load. It is quick."""
        self._known.update(str(above / name) for above in folder.parents for name in (".env", ".envrc"))
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            named = (Entry(one.name, one.path, one.is_dir(follow_symlinks=False)) for one in entries)
            self._known.update(entry.path for entry in named if _may_hold_secrets(entry))
        self.scan_files(self._known)

    async def scan(self, folders: Sequence[Path]) -> None:
        """A project is searched whole, however long that takes. A whole home is searched for a while."""
        is_a_home = any(map(Path.home().is_relative_to, folders))
        if (began := time.monotonic()) < self._next_walk and is_a_home and not name_index.is_watching:
            return self.scan_top(folders[0])
        limit_s = _MAX_WALK_S if is_a_home else math.inf
        self._known.update(map(str, await name_index.find(_SECRET_FILES, folders, limit_s=limit_s)))
        # The first walk lists every directory, and says little about the next.
        is_first, self._walked_at = self._walked_at is None, time.monotonic()
        if (seconds := time.monotonic() - began) > _SLOW_WALK_S and not is_first:
            self._next_walk = time.monotonic() + 10 * seconds
        return self.scan_top(folders[0]) if seconds >= limit_s else self.scan_files(self._known)

    async def scan_if_stale(self, folders: Sequence[Path]) -> None:
        """Before a call. One that may write is scanned for again when it has run."""
        if name_index.is_watching or self._walked_at is None or time.monotonic() - self._walked_at > _FRESH_S:
            await self.scan(folders)
        else:
            self.scan_files(self._known)

    def scan_named(self, root: Path, subject: str, output: str) -> None:
        """The files that a call names, or that a search has quoted: a key may be in a file of any name."""
        words = [subject.partition(":")[0], *re.findall(r"""[^\s"'`;|&<>(),:=]+""", subject)]
        words += [word[1] for word in re.findall(r"""(["'])(.{1,200}?)\1""", subject)]
        names = dict.fromkeys([*re.findall(_KEY_LINE_IN_A_SEARCH, output), *words])
        self.scan_files(os.path.join(root, name) for name in list(names)[:_MAX_NAMED])

    def scan_files(self, paths: Iterable[str]) -> None:
        for path in paths:
            with contextlib.suppress(OSError, ValueError):
                status = os.stat(path)
                version = status.st_ino, status.st_size, status.st_ctime_ns
                if stat.S_ISREG(status.st_mode) and self._versions.get(path) != version:
                    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
                    self.scan_text(os.path.basename(path), read_start(path))
                    self._versions[path] = version if is_settled else None

    def scan_patch(self, patch: str) -> None:
        """One file's. What it removes from a .envrc is in no file any more."""
        if name := re.search(r"(?m)^--- .*/([^/\t\n]+)", patch):
            rows = (row[1:] for row in patch[name.end() :].split("\n") if row.startswith(("-", " ")))
            self.scan_text(name[1], "\n".join(rows))

    def scan_text(self, name: str, text: str) -> None:
        """`name` is that of the file that it belongs to, without its folder."""
        self._add_keys(text)
        self._add_logins(name, text)
        if not re.fullmatch(_ENV_FILE, name) or re.search(_EXAMPLE_FILE, name):
            return
        from dotenv.parser import parse_stream

        # What is commented out is often the production value.
        uncommented = "\n".join(re.findall(r"(?m)^[ \t]*#+[ \t]*((?:export )?\w+=.*)", text))
        for source in (text, uncommented):
            for line in parse_stream(io.StringIO(source, newline=None)):
                if line.key and line.value:
                    self._add_binding(line.key, line.value, line.original.string)
                # A shell has more ways to set a variable, as in `export A=1 B=2` or `${A:-default}`.
                for key, value in re.findall(r"""(\w+)(?:=|:[-=])["']?([^\s"';{}]+)""", line.original.string):
                    if is_secret_variable(key, value) and _is_distinctive(value):
                        self._add_variable(key, value)

    def _add_logins(self, name: str, text: str) -> None:
        if re.fullmatch(_AGENT_SETTINGS, name):
            self.scan_variables(dict(re.findall(r'"([A-Z][\w-]+)"\s*:\s*"(?:Bearer )?([^"\\]+)"', text)))
        elif name == "config" or re.fullmatch(_LOGIN_FILE, name):
            for value in map("".join, re.findall(_GIT_HEADER if name == "config" else _LOGIN, text)):
                if _is_distinctive(value) and not _is_reference(value) and "=" not in value.rstrip("="):
                    self._redactor.add_found(value)

    def _add_binding(self, name: str, value: str, source: str) -> None:
        # Escapes make the value in the file differ from the one that a program has.
        opening = re.search(rf"""{re.escape(name)}'?\s*=\s*(["']?)""", source)
        written = source[opening.end() :].rpartition(opening[1])[0] if opening and opening[1] else value
        is_bare_token = (
            re.fullmatch(r"[\w+=.:-][\w+/=.:-]*", value) and "://" not in value and is_token(value)
        )
        for form in {value, written} - {""}:
            if is_bare_token and not re.search(_NAMES_NO_SECRET, name):
                self._redactor.add_found(form)
            self._add_variable(name, form, opening[0] if opening else "")

    def _add_variable(self, name: str, value: str, opening: str = "") -> None:
        value = value.strip()
        if "://" in value:
            for credential in filter(_is_distinctive, url_credentials(value)):
                self._redactor.add_found(credential)
                self._redactor.add_found(valid_text(unquote(credential)))
        if "PRIVATE KEY" in value:
            self._add_keys(value)
        if len(value) < _MIN_WEAK_CHARS or not is_secret_variable(name, value) or _is_reference(value):
            return
        if not _is_distinctive(value):
            # A word such as `postgres` means other things elsewhere.
            for before in {opening, f"{name}=", f'{name}="', f"{name}='"} - {""}:
                self._redactor.add_found(value, after=before)
            return
        lines = [line.strip() for line in value.splitlines() if not line.startswith("-----")]
        self._redactor.add_found(value)
        for line in (line for line in lines if len(line) >= _MIN_LINE_CHARS):
            self._redactor.add_found(line)
            if len(line) > 3 * _PIECE_CHARS:  # A listing may cut so long a line.
                for piece in filter(is_token, re.findall(rf".{{{_PIECE_CHARS}}}", line)):
                    self._redactor.add_found(piece)

    def _add_keys(self, text: str) -> None:
        for line in private_key_lines(text):
            if _is_distinctive(line) and len(line) >= 8:
                self._redactor.add_found(line)


def read_start(path: str) -> str:
    """As much of a file as is searched for secrets. It never waits, should the file have become a pipe."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        return (file.read(_MAX_FILE_BYTES) or b"").decode("utf-8-sig", "replace")


def _has_a_telling_word(names: str) -> bool:
    return any(map(names.lower().__contains__, _TELLING_WORDS))


def _may_hold_secrets(entry: Entry) -> bool:
    """A directory called .env is a virtual environment. Picking it keeps the walk out of it."""
    is_named_so = _has_a_telling_word(f"{entry.name}/") and re.fullmatch(_EITHER_FILE, entry.name.lower())
    return bool(is_named_so) and (entry.name == ".env" or not entry.is_folder)


_SECRET_FILES = Search(_may_hold_secrets, _has_a_telling_word)


def _is_reference(value: str) -> bool:
    """Whether it says where the secret comes from, or stands in for one. A real one can hold any symbol."""
    if re.match(r"\$[({]|`|\$[A-Z_]+$|\.{1,2}/|~/|<.*>$|\{\{", value):
        return True
    return not re.search(r"[{}<>(\\^]", value) and is_template(value) and not is_token(value)


def _is_distinctive(value: str) -> bool:
    """Whether it would not turn up in ordinary text by chance."""
    is_mixed = re.search(r"[^\W\d_]", value) and re.search(r"\d|[^\w\s./-]", value)
    is_words = re.fullmatch(r"[a-z]+([_.-][a-z]+)?|[A-Z]?[a-z]+", value)
    return len(value) >= (6 if is_mixed else 16 if is_words else 12)
