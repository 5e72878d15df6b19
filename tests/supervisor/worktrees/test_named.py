import shlex
import shutil
import tempfile
import threading
from pathlib import Path

import pytest

from bosun.protocol.events import CallOutput, TurnEnded
from bosun.protocol.requests import Interrupt, Prompt
from bosun.supervisor.sandbox.visibility import Visibility
from bosun.supervisor.workspace.paths import Workspace
from support.front_end import FrontEnd
from support.model import runs, says, writes
from support.waiting import until

SIDE = ["--worktree", "side"]


def test_a_session_in_a_worktree_keeps_the_checkouts_rules_and_goes_on_there(project, model):
    project.write(".gitignore", "*.local.json\nbuilt\n")
    project.commit()
    project.write(".bosun/settings.local.json", '{"permissions": {"deny": ["Edit(README.md)"]}}')
    project.configure(worktree_setup="echo x >> built")
    side = project / ".bosun/worktrees/side"
    run = project.task(writes("a.txt", "1") + writes("README.md", "x"), flags=SIDE)
    assert run.code == 3 and "bosun land side" in run.events("notice")[-1]["message"]
    project.task(writes("a.txt", "2"), command="continue", flags=SIDE)
    assert len(model.results) == 3 and (side / "built").read_text() == "x\n"
    assert project.bosun("undo", *SIDE).code == 0 and (side / "a.txt").read_text() == "1"
    assert "bosun/side" in project.bosun("continue", "go on", cwd=side).err and len(model.results) == 3
    assert project.git("status", "--porcelain") == "" and project.bosun("continue", "x").code == 2


def test_one_that_was_away_at_first_has_its_repository_in_the_sandbox_once_it_is_back(project):
    project.commit()
    project.git("worktree", "add", "-q", side := project.base / "side")
    visibility, away = Visibility(project.env, None, None), side.rename(project.base / "away")
    assert not visibility.repositories(Workspace(side))
    away.rename(side)
    assert [one.common_dir for one in visibility.repositories(Workspace(side))] == [project / ".git"]


def test_removing_one_never_drops_work(project, model):
    project.write(".gitignore", "*.log\n")
    project.commit()
    hold = threading.Event()
    process = project.start_task(
        runs("echo x > a.txt; echo y > run.log"), says("Done.", hold=hold), flags=SIDE
    )
    until(lambda: len(model.requests) == 2)
    assert project.task(flags=["--worktree", "empty"]).code == 0
    listed = {one["name"]: one["state"] for one in project.bosun("worktrees", "--json").events()}
    assert listed == {"empty": "nothing new", "side": "in use, 1 uncommitted file"}
    assert "in use" in project.bosun("worktrees", "remove", "side").err
    hold.set()
    project.wait(process)
    assert "run.log" in project.bosun("worktrees", "remove", "side", "--save").err
    assert "a.txt" in project.bosun("worktrees", "remove", "side", "--drop-ignored").err
    assert project.bosun("worktrees", "remove", "side", "--save", "--drop-ignored").code == 0
    assert project.bosun("worktrees", "remove", "empty").code == 0
    assert project.branches == ["bosun/side"] and project.git("show", "bosun/side:a.txt") == "x\n"
    assert len(project.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(("name", "words"), [("../out", "cannot name"), ("taken", "in the way")])
def test_a_name_that_will_not_do(project, model, name, words):
    project.commit()
    project.write(".bosun/worktrees/taken/notes.txt")
    run = project.bosun("run", "--worktree", name, "x")
    assert run.code == 2 and words in run.err and not project.branches


@pytest.mark.parametrize("parent", ["/tmp", "/var/tmp"])
def test_git_in_a_worktree_cannot_damage_the_main_checkout(project, model, bubblewrap, parent):
    project.commit()
    before = project.git("rev-parse", "main")
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        project.root = Path(shutil.move(project.root, folder))
        main = shlex.quote(str(project.root))
        work = runs("git rm -q README.md && git commit -qm Removed")
        commands = ("merge bosun/side", "checkout -b other", "reset bosun/side")
        damage = [runs(f"cd {main} && git {command}") for command in commands]
        project.task(work, runs(f"cat {main}/README.md"), *damage, flags=SIDE)
        assert len(model.results) == 2 + len(damage)
        assert "Removed" in project.git("log", "-1", "bosun/side") and "No such file" in model.results[1]
        assert project.git("status", "--porcelain", "--branch") == "## main\n"
        assert project.git("rev-parse", "main") == before


def test_a_commit_is_undone_although_another_checkout_was_busy(project, model, closing):
    def open_in(worktree):
        return closing(FrontEnd(project, worktree=worktree, overrides={"permission": "auto"})).started()

    project.commit()
    main, side = map(open_in, (None, "side"))
    for name, ours, busy in [("main", main, side), ("side", side, main)]:
        model.script(runs("touch began; echo began; sleep 600"))
        busy.send(Prompt("linger"))
        busy.next(CallOutput)
        model.script(runs("git commit -qm Ours --allow-empty"))
        ours.ask()
        busy.send(Interrupt())
        busy.next(TurnEnded)
        assert "Ours" in project.git("log", "--all", "--format=%s"), name
        assert ours.command("/undo") == "success", name
        assert "Ours" not in project.git("log", "--all", "--format=%s"), name
