"""bosun, started by git from a pre-commit hook."""

import shlex

from support.hooks import hook
from support.model import delegates, runs, writes
from support.project import BOSUN

STRAY = writes("stray.txt", "x") + runs("git add -A && git status --short")


def commit_with_hook(project, *arguments, is_unusual):
    """An ordinary commit gives the hook the relative path of the index.

    `commit -a` in a linked worktree gives it a git directory and a temporary index, both by absolute paths.
    """
    project.commit()
    script = project.write(".git/hooks/pre-commit", f"#!/bin/sh\nexec {shlex.join([BOSUN, *arguments])}\n")
    script.chmod(0o755)
    if is_unusual:
        project.git("worktree", "add", "-q", linked := project.base / "linked")
        project.root = linked
    project.write("README.md", "Being committed.\n")
    if not is_unusual:
        project.git("add", "README.md")
    project.git("commit", "-qam" if is_unusual else "-qm", "Change")
    assert project.git("show", "--name-only", "--format=") == "README.md\n"
    assert project.git("status", "--porcelain") == ""


def test_an_isolated_helper_and_its_hooks_stage_nothing_in_the_commit(project, model):
    project.configure(sandbox="off", hooks={"PostToolUse": hook("git add -A", "run_command")})
    model.script(delegates("stage it", isolate=True))
    model.script_for("stage it", STRAY)
    commit_with_hook(project, "run", "--permission-mode", "auto", "go", is_unusual=True)
    assert "A  stray.txt" in model.asked("stage it")[-1].results[1]


def test_a_worktree_session_stages_nothing_in_the_commit(project, model):
    model.script(STRAY)
    commit_with_hook(
        project, "run", "--permission-mode", "auto", "--worktree", "side", "go", is_unusual=False
    )
    assert "A  stray.txt" in model.results[1]


def test_a_review_sees_what_is_being_committed(project, model):
    model.script(runs("git diff --cached"))
    commit_with_hook(project, "review", "--staged", is_unusual=True)
    assert "+Being committed." in model.requests[0].text and "+Being committed." in model.results[0]
