"""The edit job: plan the changes, make their diffs, and only then commit."""

import os

from ....protocol.jobs import Changed, ChangeFiles, FileDiff
from ...runtime import JobError
from ..errors import explain
from ..paths import Workspace
from .commit import commit
from .diff import file_diff
from .plan import EditPlan

_MAX_DIFF_BYTES = 200_000
_MAX_ALL_DIFFS_BYTES = 8 * 2**20  # The report has to fit in one frame.


def change_files(job: ChangeFiles, workspace: Workspace) -> Changed:
    plan = _plan(job, workspace)
    revisions = plan.revisions()
    max_bytes = min(_MAX_DIFF_BYTES, _MAX_ALL_DIFFS_BYTES // max(len(revisions), 1))
    diffs = tuple(
        file_diff(path, before, after, max_bytes, plan.codecs.get(path)) for path, before, after in revisions
    )
    if not job.dry_run:
        commit(plan.steps, workspace)
    sentences = [_summarize(diff, workspace) for diff in diffs] + plan.remarks
    return Changed(" ".join(sentences) or "Nothing changed.", diffs)


def _plan(job: ChangeFiles, workspace: Workspace) -> EditPlan:
    plan = EditPlan(workspace)
    try:
        for change in job.changes:
            plan.add(change)
    except (JobError, OSError) as error:
        reason = explain(error, workspace) if isinstance(error, OSError) else str(error)
        raise JobError(f"No file was changed. {reason}" if len(job.changes) > 1 else reason) from error
    return plan


def _summarize(diff: FileDiff, workspace: Workspace) -> str:
    name = workspace.show(os.fsdecode(diff.path))
    if diff.digest_before is None:
        return f"Created {name} (+{diff.added})."
    if diff.digest_after is None:
        return f"Removed {name} (-{diff.removed})."
    return f"Edited {name} (+{diff.added} -{diff.removed})."
