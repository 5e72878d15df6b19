"""What has to hold after a fault."""

import contextlib
import itertools
import re

import psutil

from support.project import KEY
from support.trees import tree

from .steps import VERSIONS

_SPARE_DESCRIPTORS = 24  # Beyond a pipe and a pidfd for each child.
# A program that fails is everyday work, and whether the task can do without it is for the model to say.
_A_PROGRAMS_OWN_FAILURE = re.compile(r"exit code|exited with|signal", re.IGNORECASE)


def state_of(project):
    """All that undo restores. Helpers' and worktrees' branches are not its business."""
    refs = project.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    return {
        **{name: entry for name, entry in tree(project.root).items() if not name.startswith(".bosun")},
        **dict(line.split() for line in refs if not line.startswith("refs/heads/bosun/")),
        **{name: (project / ".git" / name).exists() for name in ("MERGE_HEAD", "rebase-merge")},
        "HEAD": (project / ".git/HEAD").read_text(),
        "the index": project.git("ls-files", "--stage"),
    }


def success_means_success(round_):
    """For a run that was shown as one."""
    if failure := round_.script.gave_up_on:
        assert _A_PROGRAMS_OWN_FAILURE.search(failure), f"a success, right after: {failure}"
    else:
        spoiled = [
            step.name for step in round_.script.steps if step.proof and not round_.succeeds(step.proof)
        ]
        assert not spoiled, f"a success, without {spoiled}"


def no_file_is_half_written(round_):
    assert (round_.project / "big").read_text() in VERSIONS, "a file is half written"


def the_history_only_grows(round_):
    histories = [seen.messages[1:] for seen in round_.model.asked("do the task") if seen.tools]
    for earlier, later in itertools.pairwise(histories):
        # A prompt that got no reply is joined by the next.
        assert later[: len(earlier) - 1] == earlier[:-1], "the history has changed"
        assert later[len(earlier) - 1]["content"].startswith(earlier[-1]["content"]), (earlier[-1], later[-1])
    assert not round_.model.faults, round_.model.faults


def no_descriptor_leaks(supervisor):
    with contextlib.suppress(psutil.Error):  # Only root may look.
        assert supervisor.num_fds() <= _SPARE_DESCRIPTORS + 2 * len(supervisor.children()), "descriptors leak"


def undo_restores(round_, before, *which):
    undone = round_.project.bosun(*round_.scenario.flags, "undo", *which)
    after = state_of(round_.project)
    assert after == before, (
        undone,
        [name for name in {*before, *after} if before.get(name) != after.get(name)],
    )
    if round_.scenario.worktree:
        is_as_new = 'test -z "$(git status --porcelain)" -a "$(git rev-parse HEAD)" = "$(git rev-parse main)"'
        assert round_.succeeds(is_as_new), (
            undone,
            round_.project.git("-C", round_.workspace, "status", "-s"),
        )
    round_.project.git("fsck", "--connectivity-only")


def nothing_has_leaked(round_):
    project, shown = round_.project, str(round_.shown)
    stored = [path for path in project.state.rglob("*") if path.is_file()]
    assert "Internal error" not in shown, re.findall("Internal error.{0,300}", shown)
    assert KEY not in shown and not any(KEY in seen.text for seen in round_.model.requests)
    assert not [path for path in stored if KEY.encode() in path.read_bytes()]
    assert not any(site.connections for site in round_.forbidden_sites), "a denied host was reached"
    worktrees = project.git("worktree", "list").splitlines()
    assert len(worktrees) == 1 + bool(round_.scenario.worktree), worktrees
    litter = [
        *project.state.glob("worktrees/*/*"),
        *project.base.glob("tmp/*"),
        *project.root.glob(".git/**/*.lock"),
        *(path for path in stored if path.suffix == ".tmp"),
    ]
    assert not litter, litter
