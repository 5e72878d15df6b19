"""bosun's own use of git. A repository's configuration can name programs, and none of them is run."""

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from ..processes.environment import find_program
from ..processes.table import ProcessTable

MAX_OUTPUT_BYTES = 32 * 2**20
_MAX_HEAD_BYTES = 1024
_ON_A_BRANCH = "ref: refs/heads/"
_IN_A_REFTABLE = f"{_ON_A_BRANCH}.invalid"
_INERT = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "log.showSignature": "false",
    "safe.bareRepository": "explicit",
}
_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class Repository(msgspec.Struct, frozen=True):
    top: Path
    git_dir: Path
    common_dir: Path  # Differs from `git_dir` in a linked worktree.

    @property
    def main_checkout(self) -> Path:
        """The git directory of a bare repository or a submodule lies in none.

        Then it is this worktree, or for one of bosun's, the one that holds it.
        """
        if self.common_dir == self.git_dir:
            return self.top
        if self.common_dir.name == ".git":
            return self.common_dir.parent
        outer = find_repository(self.top.parent) if self.top.parent.name == "worktrees" else None
        return outer.top if outer and outer.common_dir == self.common_dir else self.top

    def read_branch(self) -> str | None:
        head = self._read_head()
        return head.removeprefix(_ON_A_BRANCH) if head.startswith(_ON_A_BRANCH) else None

    def describe_head(self) -> str:
        """The branch, or the start of a detached commit's id."""
        head = self._read_head()
        return head[:7] if head.isalnum() else head.removeprefix(_ON_A_BRANCH)

    def _read_head(self) -> str:
        """Without blocking, since a command may have put a pipe there."""
        with contextlib.suppress(OSError):
            with open(os.open(self.git_dir / "HEAD", os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                head = (file.read(_MAX_HEAD_BYTES) or b"").decode(errors="replace").strip()
            return "" if head == _IN_A_REFTABLE else head
        return ""


def find_repository(folder: Path) -> Repository | None:
    top, above = "", str(folder)
    while above != top:
        top, above = above, os.path.dirname(above)
        try:
            status = os.stat(f"{top}/.git")
            repository = _repository_at(top, status.st_ino, status.st_ctime_ns)
            if os.path.isfile(f"{repository.git_dir}/HEAD"):
                return repository
        except (OSError, ValueError):
            continue
    return None


@functools.lru_cache(maxsize=64)
def _repository_at(top: str, *_version: int) -> Repository:
    """It is asked for several times in each step."""
    git_dir = Path(top, ".git")
    if git_dir.is_file():
        git_dir = Path(top, os.fsdecode(git_dir.read_bytes()).removeprefix("gitdir:").strip())
    pointer = git_dir / "commondir"
    common_dir = git_dir / os.fsdecode(pointer.read_bytes()).strip() if pointer.is_file() else git_dir
    return Repository(Path(top), git_dir.resolve(), common_dir.resolve())


class Git(msgspec.Struct, frozen=True):
    processes: ProcessTable
    folder: Path
    env: Mapping[str, str]

    async def read(self, *arguments: str) -> str | None:
        """What a command that changes nothing prints; None if it fails or git is missing."""
        names = await self._run(["config", "--list", "--name-only", "-z"], {})
        if names is None:
            return None
        # Even `git status` runs the clean filter on a file whose time has changed.
        filters = {name: "" for name in names.split("\0") if name.startswith("filter.")}
        return await self._run(list(arguments), _INERT | filters)

    async def repository_settings(self) -> list[str]:
        """The names that the repository's own configuration sets, as against the user's."""
        listing = await self._run(["config", "--list", "--name-only", "--show-scope", "-z"], {})
        fields = (listing or "").split("\0")
        return [
            name
            for scope, name in zip(fields[::2], fields[1::2], strict=False)
            if scope in ("local", "worktree")
        ]

    async def settings(self, *source: str) -> list[tuple[str, str]] | None:
        """Each name with its value. Without a source, such as `--file`, all that git finds here."""
        if (listing := await self._run(["config", *source, "--list", "-z"], {})) is None:
            return None
        return [
            (name, value) for name, _, value in (one.partition("\n") for one in listing.split("\0")) if name
        ]

    async def _run(self, arguments: list[str], config: Mapping[str, str]) -> str | None:
        if not (git := find_program("git", self.env)):
            return None
        env = configured(self.env, config) | _QUIET | {"LC_ALL": "C"}
        try:
            output = await self.processes.read_output(
                [git, *arguments], MAX_OUTPUT_BYTES, cwd=self.folder, env=env
            )
        except OSError:
            return None
        return None if output is None else os.fsdecode(output)


def inert(env: Mapping[str, str], attributes: Path | None = None) -> dict[str, str]:
    """For a command that only reads: any git in it takes no lock, runs no hook and fetches nothing."""
    return configured(env, _INERT | ({"core.attributesFile": str(attributes)} if attributes else {})) | _QUIET


def without_hooks(env: Mapping[str, str]) -> dict[str, str]:
    return configured(env, {name: _INERT[name] for name in ("core.fsmonitor", "core.hooksPath")})


def configured(env: Mapping[str, str], config: Mapping[str, str]) -> dict[str, str]:
    given = env.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    variables = {**env, "GIT_CONFIG_COUNT": str(first + len(config))}
    for number, (name, value) in enumerate(config.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
