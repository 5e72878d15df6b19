"""bosun, started by git from a pre-commit hook."""

import shlex

import pytest

from support.hooks import hook
from support.model import delegates, runs, writes
from support.project import BOSUN

STRAY = writes("stray.txt", "x") + runs("git add -A && git status --short")


@pytest.fixture(params=["staged", "all", "linked worktree"])
def commit_with_hook(request, project):
    """In each of these ways to commit, git gives the hook other variables."""
    project.commit()
    script = project / ".git/hooks/pre-commit"
    if request.param == "linked worktree":
        project.git("worktree", "add", "-q", linked := project.base / "linked")
        project.root = linked

    def commit(*arguments):
        project.write(script, f"#!/bin/sh\nexec {shlex.join([BOSUN, *arguments])}\n").chmod(0o755)
        project.write("README.md", "Being committed.\n")
        if request.param != "all":
            project.git("add", "README.md")
        project.git("commit", "-qam" if request.param == "all" else "-qm", "Change")
        assert project.git("show", "--name-only", "--format=") == "README.md\n"
        assert project.git("status", "--porcelain") == ""

    return commit


def test_an_isolated_helper_and_its_hooks_stage_nothing_in_the_commit(project, model, commit_with_hook):
    project.configure(sandbox="off", hooks={"PostToolUse": hook("git add -A", "run_command")})
    model.script(delegates("stage it", isolate=True))
    model.script_for("stage it", STRAY)
    commit_with_hook("run", "--permission-mode", "auto", "go")
    assert "A  stray.txt" in model.asked("stage it")[-1].results[1]


def test_a_worktree_session_stages_nothing_in_the_commit(model, commit_with_hook):
    model.script(STRAY)
    commit_with_hook("run", "--permission-mode", "auto", "--worktree", "side", "go")
    assert "A  stray.txt" in model.results[1]


def test_a_review_sees_what_is_being_committed(model, commit_with_hook):
    model.script(runs("git diff --cached"))
    commit_with_hook("review", "--staged")
    assert "+Being committed." in model.requests[0].text and "+Being committed." in model.results[0]
