"""Keeping a merge in progress through a commit that fails.

When a check fails, lint-staged resets the work tree, which ends the merge, and then writes git's files back
itself. A hook cannot do that here, and the next commit would silently lack its second parent.
"""

import contextlib
import functools
import os
from collections.abc import AsyncIterator
from pathlib import Path

from ..base import ToolContext

_FILES = ("MERGE_HEAD", "MERGE_MODE", "MERGE_MSG")


@contextlib.asynccontextmanager
async def merge_kept(call: ToolContext, git_dir: Path) -> AsyncIterator[None]:
    if not (git_dir / "MERGE_HEAD").is_file():
        yield
        return
    read_head = functools.partial(call.executor.git.read, f"--git-dir={git_dir}", "rev-parse", "HEAD")
    saved: dict[Path, bytes] = {}
    for path in filter(os.path.isfile, (git_dir / name for name in _FILES)):
        with contextlib.suppress(OSError), open(os.open(path, os.O_NOFOLLOW), "rb") as file:  # noqa: ASYNC230
            saved[path] = file.read()
    head = await read_head()
    yield
    if head and head == await read_head():
        for path, content in saved.items():
            with contextlib.suppress(OSError), path.open("xb") as file:
                file.write(content)
