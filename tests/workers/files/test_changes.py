import errno
import os

import pytest

from bosun.protocol.jobs import Hunk, MakeFolder, Move, Patch, Remove, Seen, Write
from bosun.workers.runtime import JobError


def test_an_edit_reports_its_diff_and_digests(folder):
    folder.put("calc.py", "a\r\nb\r\n")
    digest_before = folder.read("calc.py").digest
    changed = folder.replace("calc.py", "b", "c")
    [diff] = changed.diffs
    assert changed.summary == "Edited calc.py (+1 -1)."
    assert diff.hunks == "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"
    assert (diff.digest_before, diff.digest_after) == (digest_before, folder.read("calc.py").digest)


def test_overwriting_keeps_crlf_and_the_bom(folder):
    path = folder.put("f", "\ufeffa\r\n")
    folder.overwrite("f", "b\nc\n")
    assert path.read_bytes() == "\ufeffb\r\nc\r\n".encode()


def test_staleness_is_judged_by_content(folder):
    path = folder.put("f", "a")
    seen = Seen(folder.read("f").digest, ((0, 1),))
    os.utime(path, (1, 1))
    folder.change(Write(folder.raw("f"), "b", seen))
    with pytest.raises(JobError, match="changed since you read it; read it again"):
        folder.change(Write(folder.raw("f"), "c", seen))


def test_writing_what_is_there_does_not_touch_the_file(folder):
    path = folder.put("f", "a")
    inode = path.stat().st_ino
    assert "unchanged" in folder.change(Write(folder.raw("f"), "a")).summary
    assert path.stat().st_ino == inode


def test_later_changes_see_earlier_ones_and_a_dry_run_foretells_them(folder):
    folder.put("old/a", "1\n")
    folder.put("old/b", "2\n")
    folder.put("junk/x", "x\n")
    before = folder.files()
    changes = (
        Patch(folder.raw("old/a"), (Hunk(("-1", "+one")),)),
        Move(folder.raw("old"), folder.raw("deep/new")),
        Patch(folder.raw("deep/new/b"), (Hunk(("-2", "+two")),)),
        Remove(folder.raw("junk")),
        Write(folder.raw("junk/x"), "y\n", must_be_new=True),
        Write(folder.raw("old"), "a file now\n"),
        MakeFolder(folder.raw("empty/inside")),
    )
    foretold = folder.change(*changes, dry_run=True)
    assert folder.files() == before and not (folder / "deep").exists()
    assert folder.change(*changes) == foretold
    after = {"deep/new/a": b"one\n", "deep/new/b": b"two\n", "junk/x": b"y\n", "old": b"a file now\n"}
    assert folder.files() == after and (folder / "empty/inside").is_dir()
    assert [diff.path for diff in foretold.diffs] == [folder.raw(name) for name in after]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda at: Write(at("d/f"), "", must_be_new=True), "already exists"),
        (lambda at: Write(at("d"), ""), "is a folder"),
        (lambda at: Write(at("d/f/x"), ""), "a file where a folder is needed"),
        (lambda at: Write(at("first/x"), ""), "a file where a folder is needed"),
        (lambda at: Write(at("locked"), "x"), "read-only"),
        (lambda at: Write(at("pipe"), ""), "named pipe"),
        (lambda at: Write(at("link"), ""), "through a link to d"),
        (lambda at: Write(at("link/new"), ""), "through a link to d"),
        (lambda at: Remove(at("link/f")), "through a link to d"),
        (lambda at: Remove(at("")), "the whole workspace"),
        (lambda at: Remove(at("missing")), "does not exist"),
        (lambda at: Move(at("locked"), at("d/f")), "already exists"),
        (lambda at: Move(at("d"), at("d/e")), "into itself"),
        (lambda at: MakeFolder(at("d/f")), "not a folder"),
    ],
)
def test_one_impossible_change_stops_them_all(folder, change, message):
    folder.put("d/f", "a")
    folder.put("locked").chmod(0o444)
    os.mkfifo(folder / "pipe")
    (folder / "link").symlink_to("d")
    before = folder.files()
    with pytest.raises(JobError, match=f"No file was changed.*{message}"):
        folder.change(Write(folder.raw("first"), "x"), change(folder.raw))
    assert folder.files() == before


def test_a_link_is_moved_and_removed_but_never_followed(folder):
    folder.put("d/f", "keep")
    (folder / "link").symlink_to("d")
    move = Move(folder.raw("link"), folder.raw("moved"))
    with pytest.raises(JobError, match="through a link"):
        folder.change(move, Write(folder.raw("moved/f"), "lost"))
    folder.change(move, Remove(folder.raw("moved")))
    assert os.listdir(folder.root) == ["d"] and folder.files() == {"d/f": b"keep"}


