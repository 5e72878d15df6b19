import contextlib
import os
import random
import re
import shlex
import time

import psutil

from bosun.protocol.events import Notice, TurnEnded
from bosun.protocol.requests import Interrupt, Prompt
from support.model import calls, runs
from support.processes import below, is_running, worker
from support.trees import tree
from support.waiting import until

NAMES = ["a", "b", "A", "c d", "é", "-x", "new\nline", ".env", "\udcff"]
OPERATIONS = [
    "mkdir -p {0}",
    "mkdir -p {0} && printf '%s' {2} > {0}/a",
    "printf '%s\\r\\n' {2} > {0}",
    "printf '\\0\\377%s' {2} >> {0}",
    "sed -i s/[0-9]/x/ {0}",
    ": > {0}",
    "rm -rf {0}",
    "mv -T {0} {1}",
    "cp -a {0} {1}",
    "ln -sfn {3} {0}",
    "ln {0} {1}",
    "chmod {4} {0}",
    "rm -rf {0}; mkdir {0}",
    "rm -rf {0}; echo {2} > {0}",
    "touch -r {0} /tmp/t; tr 0-9 1-90 < {0} > /tmp/u; cat /tmp/u > {0}; touch -r /tmp/t {0}",
]


def random_script(chance, count):
    def path():
        return shlex.quote(
            "./" + "/".join(chance.choices(NAMES[: chance.choice([2, 9])], k=chance.randint(1, 2)))
        )

    lines = (
        chance.choice(OPERATIONS).format(
            path(),
            path(),
            chance.random(),
            chance.choice(["a", "b", "none"]),
            chance.choice([755, 700, 555, 750]),
        )
        for _ in range(count)
    )
    return os.fsencode("\n".join(lines) + "\ntrue\n")


def test_random_operations_are_undone_and_redone_byte_for_byte(project, model, front_end):
    chance = random.Random(1)
    project.commit()
    ui = front_end(attendance="nobody", permission="auto")
    trees = [tree(project.root)]
    for turn in range(4):
        scripts = [
            project.write(project.base / f"{turn}-{n}.sh", random_script(chance, 14)) for n in range(2)
        ]
        model.script(*(runs(f"bash {script}") for script in scripts))
        ui.ask()
        trees.append(tree(project.root))
        assert trees[-1] != trees[-2]
    for expected in reversed(trees[:-1]):
        assert ui.command("/undo") == "success" and tree(project.root) == expected
    for expected in trees[1:]:
        assert ui.command("/redo") == "success" and tree(project.root) == expected
    assert ui.command("/undo all") == "success" and tree(project.root) == trees[0]
    assert not ui.seen(Notice)


def test_every_kind_of_change_is_covered_under_each_sandbox(project, backend):
    added = project.base / "other"
    project.write(added / "notes", "notes")
    project.write(".gitignore", ".env\n.idea/\n")
    project.write(".env", "A=1").chmod(0o600)
    project.write(".idea/state", "small")
    project.write("vendor/lib/code.c", "int x;\r\n")
    project.git("init", "-q", "vendor/lib")
    before = tree(project.root), tree(added)
    project.write(project.base / "s.sh", f"echo > .env; rm -r .idea vendor/lib/code.c {added}/notes")
    project.task(
        calls("write_file", path="deep/er/new.txt", content="x"),
        calls("move_path", **{"from": "README.md", "to": "deep/README"}),
        runs(f"sh {project.base}/s.sh; mkdir deep/__pycache__; touch deep/__pycache__/x.pyc"),
        flags=["--add-dir", added],
    )
    assert not (added / "notes").exists()
    run = project.bosun("undo")
    assert (run.code, run.err) == (0, "") and (tree(project.root), tree(added)) == before
    assert ".env" in run.out and f"{added}/notes" in run.out


