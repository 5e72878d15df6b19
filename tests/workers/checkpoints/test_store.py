"""Quotas and prune, in this process, so that the limits can be made small."""

import os
import shutil
import time
from pathlib import Path

import pytest

from bosun.protocol.checkpoints import Begin, Browse, CatchUp, End, Origin, Reverse
from bosun.protocol.system.atomic import draft_beside
from bosun.workers.checkpoints import dispatch, packs, prune, scan
from bosun.workers.checkpoints.dispatch import Dispatcher
from bosun.workers.checkpoints.store import Store
from bosun.workers.runtime import JobError
from support.trees import tree
from support.waiting import until


class Worker:
    def __init__(self, base):
        self.root, self.store = base / "root", base / "store"
        self.root.mkdir()
        self.store.mkdir()
        self._handle, self.progress = Dispatcher().handle, []

    def ask(self, job, *arguments):
        skipped = (bytes(self.root / ".ssh"),)
        return self._handle(
            job(*arguments, store=bytes(self.store), folders=(bytes(self.root),), skipped=skipped),
            self.progress.append,
        )

    def command(self, action, turn=None):
        begun = self.ask(Begin, Origin("command", "", "", time.time(), turn or time.time()), (), time.time())
        action()
        self.ask(End, time.time())
        return begun

    def undo(self, *ids):
        return self.ask(Reverse, Origin("undo", "", "", time.time(), time.time(), reverses=ids), False)

    @property
    def ids(self):
        return [one.id for one in self.ask(Browse).checkpoints]

    def holds(self, content):
        return any(path.read_bytes() == content for path in self.store.glob("objects/*/*"))


@pytest.fixture
def worker(tmp_path):
    return Worker(tmp_path.resolve())


def test_the_oldest_checkpoints_go_with_the_content_that_only_they_need(worker, monkeypatch):
    monkeypatch.setattr(prune, "KEPT_CHECKPOINTS", 3)
    monkeypatch.setattr(prune, "_EXTRA_CHECKPOINTS", 2)
    (worker.root / "still").write_text("untouched")
    for number in range(1, 7):
        worker.command(lambda n=number: (worker.root / "file").write_text(f"version {n}"))
    assert worker.ids == [4, 5, 6] and worker.ask(Browse).pruned_until
    assert not worker.holds(b"version 2") and worker.holds(b"untouched")
    worker.undo(4, 5, 6)
    assert (worker.root / "file").read_text() == "version 3"


def test_the_latest_turn_is_kept_whole(worker, monkeypatch):
    monkeypatch.setattr(prune, "KEPT_CHECKPOINTS", 2)
    monkeypatch.setattr(prune, "_EXTRA_BYTES", 0)
    for number in range(5):
        worker.command(lambda n=number: (worker.root / "file").write_text(f"{n}" * 100), turn=1)
    assert len(worker.ids) == 5
    monkeypatch.setattr(prune, "MAX_HISTORY_BYTES", 250)
    worker.command((worker.root / "file").unlink, turn=1)
    assert len(worker.ids) == 6
    worker.command((worker.root / "file").touch, turn=2)
    assert worker.ids == [6, 7]


def test_past_the_quota_the_nearest_files_and_new_ones_are_saved_and_the_rest_is_named(worker, monkeypatch):
    monkeypatch.setattr(scan, "SOURCE", scan.SOURCE._replace(size=1000, entries=20))
    for name in ("top", "deep/near", ".local/far", ".ssh/key", *(f"many/{n}" for n in range(30))):
        (worker.root / name).parent.mkdir(exist_ok=True)
        (worker.root / name).write_text(name.ljust(450))
    before = tree(worker.root)
    begun = worker.command(
        lambda: [(worker.root / "top").write_text("x"), (worker.root / "new").write_text("x" * 300)]
    )
    assert sorted(os.path.relpath(one.path, bytes(worker.root)) for one in begun.uncovered) == [
        b".local/far",
        b"many",
    ]
    worker.undo(1)
    assert tree(worker.root) == before and not worker.holds(b".ssh/key".ljust(450))


def test_a_store_from_a_newer_release_is_refused(worker):
    (worker.store / "format").write_bytes(b"\x7f")
    with pytest.raises(JobError, match="newer bosun"):
        worker.ask(Browse)


def test_what_was_saved_of_a_folder_is_restored_when_a_build_fills_it(worker):
    (worker.root / ".gitignore").write_text("target\n*.bin\n")
    (notes := worker.root / "target/sub/notes").parent.mkdir(parents=True)
    notes.write_text("notes")
    large = b"x" * 11 * 2**20
    worker.command(
        lambda: [notes.unlink(), *((worker.root / n).write_bytes(large) for n in ("target/a", "b.bin"))]
    )
    result = worker.undo(1)
    assert notes.read_text() == "notes" and not (worker.root / "b.bin").exists()
    assert [one.path for one in result.uncovered] == [bytes(worker.root / "target")]


