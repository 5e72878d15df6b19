"""Writing a merge's result to the work tree. `git apply` would delete every file before writing one."""

import contextlib
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from ...protocol.jobs import Changed, Install
from ...protocol.system.atomic import replace_file
from ..runtime import JobError, uninterrupted
from .errors import explain
from .paths import Workspace, to_path


class _Entry(NamedTuple):
    data: bytes  # For a link, its target.
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class _Step(NamedTuple):
    path: Path
    before: _Entry | None
    after: _Entry | None


def install(job: Install, workspace: Workspace) -> Changed:
    top, old, new = map(to_path, (job.top, job.old, job.new))
    names = list(map(to_path, job.names))
    steps = [_plan(top, name, _entry(old, name), _entry(new, name), workspace) for name in names]
    _check_the_way(steps, workspace)
    done: list[_Step] = []
    with uninterrupted():
        try:
            for step in sorted(steps, key=lambda step: step.after is not None):  # Removals make room.
                done.append(step)
                _put(step.path, step.after, to_path(job.workspace))
        except OSError as error:
            for step in reversed(done):
                with contextlib.suppress(OSError):
                    _put(step.path, step.before, to_path(job.workspace))
            raise JobError(
                f"It failed, and was taken back. {explain(error, workspace, done[-1].path)}"
            ) from None
    return Changed("")


def _plan(top: Path, name: Path, old: _Entry | None, new: _Entry | None, workspace: Workspace) -> _Step:
    path, present = top / name, _entry(top, name)
    if present and not (old and _with_lf(present.data) == _with_lf(old.data)):
        fault = "differs from what git has of it" if old else "is in the way, and is not in git"
        raise JobError(f"Nothing was changed: {workspace.show(path)} {fault}. Move it, and try again.")
    if present and old and new and not (present.is_link or new.is_link):
        data = new.data
        if present.data != old.data:  # Git has converted its line ends, and the file keeps its own.
            data = re.sub(rb"\r?\n", b"\r\n", data) if b"\r\n" in present.data else _with_lf(data)
        runs = (present.mode & 0o444) >> 2 if new.mode & 0o100 else 0
        new = _Entry(data, present.mode if old.mode == new.mode else present.mode & ~0o111 | runs)
    return _Step(path, present, new)


def _check_the_way(steps: list[_Step], workspace: Workspace) -> None:
    going = {step.path for step in steps if step.after is None}
    for path in (step.path for step in steps if step.after):
        above = [one for one in path.parents if one.is_symlink() or one.is_file()]
        is_folder = path.is_dir() and not path.is_symlink() and not above
        below = [one for one in path.rglob("*") if one.is_symlink() or not one.is_dir()] if is_folder else []
        if obstacle := next((one for one in (*above[-1:], *below) if one not in going), None):
            raise JobError(
                f"Nothing was changed: {workspace.show(obstacle)} is in the way. Move it, and try again."
            )


def _entry(root: Path, name: Path) -> _Entry | None:
    """None also for a folder, and for what is reached only through a link."""
    path = root / name
    if any((root / parent).is_symlink() for parent in name.parents[:-1]):
        return None
    if path.is_symlink():
        return _Entry(os.readlink(os.fsencode(path)), path.lstat().st_mode)
    return _Entry(path.read_bytes(), path.lstat().st_mode) if path.is_file() else None


def _put(path: Path, entry: _Entry | None, root: Path) -> None:
    if entry is None:
        if path.is_symlink() or path.is_file():
            path.unlink()
        with contextlib.suppress(OSError):
            for folder in path.parents:
                if root in folder.parents:
                    folder.rmdir()
        return
    if path.is_symlink() or (entry.is_link and path.is_file()):
        path.unlink()
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_link:
        os.symlink(entry.data, path)
    else:
        replace_file(path, entry.data)
        path.chmod(stat.S_IMODE(entry.mode))


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")