def test_other_peoples_changes_are_spared(project, model):
    project.write("both.txt", "0")

    def meanwhile(_):
        until(lambda: list(project.state.glob("checkpoints/*/records/1")))
        project.write("theirs.txt", "saved while the model thought")
        project.write("both.txt", "theirs, between two calls")
        return runs("echo 2 >> both.txt; echo 2 > second.txt")

    project.task(runs("echo 1 > both.txt; mkdir made; echo 1 | tee made/a later.txt"), meanwhile)
    project.write("later.txt", "mine")
    project.write("made/mine", "mine")
    project.commit()
    head = project.git("rev-parse", "HEAD")
    run = project.bosun("undo")
    assert run.code == 1 and "both.txt, later.txt" in run.err
    assert sorted(tree(project.root)) == [
        "README.md",
        "both.txt",
        "later.txt",
        "made",
        "made/mine",
        "theirs.txt",
    ]
    assert (project / "later.txt").read_text() == "mine" and project.git("rev-parse", "HEAD") == head


def test_neither_a_link_in_a_folders_place_nor_a_damaged_copy_is_used(project):
    project.write("src/a.py", "a")
    before = tree(project.root)
    project.task(runs("rm src/a.py; echo changed > README.md; touch made"))
    (project / "elsewhere").mkdir()
    (project / "src").rmdir()
    (project / "src").symlink_to("elsewhere")
    [copy] = (p for p in project.state.glob("checkpoints/*/objects/*/*") if p.read_bytes() == b"Hello.\n")
    copy.write_bytes(b"Hullo.\n")
    run = project.bosun("undo")
    assert run.code == 1 and not (project / "made").exists()
    assert "src/a.py (a link is now on its way)" in run.err and not os.listdir(project / "elsewhere")
    assert "README.md (its saved copy is missing or damaged)" in run.err
    assert (project / "README.md").read_text() == "changed\n"
    (project / "src").unlink()
    (project / "elsewhere").rmdir()
    copy.write_bytes(b"Hello.\n")
    assert project.bosun("undo").code == 0 and tree(project.root) == before


def test_what_is_not_covered_is_named_and_neither_removed_nor_moved_back_once_changed(project):
    for name in ("huge.img", "big"):
        os.truncate(project.write(name), 20 * 2**30)
    project.configure(allowed_commands=["changes to huge.img without undo", "changes to big without undo"])
    run = project.task(runs("rm huge.img; truncate -s 20G new.img; echo x > small"), runs("mv big moved"))
    assert "cannot bring back huge.img" in run.events("notice")[0]["message"]
    project.write("moved", "mine")
    undone = project.bosun("undo")
    assert undone.code == 1 and "huge.img, new.img (past the quota)" in undone.err
    assert re.search("No copy was saved of .*huge.img", undone.err)
    assert sorted(os.listdir(project.root)) == ["README.md", "moved", "new.img"]
    assert (project / "moved").read_text() == "mine"


def test_a_bulky_folder_comes_back_if_it_was_only_moved_or_only_just_ignored(project, model, front_end):
    for number in range(501):
        project.write(f"node_modules/{number}")
        project.write(f"src/{number}.py")
    before, ui = tree(project.root), front_end(attendance="nobody", permission="auto")
    model.script(runs("mkdir new; mv node_modules new/"), runs("echo src > .gitignore; echo x > src/1.py"))
    ui.ask()
    after = tree(project.root)
    assert not ui.seen(Notice)
    assert ui.command("/undo") == "success" and tree(project.root) == before
    assert "Not covered: node_modules/" in str(ui.events)
    assert ui.command("/redo") == "success" and tree(project.root) == after


def test_what_was_moved_out_of_cover_and_changed_there_comes_back_from_its_copy(project):
    project.write(".gitignore", "target/\n*.bak\n")
    for number in range(510):
        project.write(f"src/{number}", "saved")
    os.truncate(project.write("a.csv"), 11 * 2**20)
    before = tree(project / "src")
    project.task(runs("mv src target; mv a.csv a.bak"), runs("rm target/1; echo bad > target/2"))
    project.write("a.bak", "mine")
    assert "a.bak" in project.bosun("undo").err and tree(project / "src") == before
    assert (project / "a.csv").stat().st_size == 11 * 2**20 and (project / "a.bak").read_text() == "mine"


