"""The install source, as the installer recorded it, and the newest version there."""

import importlib.metadata
import json
import os
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from ...protocol import __version__
from ...protocol.text import one_line
from ...supervisor.errors import UserError

_PACKAGES = ("protocol", "supervisor", "ui", "workers")
_SHIPPED = (".py", ".bash", ".js", ".md", ".sh")
_VERSION_FILE = "protocol/__init__.py"
_GIT_S = 60
_BY_HAND = "Install it again by its git URL or its folder, as in: uv tool install --force <that>"


class SourceVersion(NamedTuple):
    version: Version
    commit: str = ""

    def __str__(self) -> str:
        return f"{self.version}{f' ({self.commit[:7]})' * bool(self.commit)}"

    @property
    def is_patch(self) -> bool:
        return self.version.release[:2] == Version(__version__).release[:2]


class InstallSource(NamedTuple):
    url: str
    installer: str
    commit: str = ""  # Without one, it is a folder.
    revision: str = ""

    def __str__(self) -> str:
        shown = re.sub(r"(?<=://)[^/]*@", "", self.url) if self.commit else str(self.folder)
        return one_line(shown + (f"@{self.revision}" if self.revision else ""))

    @property
    def requirement(self) -> str:
        """Bare, since pip 23.2 refuses a name in front of `git+file:///`."""
        return (
            f"git+{self.url}{f'@{self.revision}' * bool(self.revision)}" if self.commit else str(self.folder)
        )

    def newer_version(self, seconds: float = _GIT_S) -> SourceVersion | None:
        """None if there is nothing else there, or only an older version."""
        found = self._in_the_repository(seconds) if self.commit else self._in_the_folder()
        return found if found and found.version >= Version(__version__) else None

    def describe(self, release: SourceVersion | None) -> str:
        installed = SourceVersion(Version(__version__), self.commit)
        if not release:
            return f"bosun {installed} is up to date with {self}."
        if release == installed:
            return f"bosun {installed} has changed in {self}."
        return f"bosun {release} is available from {self}. This is {installed}."

    @property
    def folder(self) -> Path:
        return Path(unquote(urlsplit(self.url).path))

    def _in_the_folder(self) -> SourceVersion | None:
        if not (self.folder / _VERSION_FILE).is_file():
            raise UserError(f"bosun was installed from {self}, and is no longer there. {_BY_HAND}")
        needs = importlib.metadata.requires("bosun") or ()
        project = tomllib.loads((self.folder / "pyproject.toml").read_text("utf-8"))["project"]
        has_all_it_needs = set(map(Requirement, project["dependencies"])) <= set(map(Requirement, needs))
        if has_all_it_needs and _contents(Path(__file__).parents[2]) == _contents(self.folder):
            return None
        return SourceVersion(self._version_in((self.folder / _VERSION_FILE).read_text("utf-8")))

    def _in_the_repository(self, seconds: float) -> SourceVersion | None:
        if len(self.revision) >= 7 and self.commit.startswith(self.revision):  # It is pinned.
            return None
        with tempfile.TemporaryDirectory(prefix="bosun-") as folder:
            self._git(folder, seconds, "init", "--quiet", "--bare")
            self._git(
                folder, seconds, "fetch", "--quiet", "--depth=1", "--", self.url, self.revision or "HEAD"
            )
            commit = self._git(folder, seconds, "rev-parse", "FETCH_HEAD^{commit}").strip()
            if commit == self.commit:
                return None
            return SourceVersion(
                self._version_in(self._git(folder, seconds, "show", f"{commit}:{_VERSION_FILE}")), commit
            )

    def _git(self, folder: str, seconds: float, *arguments: str) -> str:
        try:
            done = subprocess.run(
                ["git", f"--git-dir={folder}", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=seconds,
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            )
        except subprocess.TimeoutExpired:
            raise UserError(f"{self} did not answer in {seconds:g} s. Try again later.") from None
        if done.returncode:
            raise UserError(
                f"Cannot read {self}. git says: {done.stderr.strip().replace(self.url, str(self))}"
            )
        return done.stdout

    def _version_in(self, source: str) -> Version:
        found = re.search(r'__version__ = "(.+)"', source)
        try:
            return Version(found[1] if found else "")
        except InvalidVersion:
            raise UserError(f"{self} has no version of bosun in {_VERSION_FILE}.") from None


def _contents(top: Path) -> dict[Path, bytes]:
    paths = (path for name in _PACKAGES for path in (top / name).rglob("*") if path.suffix in _SHIPPED)
    return {path.relative_to(top): path.read_bytes() for path in paths}


def find_source() -> InstallSource:
    distribution = importlib.metadata.distribution("bosun")
    record = json.loads(distribution.read_text("direct_url.json") or "{}")
    vcs = record.get("vcs_info", {})
    if "dir_info" not in record and vcs.get("vcs") != "git":
        raise UserError(f"This bosun came from a wheel or an archive, which has no newer one. {_BY_HAND}")
    installer = (distribution.read_text("INSTALLER") or "").strip()
    origin = InstallSource(
        record["url"], installer, vcs.get("commit_id", ""), vcs.get("requested_revision", "")
    )
    if record.get("dir_info", {}).get("editable"):
        raise UserError(f"This bosun runs straight from {origin}. Update that folder, as with git pull.")
    return origin
