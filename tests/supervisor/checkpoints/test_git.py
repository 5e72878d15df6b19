"""Git's state is part of a step."""

import os
import random
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from bosun.protocol.checkpoints import Begin, Browse, Count, End, GitDirs, Origin, Reverse
from bosun.supervisor.git.client import find_repository
from bosun.supervisor.tools.broker.git_call import GitCall
from bosun.supervisor.tools.broker.requests import Invocation
from bosun.workers.checkpoints import changes, settle
from bosun.workers.checkpoints.dispatch import Dispatcher
from bosun.workers.checkpoints.git import Git
from bosun.workers.runtime import JobError
from support.model import runs, says
from support.trees import tree
from support.waiting import until

OPERATIONS = """echo {1} > {0} · echo {1} >> {0}; git add {0} · git rm -qf {0} · git mv {0} {0}x
echo {1} > n; git add -N n · git add -A; git commit -qm {1} · echo {1} > {0}; git add -A; git commit -qm {1}
git commit -q --amend -m {1} · git checkout -qb {2} · git checkout -q {2} · git checkout -q main
git checkout -q --detach · git reset -q --hard @~ · git reset -q --soft @~ · git branch -qD {2}
git tag -f t{2} · git stash -qu · git stash pop -q · git merge -q {2} · git rebase -q {2}
git cherry-pick {2} · git rebase --abort · git merge --abort · git gc -q · git pack-refs --all
git config user.name {1}""".replace("\n", " · ").split(" · ")
STATE = """git status --porcelain=v2 --branch; git status | grep -i "merg\\|rebas\\|pick" || true
git for-each-ref; git stash list --format='%H %gs'; git ls-files -s; git config --local -l"""
FORGET = "git reflog expire --expire=now $(git for-each-ref refs/heads --format='%(refname)') HEAD; git prune"


@pytest.fixture(autouse=True)
def repository(project):
    project.commit()


def sh(project, code):
    return subprocess.check_output(["sh", "-ec", code], cwd=project.root, env=project.env, text=True)


def state(project):
    return tree(project.root), sh(project, STATE)


def script(project, code):
    project.write(path := project.base / f"{os.urandom(4).hex()}.sh", f"{code}\ntrue\n")
    return runs(f"sh {path}")


def place_of(project):
    (store := project.base / "store").mkdir()
    top = bytes(find_repository(project.root).git_dir)
    return {
        "store": bytes(store),
        "folders": (bytes(project.root),),
        "skipped": (),
        "repositories": (GitDirs(top, top, is_guarded=True),),
    }


def record_in_process(project, handle, place, command):
    now = time.time()
    handle(Begin(Origin("command", command, "", now, now), (), now, **place))
    sh(project, command)
    return handle(End(time.time(), **place)).id


def reverse_in_process(handle, place, *steps, kind="undo"):
    now = time.time()
    return handle(Reverse(Origin(kind, "", "", now, now, reverses=steps), False, **place))


def undo_in_process(project, *commands, since="true"):
    """Gives the state just before the undo, and why it leaves anything alone."""
    handle, place = Dispatcher().handle, place_of(project)
    steps = tuple(record_in_process(project, handle, place, command) for command in commands)
    sh(project, since)
    return state(project), {one.held for one in reverse_in_process(handle, place, *steps).steps}


@pytest.mark.parametrize(("refs", "turns"), [("files", 3), ("reftable", 1)])
def test_random_file_and_git_operations_are_undone_and_redone_exactly(project, model, front_end, refs, turns):
    if refs == "reftable":
        project.env["PATH"] = os.pathsep.join(
            filter(None, [os.environ.get("BOSUN_TEST_NEWER_GIT"), project.env["PATH"]])
        )
        if sh(project, "git refs migrate --ref-format=reftable 2>/dev/null || echo unknown"):
            pytest.skip("needs git 2.48 or newer, on PATH or in the folder BOSUN_TEST_NEWER_GIT")
    chance = random.Random(1 + int(os.environ.get("BOSUN_TEST_SEED", "0")))

    def step():
        words = (chance.choice("ab"), chance.random(), chance.choice("xy"))
        return chance.choice(OPERATIONS).format(*words)

    ui, states = front_end(attendance="nobody", permission="auto", sandbox="off"), [state(project)]
    for turn in range(turns):
        codes = [
            f"echo {turn} > {chance.choice('ab')}\n" + "\n".join(step() for _ in range(9)) for _ in range(2)
        ]
        model.script(script(project, codes[0]), script(project, f"{codes[1]}\necho {turn} > turn"))
        ui.ask()
        states.append(state(project))
    for command, expected in [
        *(("/undo", one) for one in states[-2::-1]),
        *(("/redo", one) for one in states[1:]),
    ]:
        sh(project, FORGET)
        assert (ui.command(command), state(project)) == ("success", expected), ui.events[-4:]


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_what_has_stopped_at_a_conflict_is_undone_and_redone(project, command):
    sh(project, "git checkout -qb x; echo x > README.md; git commit -qam X; git checkout -q main")
    sh(project, "echo y > README.md; git commit -qam Y")
    handle, place, before = Dispatcher().handle, place_of(project), state(project)
    step = record_in_process(project, handle, place, f"! git {command} x 2>&1")
    stopped = state(project)
    reverse_in_process(handle, place, step)
    assert state(project) == before != stopped
    reverse_in_process(handle, place, step + 1, kind="redo")
    assert state(project) == stopped


