"""Running git to make worktrees and commits.

No hook runs, nor any program that the repository's own configuration names. The user's filters do, since
without them a file kept in Git LFS would be checked out as its pointer.
"""

import contextlib
import os
import re
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

import msgspec
import trio

from ...protocol.system.anonymous_file import anonymous_file
from ...protocol.system.atomic import try_lock
from ...protocol.text import headline, valid_text
from ..errors import UsageError, UserError
from ..processes.environment import find_program, without_git_location
from .client import Git, Repository, configured, find_repository, inert
from .interruption import locks_in_reach, wait_unless_stuck

BRANCH_PREFIX = "bosun/"

_LFS = re.compile(r"git-lfs (filter-process|(clean|smudge) -- %f)")
_FILTER = re.compile(r"filter\.(.*)\.(clean|smudge|process)")
_NAMELESS = {"user.name": "bosun", "user.email": "bosun@localhost"}


class GitError(UserError):
    def __init__(self, command: str, code: int, output: bytes, complaint: bytes) -> None:
        ending = "it was killed" if code < 0 else f"exit code {code}"
        words = headline(complaint.decode(errors="replace"), 400) or ending
        super().__init__(f"`git {command}` failed: {words}")
        self.code, self.output = code, output


class Plumbing(msgspec.Struct, frozen=True):
    """Bound to one work tree by variables, since a subagent may have replaced its `.git` file."""

    git: Git
    repository: Repository
    overrides: dict[str, str]
    scratch: Path | None = None  # For temporary indexes, where someone tidies up after a kill.
    protocols: str = "none"  # By which it may fetch.

    def at(self, top: Path, git_dir: Path) -> "Plumbing":
        return msgspec.structs.replace(self, repository=Repository(top, git_dir, self.repository.common_dir))

    @property
    def variables(self) -> dict[str, str]:
        env = without_git_location(self.git.env)
        place = {"GIT_DIR": str(self.repository.git_dir), "GIT_WORK_TREE": str(self.repository.top)}
        return (
            configured(inert(env), self.overrides)
            | place
            | {"LC_ALL": "C", "GIT_ALLOW_PROTOCOL": self.protocols}
        )

    async def run(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        if not (program := find_program("git", self.git.env)):
            raise UsageError("A worktree needs git, which is not installed.")
        env = self.variables | ({"GIT_INDEX_FILE": str(index)} if index else {})
        # Files, so that no pipe can fill up.
        with anonymous_file() as given, anonymous_file() as out, anonymous_file() as err:
            given.write(stdin)
            given.seek(0)
            locks = locks_in_reach(arguments, self.repository)
            async with self.git.processes.open(
                [program, *arguments], stdin=given, stdout=out, stderr=err, cwd=self.repository.top, env=env
            ) as process:
                code = await wait_unless_stuck(process)
            if code < 0:  # A killed git leaves its locks, which would stop every later one.
                for lock in locks_in_reach(arguments, self.repository) - locks:
                    lock.unlink(missing_ok=True)
            out.seek(0)
            err.seek(0)
            if code:
                raise GitError(arguments[0], code, out.read(), err.read(4096))
            return out.read()

    async def text(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> str:
        return os.fsdecode(await self.run(*arguments, stdin=stdin, index=index)).strip()

    async def names(self, *arguments: str, index: Path | None = None) -> list[str]:
        """For a command that is given -z."""
        return os.fsdecode(await self.run(*arguments, index=index)).split("\0")[:-1]

    async def feed(self, names: Iterable[str], *arguments: str, index: Path | None = None) -> None:
        """For a command that takes paths on its input."""
        if paths := b"".join(os.fsencode(name) + b"\0" for name in names):
            await self.run(*arguments, "-z", "--stdin", stdin=paths, index=index)

    async def holds(self, *arguments: str) -> bool:
        with contextlib.suppress(GitError):
            await self.run(*arguments)
            return True
        return False

    async def find(self, revision: str) -> str | None:
        with contextlib.suppress(GitError):
            return await self.text("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return None

    async def contains(self, tip: str, commit: str) -> bool:
        return await self.holds("merge-base", "--is-ancestor", commit, tip)

    async def head(self) -> str:
        """For a new worktree to start from."""
        if not (commit := await self.find("HEAD^{commit}")):
            raise UsageError("A worktree needs a commit to start from, and there is none yet. Commit first.")
        if await self.find("refs/heads/bosun"):
            raise UsageError("The branch bosun is in the way of those named bosun/*. Rename it first.")
        return commit

    async def commit(self, tree: str, parent: str, message: str, also: str | None = None) -> str:
        parents = ["-p", parent, *(["-p", also] if also else [])]
        return await self.text("commit-tree", "--no-gpg-sign", *parents, tree, stdin=message.encode())

    @contextlib.asynccontextmanager
    async def exclusively(self) -> AsyncIterator[None]:
        """Git fails on meeting a worktree that another process has half made or half removed."""
        descriptor = os.open(self.repository.common_dir, os.O_RDONLY)
        try:
            # Waiting in threads would leave none for the holder.
            while not try_lock(descriptor):  # noqa: ASYNC110
                await trio.sleep(0.01)
            yield
        finally:
            os.close(descriptor)


async def plumbing_for(git: Git, *, is_asked_for: bool = False, skips_required: bool = False) -> Plumbing:
    """If the user has asked for the worktree, the repository's filters run, as they would for their git.

    Whoever skips a required filter must leave alone the files that it applies to.
    """
    if (repository := find_repository(git.folder)) is None:
        raise UsageError(
            valid_text(
                f"A worktree needs a git repository, and {git.folder} is in none. "
                "`git init` and a first commit make one."
            )
        )
    fields = await Plumbing(git, repository, {}).names("config", "--list", "--show-scope", "-z")
    entries = [
        (scope, *entry.partition("\n")[::2]) for scope, entry in zip(fields[::2], fields[1::2], strict=True)
    ]
    values = {name: value for _, name, value in entries}
    own = {
        name: value for scope, name, value in entries if scope in ("local", "worktree") and not is_asked_for
    }
    overrides = {name: value for name, value in _NAMELESS.items() if not values.get(name)}
    overrides["core.safecrlf"] = "false"  # Work must be saved whatever its line ends are.
    for name, value in own.items():
        if (found := _FILTER.fullmatch(name)) and not _LFS.fullmatch(value):
            if skips_required:
                overrides[f"filter.{found[1]}.required"] = "false"
            elif values.get(f"filter.{found[1]}.required") == "true":
                raise UsageError(
                    valid_text(
                        f"This repository's own configuration requires the filter {found[1]}, a program "
                        "that bosun does not run unasked. Work without isolation, or use --worktree."
                    )
                )
            overrides[name] = ""
        elif re.fullmatch(r"merge\..*\.driver", name):
            overrides[name] = "false"  # Which git takes for a conflict.
    return Plumbing(git, repository, overrides)
