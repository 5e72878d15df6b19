import pytest
import trio

from bosun.supervisor.git import interruption
from bosun.supervisor.git.client import Git
from bosun.supervisor.git.interruption import uninterrupted
from bosun.supervisor.git.plumbing import GitError, plumbing_for
from bosun.supervisor.processes.table import ProcessTable


@pytest.fixture
async def git(project):
    project.commit()
    return await plumbing_for(Git(ProcessTable(), project.root, project.env))


async def test_esc_waits_for_the_block_and_takes_effect_after_it(git):
    with trio.CancelScope() as turn:
        async with uninterrupted():
            turn.cancel()
            await git.run("branch", "one")
        branches = list(git.repository.git_dir.glob("refs/heads/one"))
        await trio.lowlevel.checkpoint()
    assert branches and turn.cancelled_caught


async def test_a_slow_git_is_killed_only_once_esc_is_waiting(git, project, monkeypatch):
    monkeypatch.setattr(interruption, "_STUCK_S", 0.01)
    project.install("git", 'exec sleep "$1"')
    with trio.CancelScope() as turn:
        async with uninterrupted(), uninterrupted():
            await git.run("0.05")
            turn.cancel()
            with pytest.raises(GitError, match="killed"):
                await git.run("600")
    assert not turn.cancelled_caught


async def test_a_killed_git_leaves_no_lock_and_those_of_others_stay(git, project):
    earlier, meanwhile = project.write(".git/packed-refs.lock"), project / ".git/refs/heads/theirs.lock"
    project.install(
        "git", "cd .git; touch index.lock HEAD.lock refs/heads/main.lock refs/heads/theirs.lock; kill -9 $$"
    )
    with pytest.raises(GitError, match="killed"):
        await git.run("reset")
    assert set(project.root.glob(".git/**/*.lock")) == {earlier, meanwhile}
    with pytest.raises(GitError, match="killed"):
        await git.run("update-ref", "refs/heads/main", "0")
    assert not (project / ".git/refs/heads/main.lock").exists()