def test_a_ref_that_has_moved_since_is_left_alone_and_the_others_go_back(project):
    commit = "git commit -q --allow-empty -m"
    _, reasons = undo_in_process(project, f"{commit} Agents && git tag v1", since=f"{commit} Mine")
    assert "it has moved since" in reasons and "Mine" in project.git("log") and not project.git("tag")


def test_a_pushed_commit_or_tag_stays_and_a_pulled_one_goes(project):
    sh(project, "git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git fetch -q")
    project.task(runs("echo x > a && git add a && git commit -qm Pushed && git tag -am One v1"))
    project.git("push", "-q", "origin", "main", "v1")
    run = project.bosun("undo")
    assert run.code == 1 and "pushed" in run.err and "Pushed" in project.git("log")
    assert "git tag -d" in run.err and project.git("tag").split() == ["v1"]
    sh(
        project,
        "git reset -q --hard; git clone -q ../remote.git ../other"
        "; cd ../other; git commit -qm Theirs --allow-empty; git tag v2; git push -q origin main v2",
    )
    pull = "git pull -q --tags origin main; git commit -qm New --allow-empty; git tag v3"
    _, reasons = undo_in_process(project, pull, since="git log | grep -q Theirs")
    assert not any(reasons) and "Theirs" not in project.git("log") and project.git("tag").split() == ["v1"]


@pytest.mark.parametrize(
    ("before", "command", "since", "reason"),
    [
        (
            "git checkout -qb side; echo s > side.txt; git add -A; git commit -qm Side; git checkout -q main",
            "git checkout -q side",
            "echo m > mine.txt; git add -A; git commit -qm Mine",
            "one of its branches has moved since",
        ),
        (
            "true",
            "echo x > a && git add a && git commit -qm A",
            "git checkout -qb mine",
            "another branch is checked out now",
        ),
        (
            "echo x > README.md; git stash -q",
            "git stash pop -q",
            "echo m > m; git stash -qu -- m",
            "it has moved since",
        ),
    ],
    ids=["checkout", "commit", "stash"],
)
def test_a_step_stays_whole_when_the_user_has_gone_on_in_git(project, before, command, since, reason):
    sh(project, before)
    expected, reasons = undo_in_process(project, command, since=since)
    assert state(project) == expected and reason in reasons


def test_what_the_user_has_staged_since_stays_staged(project):
    _, reasons = undo_in_process(project, "echo x > its; git add its", since="echo m > mine; git add mine")
    assert not any(reasons) and project.git("status", "--short") == "A  mine\n"


@pytest.mark.parametrize("order", [1, -1])
def test_the_index_is_restored_across_a_step_that_destroyed_commits(project, order):
    sh(project, "git branch old $(git commit-tree -m old @^{tree})")
    steps = ["echo a > a; git add a", f"git rm -q --cached README.md; git branch -qD old; {FORGET}"]
    staged = project.git("ls-files", "-s")
    undo_in_process(project, *steps[::order])
    assert project.git("ls-files", "-s") == staged


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("destroy", ["git prune", "git gc -q --prune=now"])
def test_a_branch_is_restored_across_a_step_that_destroyed_its_commit(project, order, destroy):
    amend = f"git commit -q --amend -m Amended; git reflog expire --expire=now --all; {destroy}"
    handle, place = Dispatcher().handle, place_of(project) | {"repositories": ()}
    before = state(project)
    commands = [amend, "echo a > a; git add a; git commit -qm A"][::order]
    steps = [record_in_process(project, handle, place, command) for command in commands]
    after = state(project)
    reverse_in_process(handle, place, *steps)
    assert state(project) == before
    reverse_in_process(handle, place, steps[-1] + 1, kind="redo")
    assert state(project) == after and not project.git("fsck", "--no-dangling")