def test_a_huge_file_can_be_removed_but_not_edited(folder):
    os.truncate(folder.put("f"), 17 * 2**20)
    with pytest.raises(JobError, match="16 MiB"):
        folder.replace("f", "a", "b")
    assert folder.change(Remove(folder.raw("f"))).summary == "Removed f."


def test_a_failure_midway_says_what_was_applied(folder, monkeypatch):
    def fill_up(_):
        if (folder / "a").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(JobError, match="disk is full, so b") as failure:
        folder.change(*(Write(folder.raw(name), "x") for name in "abc"))
    assert failure.value.is_disk_full
    assert str(failure.value).endswith("Applied: write a.\nFailed: write b.\nNot attempted: write c.")
    assert folder.files() == {"a": b"x"}


@pytest.mark.parametrize(("old", "count"), [("line 7\n", 1), ("same", 20_000), ("\n", 40_000)])
def test_counts_are_exact_even_when_the_diff_is_cut(folder, old, count):
    folder.put("f", "".join(f"line {n}\nsame\n" for n in range(20_000)))
    [diff] = folder.replace("f", old, f"!{old}", everywhere=True).diffs
    assert (diff.added, diff.removed) == (count, count)
    assert len(diff.hunks) < 201_000 and ("left out" in diff.hunks) == (count > 1)


@pytest.mark.parametrize(
    ("data", "spans", "message"),
    [
        ("x\n" * 9, None, "read_file with start_line=1 end_line=9,"),
        ("x\n" * 9, ((4, 6), (0, 2)), "with start_line=3 end_line=4, start_line=7 end_line=9,"),
        ("x" * 50_000, ((0, 0),), "cuts stays unseen.*remove_path"),
        (b"\x7fELF\0", None, "binary.*remove_path"),
        (b"caf\xe9\n", ((0, 1),), "not UTF-8.*`encoding`"),
        ("x".encode("utf-16"), None, 'encoding="UTF-16"'),
    ],
    ids=["unread", "parts", "long", "binary", "latin-1", "utf-16"],
)
def test_what_was_not_seen_is_not_overwritten(folder, data, spans, message):
    folder.put("f", data)
    before = folder.files()
    with pytest.raises(JobError, match=message):
        folder.change(Write(folder.raw("f"), "new", spans and Seen(folder.read("f").digest, spans)))
    assert folder.files() == before


def test_a_notebook_stays_json_unless_it_was_broken_already(folder):
    path = folder.put("n.ipynb", '{"source": ["a"]}\n')
    for attempt in (
        lambda: folder.replace("n.ipynb", '"a"', '"a\nb"'),
        lambda: folder.change(Patch(folder.raw("n.ipynb"), (Hunk(("+b",)),))),
        lambda: folder.overwrite("n.ipynb", "{"),
        lambda: folder.change(Write(folder.raw("new.ipynb"), "a = 1")),
    ):
        with pytest.raises(JobError, match="a notebook is JSON"):
            attempt()
    folder.replace("n.ipynb", '"a"', '"a\\n", "b"')
    assert folder.files() == {"n.ipynb": b'{"source": ["a\\n", "b"]}\n'}
    path.write_text("<<<\n{}\n>>>\n")
    folder.replace("n.ipynb", "<<<\n", "")
    assert path.read_text() == "{}\n>>>\n"


@pytest.mark.parametrize(
    ("existing", "typed", "escape"),
    [("9\u202fAM", "9 AM", "u202f"), ("cafe\u0301", "caf\xe9", "u0301"), ("it\u2019s", "it's", "u2019")],
)
def test_a_name_that_only_looks_the_same_is_explained_and_not_created(folder, existing, typed, escape):
    folder.put(f"{existing}/f")
    folder.put("other")
    for attempt in (
        lambda: folder.read(f"{typed}/f"),
        lambda: folder.search("x", roots=(typed,)),
        lambda: folder.change(Write(folder.raw(typed), "x")),
        lambda: folder.change(Write(folder.raw(f"{typed}/g"), "x")),
        lambda: folder.change(Move(folder.raw("other"), folder.raw(typed))),
    ):
        with pytest.raises(JobError, match=f"only looks the same.*{escape}"):
            attempt()
    folder.change(Move(folder.raw(existing), folder.raw(typed)))
    assert set(folder.files()) == {f"{typed}/f", "other"}