def test_a_turn_that_could_not_be_watched_is_named_before_an_earlier_one_is_undone(project, model, front_end):
    for number in range(502):
        project.write(f"node_modules/x/{number}")
    ui = front_end(attendance="nobody", permission="auto")
    for command in ("touch first", "rm node_modules/x/1"):
        model.script(runs(command))
        ui.ask()
    ui.command("/undo")
    assert "changed nothing that undo covers. Not covered: node_modules/" in str(ui.events)


def test_a_command_is_undone_if_it_is_interrupted_or_outlives_its_checkpoint_worker(
    project, model, front_end
):
    before = tree(project.root)
    ui = front_end(attendance="nobody", permission="auto")
    model.script(runs("rm README.md; sleep 60"))
    ui.send(Prompt("go"))
    until(lambda: not (project / "README.md").exists())
    ui.send(Interrupt())
    ui.next(TurnEnded)
    assert ui.command("/undo") == "success" and tree(project.root) == before

    model.script(runs("touch began; until [ -e go ]; do sleep 0.01; done; sleep 0.3; rm -- *"))
    ui.send(Prompt("go"))
    until((project / "began").exists)
    worker(ui.process.pid, "checkpoints").kill()
    project.write("go")
    assert ui.next(TurnEnded).outcome == "success" and not tree(project.root)
    assert ui.command("/undo") == "success" and tree(project.root) == before


def kill_all(process):
    family = [psutil.Process(process.pid), *below(process.pid)]
    for one in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            one.kill()
    process.wait()
    until(lambda: not any(map(is_running, family)))


def test_a_command_that_bosun_was_killed_in_is_undone_but_not_what_came_later(project):
    process = project.start_task(runs("rm README.md; touch made; sleep 60"))
    until((project / "made").exists)
    kill_all(process)
    died = time.time()
    until(lambda: project.write("mine", "later").stat().st_ctime > died + 0.3)
    assert project.bosun("undo").code == 0
    assert sorted(tree(project.root)) == ["README.md", "mine"]


def test_a_kill_in_the_middle_of_an_undo_loses_neither_side(project):
    def cut_an_undo_short():
        process = project.start("undo")
        until(lambda: (project / "000").read_text() == "old 0", every=0.001)
        kill_all(process)
        for draft in project.root.glob(".bosun-*.tmp"):
            draft.unlink()

    for number in range(250):
        project.write(f"{number:03}", f"old {number}")
    before = tree(project.root)
    project.task(runs("sed -i s/old/new/ [0-9]*"))
    after = tree(project.root)
    cut_an_undo_short()
    assert project.bosun("redo").code == 0 and tree(project.root) == after
    cut_an_undo_short()
    if tree(project.root) != before:
        assert project.bosun("undo").code == 0 and tree(project.root) == before
    assert project.bosun("redo").code == 0 and tree(project.root) == after


def test_a_call_whose_checkpoint_fails_asks(project):
    project.write(project.state / "checkpoints", "a file is in the way")
    run = project.task(runs("touch made"))
    assert (
        run.code == 3
        and "has failed" in run.events("notice")[0]["message"]
        and not (project / "made").exists()
    )


def test_a_workspace_that_was_away_is_not_taken_for_deleted_or_made_anew(project):
    before, away = tree(project.root), project.base / "away"
    waiting = runs("echo more >> README.md; touch began; until [ -e go ]; do sleep 0.01; done; rm go")
    process = project.start_task(waiting, calls("write_file", path="new", content="x"))
    until((project / "began").exists)
    (project.root.rename(away) / "go").touch()
    run = project.wait(process)
    assert run.code == 1 and "is gone. Put it back" in run.out and not project.root.exists()
    away.rename(project.root)
    assert project.bosun("undo").code == 0 and tree(project.root) == before