def test_a_new_folder_that_has_turned_bulky_is_not_half_removed(worker):
    venv = worker.root / ".venv"
    worker.command(lambda: [venv.mkdir(), (venv / "python").touch()])
    worker.command(lambda: [(venv / str(number)).touch() for number in range(501)])
    assert worker.undo(1, 2).uncovered and (venv / "python").exists()


@pytest.mark.parametrize("torn", [b"", bytes(len("content"))])
def test_a_copy_that_a_power_cut_tore_is_made_again_after_the_restart(worker, torn):
    (file := worker.root / "file").write_text("content")
    until(lambda: time.time() > file.stat().st_ctime + 0.05)
    worker.command(lambda: None)
    [copy] = (path for path in worker.store.glob("objects/*/*") if path.read_bytes() == b"content")
    copy.write_bytes(torn)
    for head in worker.store.glob("heads/*"):
        os.utime(head, (0, 0))
    worker.command(file.unlink)
    worker.undo(1)
    assert file.read_text() == "content"


@pytest.mark.parametrize("names_the_file", [True, False])
def test_no_call_begins_while_a_small_file_has_no_room(worker, monkeypatch, names_the_file):
    (notes := worker.root / "notes").write_text("one")
    origin = Origin("command", "", "", time.time(), time.time())
    with monkeypatch.context() as patch:
        patch.setattr(scan, "_SMALL_BYTES", 2**60)
        with pytest.raises(JobError, match="nearly full") as refusal:
            worker.ask(Begin, origin, (bytes(notes),) * names_the_file, time.time())
    assert refusal.value.is_disk_full
    worker.command(notes.unlink)
    worker.undo(*worker.ids)
    assert notes.read_text() == "one"


def many_files(folder, word, count=200):
    for number in range(count):
        (folder / f"file{number}").write_text(f"{word} {number}" * (number % 7))


def packed_bytes(worker):
    return b"".join(path.read_bytes() for path in worker.store.glob("packs/*"))


def test_many_small_files_are_packed_and_come_back_and_go_again(worker):
    many_files(worker.root, "old")
    before = tree(worker.root)
    worker.command(lambda: many_files(worker.root, "new"))
    after = tree(worker.root)
    assert b"old 99" in packed_bytes(worker) and not worker.holds(b"old 99")
    worker.undo(1)
    assert tree(worker.root) == before
    worker.undo(2)
    assert tree(worker.root) == after


def test_a_torn_or_damaged_pack_costs_only_what_is_damaged(worker):
    many_files(worker.root, "old")
    before = tree(worker.root)
    worker.command(lambda: [path.unlink() for path in worker.root.iterdir()])
    [pack] = worker.store.glob("packs/*")
    pack.write_bytes(pack.read_bytes().replace(b"old 96", b"OLD 96")[:-1])
    faulty = [os.path.basename(step.path) for step in worker.undo(1).steps if step.fault]
    assert sorted(faulty) == [b"file96", b"file99"]
    assert tree(worker.root).items() < before.items() and len(tree(worker.root)) == len(before) - 2


def test_pruning_repacks_what_is_still_needed(worker, monkeypatch):
    monkeypatch.setattr(prune, "KEPT_CHECKPOINTS", 1)
    monkeypatch.setattr(prune, "_EXTRA_BYTES", -1)
    many_files(worker.root, "first")
    (worker.root / "stays").write_text("always needed")
    worker.command(lambda: many_files(worker.root, "second"))
    before = tree(worker.root)
    worker.command(lambda: (many_files(worker.root, "third"), (worker.root / "stays").unlink()))
    assert b"first" not in packed_bytes(worker) and b"always needed" in packed_bytes(worker)
    worker.undo(*worker.ids)
    assert tree(worker.root) == before


def test_a_scan_that_starts_afresh_packs_only_what_is_missing_or_damaged(worker):
    many_files(worker.root, "old")
    worker.command(lambda: None)
    [pack] = worker.store.glob("packs/*")
    pack.write_bytes(pack.read_bytes().replace(b"old 96", b"OLD 96"))
    for head in worker.store.glob("heads/*"):
        head.unlink()
    worker.command((worker.root / "file96").unlink)
    assert packed_bytes(worker).count(b"old 99") == 1
    worker.undo(1)
    assert (worker.root / "file96").read_text() == "old 96" * 5


def test_a_new_worker_removes_the_drafts_of_a_killed_one_unless_the_store_is_in_use(tmp_path):
    worker = Worker(tmp_path)
    worker.command((worker.root / "a").touch)
    drafts = [
        Path(draft_beside(f"{worker.store}/{name}"))
        for name in ("growth", "heads/a", "intents/a", "records/2")
    ]
    for draft in drafts:
        draft.touch()
    browse = Browse(store=bytes(worker.store), folders=(bytes(worker.root),), skipped=())
    with Store(bytes(worker.store)).opened():
        Dispatcher().handle(browse)
    assert all(draft.exists() for draft in drafts)
    assert len(Dispatcher().handle(browse).checkpoints) == 1
    assert not any(draft.exists() for draft in drafts)


