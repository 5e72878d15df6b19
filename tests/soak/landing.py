"""Landing work that conflicts with its base. The base is untouched or landed, and one undo takes it back."""

from support.landing import worktrees

from . import promises
from .steps import LANDING

_LAND = ("land", "side", "--json")
_HAS_LANDED = (
    "git show main:README.md | grep -q Both && git cat-file -e main:one && ! git cat-file -e main:src"
    ' && test "$(git status --porcelain)" = "?? mine"'
)


def play(round_):
    project, driver = round_.project, round_.driver
    round_.script.assign("do the task", LANDING, retries=0)
    assert (made := project.bosun("--worktree", "side", "run", "do the task")).code == 0, made
    project.write("README.md", "Ours.\n")
    project.commit()
    project.write("mine", "not committed\n")
    project.configure(check_command="grep -q Both README.md")
    before = promises.state_of(project)
    for fault in round_.faults:
        succeeded = round_.run(lambda: driver.start(*_LAND), fault, requests=0)
        if succeeded or project.git("rev-parse", "main").strip() != before["refs/heads/main"]:
            assert round_.succeeds(_HAS_LANDED), project.git("status", "--porcelain")
            _finish_and_undo(round_, before)
    _finish_and_undo(round_, before)
    promises.nothing_has_leaked(round_)


def _finish_and_undo(round_, before):
    project = round_.project
    if worktrees(project):
        round_.driver.start(*_LAND)
        assert round_.driver.finish(), "the same command does not finish the job"
    assert round_.succeeds(_HAS_LANDED) and not worktrees(project), worktrees(project)
    assert list(project.root.glob(".bosun/kept/*/out/report")), "an ignored file is lost"
    promises.undo_restores(round_, before)
    assert project.branches == ["bosun/side"]