def test_redo_removes_a_repository_again_unless_it_has_been_used(project):
    sh(project, "git clone -q . scratch")
    handle, place = Dispatcher().handle, place_of(project)
    step = record_in_process(project, handle, place, "rm -rf scratch")
    reverse_in_process(handle, place, step)
    reverse_in_process(handle, place, step + 1, kind="redo")
    assert not (project / "scratch").exists()
    reverse_in_process(handle, place, step + 2)
    sh(project, "git -C scratch commit -q --allow-empty -m Mine")
    reverse_in_process(handle, place, step + 3, kind="redo")
    assert "Mine" in project.git("-C", "scratch", "log") and (project / "scratch/.git").exists()


def test_a_new_repository_is_removed_although_its_first_branch_was_renamed(project):
    _, held = undo_in_process(project, "git clone -q . scratch", "git -C scratch branch -m trunk")
    assert held == {""} and not (project / "scratch").exists()


def test_a_repository_that_came_and_went_leaves_nothing_to_undo(project):
    handle, place = Dispatcher().handle, place_of(project)
    commands = ["git clone -q . scratch", "cd scratch; echo a > a; git add a", "rm -rf scratch"]
    steps = [record_in_process(project, handle, place, command) for command in commands]
    assert not reverse_in_process(handle, place, *steps).steps and not (project / "scratch").exists()


def test_a_step_is_recorded_later_if_the_workspace_goes_away_while_git_is_asked(project, monkeypatch):
    def ref_changes_while_away(*arguments):
        monkeypatch.undo()
        project.root.rename(away)
        return changes.ref_changes(*arguments)

    handle, place, away = Dispatcher().handle, place_of(project), project.base / "away"
    monkeypatch.setattr(changes, "ref_changes", ref_changes_while_away)
    with pytest.raises(JobError, match="folder is gone"):
        record_in_process(project, handle, place, "git tag v1")
    away.rename(project.root)
    reversal = reverse_in_process(handle, place, 1)
    assert [step.path for step in reversal.steps] == [bytes(project.root) + b"/.git//refs/tags/v1"]


def test_a_workspace_that_comes_back_during_a_scan_is_not_recorded_as_deleted(project, monkeypatch):
    def come_back(*arguments):
        monkeypatch.undo()
        away.rename(project.root)
        return settle.own_changes(*arguments)

    handle, place, away = Dispatcher().handle, place_of(project), project.base / "away"
    with pytest.raises(JobError, match="folder is gone"):
        record_in_process(project, handle, place, 'touch made; mv "$PWD" ../away')
    monkeypatch.setattr(settle, "own_changes", come_back)
    with pytest.raises(JobError, match="folder is gone"):
        handle(End(time.time(), **place))
    monkeypatch.undo()
    with pytest.raises(JobError, match="folder is gone"):  # As for the line that ends a turn.
        handle(Count((1,), **place))
    away.rename(project.root)
    assert [step.path for step in reverse_in_process(handle, place, 1).steps] == [bytes(project / "made")]


def test_a_link_to_the_moved_workspace_is_not_recorded_as_its_deletion(project):
    handle, place = Dispatcher().handle, place_of(project)
    with pytest.raises(JobError, match="folder is gone"):
        record_in_process(project, handle, place, 'touch made; mv "$PWD" ../away; ln -s away "$PWD"')
    with pytest.raises(JobError, match="folder is gone"):
        handle(Browse(**place))
    project.root.unlink()
    (project.base / "away").rename(project.root)
    assert [step.path for step in reverse_in_process(handle, place, 1).steps] == [bytes(project / "made")]


def test_a_commit_that_a_background_job_makes_between_calls_is_undone(project, bubblewrap):
    def think(_):
        until(lambda: any(project.state.glob("checkpoints/*/records/1")))
        project.write(project.base / "release")
        until(lambda: "Late" in project.git("log"))
        return says("Done.")

    before = state(project)
    job = "until [ -e $RELEASE ]; do sleep .01; done; git add a; git commit -qm Late; sleep 600"
    project.configure(sandbox_read=[str(project.base)])
    project.task(runs(f"touch a; RELEASE={project.base}/release; ({job}) &"), think)
    assert project.bosun("undo").code == 0 and state(project) == before