def test_a_first_copy_reports_progress_and_all_of_it_comes_back(worker, monkeypatch):
    def read_batch(folder, names, read=scan.read_batch):
        if names[0] != b"0":
            until(lambda: worker.progress)
        return read(folder, names)

    (folder := worker.root / "many").mkdir()
    for number in range(300):
        (folder / str(number)).write_bytes(b"%d\r\n" % number * number)
        (folder / str(number)).chmod(0o600 + number % 64)
    (folder / "large").write_bytes(os.urandom(2**19))
    (folder / "link").symlink_to("1")
    os.link(folder / "2", folder / "twin")
    (worker.root / ".ssh").write_text("made-up key")
    before = tree(worker.root)
    monkeypatch.setattr(scan, "read_batch", read_batch)
    monkeypatch.setattr(dispatch, "_PROGRESS_S", 0.01)
    monkeypatch.setattr(prune, "_EXTRA_BYTES", 100_000)
    monkeypatch.setattr(prune, "prune", lambda *_: pytest.fail("there is nothing to prune"))
    worker.command(lambda: shutil.rmtree(folder))
    assert 100 < worker.progress[0].files < 300
    assert not worker.holds(b"made-up key") and b"made-up key" not in packed_bytes(worker)
    worker.undo(1)
    assert tree(worker.root) == before


def test_a_step_that_adds_little_to_large_packs_does_not_index_them(worker, monkeypatch):
    def rewrite(text):
        for number in range(100):
            (worker.root / str(number)).write_text(f"{number} {text}")

    rewrite("long" * 15_000)
    worker.command(lambda: None)
    with monkeypatch.context() as patch:
        patch.setattr(packs, "_entries", lambda *_: pytest.fail("a pack was indexed"))
        worker.command(lambda: rewrite("short"))
    worker.command(lambda: rewrite("last"))
    worker.undo(2)
    assert (worker.root / "99").read_text() == "99 short"


def test_a_small_repository_is_saved_on_a_disk_with_no_room_for_data(worker, monkeypatch):
    monkeypatch.setattr(scan, "DATA", scan.DATA._replace(spare_disk=2**60))
    (objects := worker.root / ".git/objects/ab").mkdir(parents=True)
    (objects / "cdef").write_text("a commit")
    assert not worker.command(lambda: None).uncovered and worker.holds(b"a commit")


def test_a_file_that_was_made_on_a_full_disk_is_not_taken_for_the_users(worker, monkeypatch):
    def fill():
        (worker.root / "new").touch()
        monkeypatch.setattr(scan, "_SMALL_BYTES", 2**60)

    worker.command(fill)
    monkeypatch.undo()
    worker.command(lambda: (worker.root / "new").write_text("whole"))
    worker.undo(*worker.ids)
    assert not os.listdir(worker.root)


def test_a_call_is_not_settled_while_the_workspace_is_away(worker):
    away = worker.root.with_name("away")
    (worker.root / "old").write_text("old")
    with pytest.raises(JobError, match="gone"):
        worker.command(lambda: [(worker.root / "new").touch(), worker.root.rename(away)])
    with pytest.raises(JobError, match="gone"):
        worker.command(lambda: None)
    away.rename(worker.root)
    worker.undo(*worker.ids)
    assert os.listdir(worker.root) == ["old"]


def test_a_scan_during_which_the_workspace_goes_away_is_not_kept(worker, monkeypatch):
    def leave(*_):
        worker.root.rename(away)
        return {}

    away, origin = worker.root.with_name("away"), Origin("command", "", "", time.time(), time.time())
    (worker.root / "old").write_text("old")
    worker.command(lambda: None)
    worker._handle = Dispatcher().handle
    with monkeypatch.context() as patch:
        patch.setattr(scan, "_unchanged_files", leave)
        with pytest.raises(JobError, match="gone"):
            worker.ask(CatchUp, origin, True, False, False)
    away.rename(worker.root)
    worker.command((worker.root / "old").unlink)
    worker.undo(*worker.ids)
    assert (worker.root / "old").read_text() == "old"


def test_a_scan_is_done_again_if_the_workspace_was_away_for_a_moment(worker, monkeypatch):
    def missed(*arguments):
        monkeypatch.undo()
        away = worker.root.rename(worker.root.with_name("away"))
        found = scan.Scan._entries(*arguments)
        until(lambda: away.chmod(0o755) or away.stat().st_ctime_ns > away.stat().st_mtime_ns)
        away.rename(worker.root)
        return found

    (notes := worker.root / "notes").write_text("one")
    worker.command(lambda: [notes.write_text("three"), monkeypatch.setattr(scan.Scan, "_entries", missed)])
    worker.undo(*worker.ids)
    assert notes.read_text() == "one"


def test_a_worker_whose_sandbox_lacks_the_workspace_makes_way_for_another(worker, monkeypatch):
    def refuse(*_):
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(SystemExit):
            worker.ask(Browse)
