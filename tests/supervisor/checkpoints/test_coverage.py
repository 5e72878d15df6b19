"""Data comes back, or is not destroyed without a question. And undo spares what is not the agent's."""

import contextlib
import os
import shutil
import sqlite3
import time

from bosun.protocol.checkpoints import Begin, End, Origin, Reverse
from bosun.protocol.events import TurnEnded
from bosun.protocol.requests import Prompt
from bosun.workers.checkpoints.dispatch import Dispatcher
from support.model import calls, runs, says
from support.trees import tree
from support.waiting import until

HOLD = "touch began; until [ -e release ]; do sleep .01; done"


class Worker:
    """The checkpoint worker's logic, in this process."""

    def __init__(self, project):
        (store := project.base / "store").mkdir(exist_ok=True)
        self._handle = Dispatcher().handle
        self._place = {"store": bytes(store), "folders": (bytes(project.root),), "skipped": ()}

    @contextlib.contextmanager
    def command(self):
        now = time.time()
        self._handle(Begin(Origin("command", "", "", now, now), (), now, **self._place))
        yield
        self._handle(End(time.time(), **self._place))

    def undo(self, *steps):
        now = time.time()
        return self._handle(Reverse(Origin("undo", "", "", now, now, reverses=steps), False, **self._place))


def too_large(project):
    os.truncate(path := project.write("data/huge.bin"), 20 * 2**30)
    return path


def test_ignored_data_and_a_large_file_come_back_and_a_change_costs_its_chunks(project):
    project.write(".gitignore", "data/\n")
    for number in range(501):
        project.write(f"data/{number}.csv", str(number))
    large = project.write("large.db", b"".join(bytes([number]) * 2**20 for number in range(65)))
    before, worker = tree(project.root), Worker(project)
    with worker.command(), large.open("r+b") as file:
        file.write(b"x")
    with worker.command():
        shutil.rmtree(project / "data")
        large.unlink()
    assert 65 < sum(path.stat().st_size for path in project.base.glob("store/objects/*/*")) / 2**20 < 75
    worker.undo(1, 2)
    assert tree(project.root) == before


def test_what_a_build_makes_again_is_not_saved_and_undo_says_so_but_source_beside_it_is(project):
    for number in range(501):
        project.write(f"node_modules/{number}.js", "made by npm")
        project.write(f"backend/lib/{number}.py", "made by pip")
    project.write("backend/pyvenv.cfg")
    source = project.write("backend/app.py", "good")
    project.task(runs("rm -r node_modules README.md; echo bad > backend/app.py"))
    run = project.bosun("undo")
    assert run.code == 1 and "node_modules" in run.err and "backend" not in run.err
    assert (project / "README.md").exists() and source.read_text() == "good"


def test_what_cannot_be_saved_is_not_destroyed_when_nobody_can_answer(project, model, backend):
    huge = too_large(project)
    project.write("clean.sh", "rm -rf data; : > data/huge.bin")
    run = project.task(runs("rm -rf data"), runs("sh clean.sh"), calls("remove_path", path="data/huge.bin"))
    assert run.code == 3 and huge.stat().st_size and all("data/huge.bin" in told for told in model.results)


def test_a_script_that_fails_on_it_asks_when_it_is_run_again(project, model, front_end, bubblewrap):
    huge = too_large(project)
    project.write("clean.sh", "rm data/huge.bin")
    model.script(runs("touch data/small"), runs("sh clean.sh"), runs("sh clean.sh"))
    [question] = front_end(permission="sandboxed").ask_and_answer("y")
    assert (
        "undo cannot bring back" in question.body and not huge.exists() and "Run it again" in model.results[1]
    )


def test_a_job_that_only_runs_does_not_claim_the_users_saves(project, model, front_end):
    def think(_):
        # File times are too coarse for a save in the instant of the command's end.
        until(lambda: any(project.state.glob("checkpoints/*/records/1")))
        project.write("mine.txt", "saved while the model thought")
        return says("Done.")

    model.script(runs("touch made; sleep 600 &"), think)
    ui = front_end(attendance="nobody", permission="auto")
    ui.ask()
    project.write("README.md", "saved after the turn")
    assert ui.command("/undo") == "success" and sorted(tree(project.root)) == ["README.md", "mine.txt"]
    assert (project / "README.md").read_text() == "saved after the turn"


def test_a_server_that_writes_its_log_claims_neither_a_save_nor_a_commit(project, model):
    def think(_):
        begun = (project / "dev.log").stat().st_size  # File times are too coarse for a save in this instant.
        size = until(lambda: (now := (project / "dev.log").stat().st_size) > begun + 8192 and now)
        project.write("README.md", "mine")
        project.git("commit", "-qam", "Mine")
        until(lambda: (project / "dev.log").stat().st_size > size + 8192)
        return says("Done.")

    project.commit()
    project.task(runs("touch made dev.log; while sleep .02; do seq 999 >> dev.log; done &"), think)
    assert project.bosun("undo").code == 0 and not (project / "made").exists()
    assert "Mine" in project.git("log") and project.git("status", "--short") == "?? dev.log\n"


def test_what_a_job_overwrites_later_comes_back(project):
    def think(_):
        project.write(project.base / "release")
        until(lambda: (project / "README.md").read_text() == "late\n")
        return says("Done.")

    project.task(
        runs("(until [ -e ../release ]; do sleep .01; done; echo late > README.md; sleep 600) &"), think
    )
    assert project.bosun("undo").code == 0 and (project / "README.md").read_text() == "Hello.\n"


def test_of_two_commands_at_once_neither_undoes_the_others_work(project, model, front_end):
    project.write("pkg/make.sh", "echo theirs > unnamed.txt")
    model.script_for("first", runs(HOLD))
    model.script_for("second", runs("sh make.sh; echo theirs > named.txt"))
    ui = front_end(attendance="nobody", permission="auto")
    ui.send(Prompt("first"))
    until((project / "began").exists)
    project.bosun("run", "--permission-mode", "auto", "second", cwd=project / "pkg")
    project.write("release")
    ui.next(TurnEnded)
    ui.command("/undo")
    assert sorted(tree(project.root)) == [
        "README.md",
        "pkg",
        "pkg/make.sh",
        "pkg/named.txt",
        "pkg/unnamed.txt",
    ]
    project.bosun("undo", cwd=project / "pkg")
    assert not (project / "pkg/named.txt").exists()


def test_a_database_that_is_open_or_has_a_newer_log_stays(project):
    with contextlib.closing(sqlite3.connect(project / "dev.db", isolation_level=None)) as db:
        db.executescript("pragma journal_mode=wal; create table t(v)")
    project.write(
        "change.py",
        "import sqlite3; db = sqlite3.connect('dev.db'); db.execute('create table u(v)'); db.close()",
    )
    project.task(runs("python3 change.py"))
    with contextlib.closing(sqlite3.connect(project / "dev.db", isolation_level=None)) as db:
        db.execute("insert into u values('mine')")
        run = project.bosun("undo")
        assert run.code == 1 and "its database is open" in run.err
        assert db.execute("select * from u").fetchall() == [("mine",)]


def test_a_damaged_copy_is_saved_again(project):
    with Worker(project).command():
        project.write("a")
    [copy] = (path for path in project.base.glob("store/objects/*/*") if path.read_bytes() == b"Hello.\n")
    copy.write_bytes(bytes(7))
    with (worker := Worker(project)).command():
        (project / "README.md").unlink()
    worker.undo(2)
    assert (project / "README.md").read_text() == "Hello.\n"
