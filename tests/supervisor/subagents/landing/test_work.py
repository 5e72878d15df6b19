"""Steps of a landing, in this process."""

import pytest
import trio
import trio.testing

from bosun.supervisor.git.client import Git
from bosun.supervisor.git.plumbing import plumbing_for
from bosun.supervisor.processes.table import ProcessTable
from bosun.supervisor.subagents.landing.base import Base
from bosun.supervisor.subagents.landing.work import Work
from bosun.supervisor.workspace.credentials import Credentials
from bosun.supervisor.worktrees.records import Records
from bosun.workers.files.dispatch import handle
from support.landing import helpers_branch

pytestmark = pytest.mark.usefixtures("any_git")


async def update(project, name="side"):
    """Merge main into this worktree. Gives the conflicts."""

    async def install(job):
        return handle(job)

    git = await plumbing_for(Git(ProcessTable(), project / ".bosun/worktrees" / name, project.env))
    records, credentials = Records(project.state, git.repository), Credentials(project.env, project.home)
    work = Work(git, f"bosun/{name}", "main", "the task", records, credentials, (), install)
    return await work.update(project.git("rev-parse", "main").strip(), "Work")


async def test_a_conflict_remains_while_its_markers_do_even_if_they_are_staged_or_committed(project, side):
    project.write("old.txt", "old\n")
    project.commit()
    folder = side("side", "echo Two. > README.md; echo new > old.txt")
    project.write("README.md", "One.\n")
    (project / "old.txt").unlink()
    project.commit()
    assert sorted(await update(project)) == ["README.md", "old.txt"]
    project.git("-C", folder, "add", "README.md")
    assert await update(project) == ["README.md", "old.txt"]
    project.git("-C", folder, "commit", "-qam", "With markers")
    assert await update(project) == ["README.md"]
    (folder / "README.md").write_text("One and two.\n")
    assert await update(project) == []
    assert project.git("show", "bosun/side:README.md", "bosun/side:old.txt") == "One and two.\nnew\n"


async def test_a_landing_that_was_undone_does_not_come_back_with_the_next(project, side):
    project.commit()
    side("side", "touch own.txt")
    project.write("landed.txt")
    project.commit()
    landed = project.git("rev-parse", "main").strip()
    assert await update(project) == [] and "landed.txt" in project.git("ls-tree", "bosun/side")
    project.git("reset", "-q", "--hard", "HEAD~")
    assert await update(project) == []
    assert project.git("ls-tree", "--name-only", "bosun/side").split() == ["README.md", "own.txt"]
    assert landed not in project.git("rev-list", "bosun/side"), "or it would pass for landed"


def test_a_helpers_branch_lands_without_the_uncommitted_files_that_it_started_from(project):
    project.commit()
    project.write("draft.txt", "mine\n")
    branch = helpers_branch(project, "echo Theirs. > README.md")
    project.write("README.md", "Ours.\n")
    project.git("commit", "-qam", "Ours")
    project.git("worktree", "add", "-q", folder := project / f".bosun/worktrees/{branch[6:]}", branch)
    assert trio.run(update, project, folder.name) == ["README.md"]
    (folder / "README.md").write_text("Both.\n")
    project.git("-C", folder, "commit", "-qam", "Resolved")
    assert trio.run(update, project, folder.name) == []
    assert project.git("log", "--format=%s", branch) == "the task\nOurs\nBegin\n"
    assert project.git("ls-tree", "--name-only", branch) == "README.md\n"
    assert project.git("show", f"{branch}:README.md") == "Both.\n"


async def test_a_landing_that_has_waited_has_its_turn_when_the_first_is_over(project, nursery):
    async def second():
        async with base.in_turn(project.state, events.send):
            await events.send("its turn")

    project.commit()
    base = Base("main", await plumbing_for(Git(ProcessTable(), project.root, project.env)))
    events, heard = trio.open_memory_channel(2)
    async with base.in_turn(project.state, events.send):
        nursery.start_soon(second)
        assert "Waiting" in (await heard.receive()).text
        await trio.testing.wait_all_tasks_blocked()
        assert not heard.statistics().current_buffer_used
    assert await heard.receive() == "its turn"