@pytest.mark.parametrize(
    ("words", "expected"), [("commit -m A", True), ("tag v1", True), ("fetch", False), ("gc", False)]
)
def test_only_a_git_that_changes_local_work_accounts_for_a_commit_between_calls(words, expected):
    assert (
        GitCall.of(Invocation(argv=("git", *words.split()), folder=Path(), env={})).changes_local_work
        == expected
    )


def test_a_checkout_that_changed_files_outside_the_workspace_is_left_alone(project):
    sh(project, "mkdir pkg; echo 1 | tee pkg/a b; git add -A; git commit -qm One; git branch old")
    sh(project, "echo 2 | tee pkg/a b; git commit -qam Two")
    project.root /= "pkg"
    expected, reasons = undo_in_process(project, "git checkout -q old")
    assert state(project) == expected and "files outside the workspace belong with it" in reasons


def test_what_the_user_does_in_git_after_a_kill_stays(project):
    process = project.start_task(runs("touch began; sleep 600"))
    until((project / "began").exists)
    process.kill()
    process.wait()
    died = time.time()
    until(lambda: time.time() > died + 0.5)
    sh(project, "echo m > README.md; git stash -q; git commit -q --allow-empty -m Mine; git tag v1")
    refs = project.git("for-each-ref")
    project.bosun("undo")
    assert project.git("for-each-ref") == refs and not (project / "began").exists()


def assert_commits_are_undone(project, front_end, *folders):
    before = {one: sh(project, f"cd {one}; {STATE}") for one in folders}
    ui = front_end(attendance="nobody", permission="auto")
    project.model.script(
        *(runs(f"cd {one} && echo x > a && git add a && git commit -qm Inner") for one in folders)
    )
    ui.ask()
    assert all("Inner" in project.git("-C", one, "log") for one in folders)
    assert ui.command("/undo") == "success"
    assert {one: sh(project, f"cd {one}; {STATE}") for one in folders} == before


def test_a_commit_is_undone_in_a_nested_repository_and_a_submodule(project, front_end):
    sh(project, "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib sub")
    sh(project, "git commit -qm Sub; git clone -q . nested")
    assert_commits_are_undone(project, front_end, "nested", "sub")


def test_a_commit_is_undone_in_a_linked_worktree(project, front_end, backend):
    project.git("worktree", "add", "-qb", "side", linked := project.base / "linked")
    project.root = linked
    assert_commits_are_undone(project, front_end, ".")


def test_a_new_repository_goes_whole_and_comes_back(project):
    handle, place = Dispatcher().handle, place_of(project)
    commands = ("git init -q new", "cd new && echo x > a && git add a && git commit -qm First")
    steps = tuple(record_in_process(project, handle, place, command) for command in commands)
    reverse_in_process(handle, place, *steps)
    assert not (project / "new").exists()
    reverse_in_process(handle, place, steps[-1] + 1, kind="redo")
    assert "First" in project.git("-C", "new", "log")


def test_where_git_cannot_be_guarded_it_comes_back(project, model, landlock, front_end):
    damage = [
        "rm -rf .git/objects/$(git rev-parse @: | cut -c-2)",
        "rm -rf .git/objects/*",
        "rm -rf .git",
        "rm -rf .git; git init -q",
        "echo x > .git/hooks/pre-commit",
    ]
    steps = {code: script(project, code) for code in damage}  # Landlock hides what is written there later.
    ui, before = front_end(attendance="nobody", permission="auto"), state(project)
    for code, step in steps.items():
        model.script(step)
        ui.ask()
        assert (ui.command("/undo"), state(project), project.git("fsck")) == ("success", before, ""), code
    assert not (project / ".git/hooks/pre-commit").exists()


def test_a_git_that_is_killed_while_it_reads_is_asked_again(project, monkeypatch):
    once = f'mkdir {shlex.quote(str(project.base))}/"$(echo "$*" | cksum)" 2>&-'
    project.install("git", f'{once} && kill -9 $$; exec {shutil.which("git")} "$@"')
    project.write("README.md", "Changed.\n")
    assert "README.md" in project.bosun("run", "/diff").out
    monkeypatch.setenv("PATH", project.env["PATH"])
    assert b"refs/heads/main" in Git(bytes(project / ".git")).refs()
