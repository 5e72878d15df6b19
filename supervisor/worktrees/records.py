"""What git does not know of a `bosun/*` branch: its base branch, its task and its last check result.

Records are in bosun's home, where no command can rewrite them. A branch may have none, as when an earlier
release made it, and `describe` then fills in what can be found elsewhere.
"""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote

import msgspec

from ...protocol.events import Verify
from ...protocol.system.atomic import lock_directory, replace_file
from ...protocol.text import valid_text
from ..git.client import Repository
from ..git.plumbing import BRANCH_PREFIX, Plumbing
from ..journal.store import SessionStore
from ..settings.project import WORKTREES_FOLDER
from ..storage.folder_identity import project_name

CheckResult = Literal["passed", "failed", "not_run"]

_MAX_TASK_CHARS = 4000
_LANDED_KEPT_S = 30 * 86_400


class Landed(msgspec.Struct, frozen=True):
    before: str  # The base's commit before the landing,
    after: str  # and after it.


class Record(msgspec.Struct, frozen=True):
    """Stored, so fields are added and never changed."""

    base: str | None = None  # The branch that it lands on.
    task: str = ""
    check: CheckResult | None = None  # None if a turn has changed files since, or no check has run.
    made_by_checks: tuple[bytes, ...] = ()  # Untracked files that are no part of the work.
    landed: Landed | None = None
    removing: bytes | None = None  # The git directory of a worktree whose removal has begun.
    merged: str | None = None  # The base's commit that a landing has last merged into it.


class Records:
    """Those of one repository, by the branch's name without `bosun/`."""

    def __init__(self, home: Path, repository: Repository) -> None:
        self.folder = home / "branches" / project_name(repository.common_dir)

    def get(self, name: str) -> Record:
        with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.json.decode(self._file(name).read_bytes(), type=Record)
        return Record()

    def all(self) -> dict[str, Record]:
        names = (unquote(file.stem, errors="surrogateescape") for file in sorted(self.folder.glob("*.json")))
        return {name: self.get(name) for name in names}

    def begin(self, name: str, base: str | None, task: str = "") -> None:
        """In place of what an earlier branch of that name has left."""
        with lock_directory(self.folder):
            self._write(name, Record(base, task))

    def change(self, name: str, **fields: Any) -> None:
        with lock_directory(self.folder):
            self._write(name, msgspec.structs.replace(self.get(name), **fields))

    def forget(self, name: str) -> None:
        self._file(name).unlink(missing_ok=True)

    def prune(self, keeps: Iterable[str]) -> None:
        """That of a branch which is gone stays for a while, for undo and for later landings."""
        for name in self.all().keys() - set(keeps):
            with contextlib.suppress(OSError):
                if self._file(name).stat().st_mtime < time.time() - _LANDED_KEPT_S:
                    self.forget(name)

    def _write(self, name: str, record: Record) -> None:
        record = msgspec.structs.replace(
            record, base=record.base and valid_text(record.base), task=record.task[:_MAX_TASK_CHARS]
        )
        replace_file(self._file(name), msgspec.json.encode(record), syncs=False)

    def _file(self, name: str) -> Path:
        return self.folder / f"{quote(name, safe='', errors='surrogateescape')}.json"


async def describe(name: str, git: Plumbing, home: Path) -> Record:
    """The record of a worktree or a helper's branch, with its gaps filled. Its base exists, or is None."""
    name, records = name.removeprefix(BRANCH_PREFIX), Records(home, git.repository)
    record = records.get(name)
    task = record.task or _first_prompt(name, git.repository, home) or await _subject(name, git)
    return msgspec.structs.replace(record, base=await _base_of(name, git, records), task=task)


def check_result(verdicts: Iterable[Verify]) -> CheckResult | None:
    """What a turn's verdicts add up to."""
    if not (statuses := {one.status for one in verdicts if one.by == "checks"}):
        return None
    if statuses & {"failed", "failed_before"}:
        return "failed"
    return "passed" if statuses == {"passed"} else "not_run"


async def current_branch(git: Plumbing) -> str | None:
    return await git.text("branch", "--show-current") or None


async def _base_of(name: str, git: Plumbing, records: Records) -> str | None:
    """A base that has itself landed passes its own on. The last resort is the main checkout's branch."""
    seen = {BRANCH_PREFIX + name}
    while (base := records.get(name).base) and base not in seen:
        if await git.find(f"refs/heads/{base}"):
            return base
        seen.add(base)
        name = base.removeprefix(BRANCH_PREFIX)
    base = await current_branch(git.at(git.repository.main_checkout, git.repository.common_dir))
    return base if base not in seen and await git.find(f"refs/heads/{base}") else None


def _first_prompt(name: str, repository: Repository, home: Path) -> str:
    if not (folder := repository.main_checkout / WORKTREES_FOLDER / name).is_dir():
        return ""
    summaries = (one.summary for one in SessionStore(home).newest_first())
    return next((one.title for one in summaries if Path(one.cwd).is_relative_to(folder)), "")


async def _subject(name: str, git: Plumbing) -> str:
    """Of its latest commit, unless that is only where it started."""
    tip = f"refs/heads/{BRANCH_PREFIX}{name}"
    if not await git.find(tip):
        return ""
    others = (f"--exclude={BRANCH_PREFIX}*", "--branches")
    return valid_text(await git.text("log", "-1", "--format=%s", tip, "--not", *others, "--"))
