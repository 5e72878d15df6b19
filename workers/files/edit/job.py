"""The edit job: plan the changes, make their diffs, and only then commit."""

import os
import time
from collections.abc import Iterator

from ....protocol.jobs import Changed, ChangeFiles, FileDiff
from ...runtime import JobError
from ..encodings import to_utf8
from ..errors import explain
from ..paths import Workspace
from .commit import commit
from .diff import file_diff
from .plan import EditPlan
from .syntax import broken_syntax

_MAX_DIFF_BYTES = 200_000
_MAX_ALL_DIFFS_BYTES = 8 * 2**20  # The report has to fit in one frame.
_MAX_PARSING_S = 10


def change_files(job: ChangeFiles, workspace: Workspace) -> Changed:
    plan = _plan(job, workspace)
    revisions = plan.revisions()
    max_bytes = min(_MAX_DIFF_BYTES, _MAX_ALL_DIFFS_BYTES // max(len(revisions), 1))
    diffs = tuple(
        file_diff(path, before, after, max_bytes, plan.codecs.get(path)) for path, before, after in revisions
    )
    warnings: list[str] = []
    if not job.dry_run:
        warnings += _syntax_warnings(plan, workspace)  # First: if a parser crashes, no file has changed.
        commit(plan.steps, workspace)
    sentences = [_summarize(diff, workspace) for diff in diffs] + plan.remarks
    return Changed("\n".join([" ".join(sentences) or "Nothing changed.", *warnings]), diffs)


def _plan(job: ChangeFiles, workspace: Workspace) -> EditPlan:
    plan = EditPlan(workspace)
    try:
        for change in job.changes:
            plan.add(change)
    except (JobError, OSError) as error:
        reason = explain(error, workspace) if isinstance(error, OSError) else str(error)
        raise JobError(f"No file was changed. {reason}" if len(job.changes) > 1 else reason) from error
    return plan


def _syntax_warnings(plan: EditPlan, workspace: Workspace) -> Iterator[str]:
    deadline = time.monotonic() + _MAX_PARSING_S
    for path, before, after in plan.revisions():
        if before is None or after is None or time.monotonic() > deadline:
            continue
        name, codec = workspace.show(path), plan.codecs.get(path)
        if fault := broken_syntax(path, to_utf8(before, codec, name), to_utf8(after, codec, name)):
            yield f"The change was made, but {name} now has a syntax error at {fault}"


def _summarize(diff: FileDiff, workspace: Workspace) -> str:
    name = workspace.show(os.fsdecode(diff.path))
    if diff.digest_before is None:
        return f"Created {name} (+{diff.added})."
    if diff.digest_after is None:
        return f"Removed {name} (-{diff.removed})."
    return f"Edited {name} (+{diff.added} -{diff.removed})."
