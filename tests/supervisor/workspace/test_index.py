"""The index finds what a full walk finds, whatever becomes of its events."""

import contextlib
import errno
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from bosun.supervisor.workspace.index import NameIndex, Search

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")

SEARCHES = {name: Search(lambda entry, name=name: entry.name == name) for name in (".env", ".git", "b")}
OPERATIONS = [
    *[lambda path, _: path.touch(), lambda path, _: path.mkdir(parents=True), os.rename] * 3,
    lambda path, other: path.symlink_to(other),
    lambda path, _: path.unlink(),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: (shutil.rmtree(path), (path / "a/.git").mkdir(parents=True)),
]


def walked(folder, name):
    for parent, folders, files in os.walk(folder):
        yield from [Path(parent, name)] * (name in folders + files)
        folders[:] = set(folders) - {name, ".git"}


def overflow(folder):
    for name in ("x", "y"):
        (folder / name).touch()
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
        os.utime(folder / "x")
        os.utime(folder / "y")


def no_more_watches(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(("seed", "mishap"), list(enumerate(["overflow", "full", None, None, "full", None])))
async def test_the_index_misses_nothing(tmp_path, monkeypatch, seed, mishap):
    def path():
        way = chance.choices(["a", "b"], k=chance.randint(0, 4))
        return tmp_path.joinpath(*way, chance.choice(["a", "a", "b", ".env", ".git"]))

    chance, index, hits = random.Random(seed), NameIndex(worth_watching=seed // 4 * 3), 0
    roots = [tmp_path, tmp_path / "a", tmp_path / "a/a", tmp_path / "b/a"]
    for step in range(60):
        if step == 30 and mishap == "overflow":
            overflow(tmp_path)
        if step == 30 and mishap == "full":
            monkeypatch.setattr("inotify_simple.INotify.add_watch", no_more_watches)
        for _ in range(chance.randint(0, 8)):
            with contextlib.suppress(OSError):
                chance.choice(OPERATIONS)(path(), path())
        for name, root in zip(chance.choices(list(SEARCHES), k=3), chance.choices(roots, k=3), strict=True):
            found = await index.find(SEARCHES[name], [root])
            assert found == sorted(walked(root, name)), step
            hits += len(found)
    assert hits and index.is_watching == (mishap != "full")


async def test_a_search_looks_only_at_the_folder_that_has_changed(tmp_path, monkeypatch):
    for number in range(20):
        (tmp_path / f"{number}/inner").mkdir(parents=True)
    index, listed, scandir = NameIndex(worth_watching=0), [], os.scandir
    await index.find(SEARCHES[".git"], [tmp_path])
    (secret := tmp_path / "7/inner/.env").touch()
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    assert await index.find(SEARCHES[".env"], [tmp_path]) == [secret]
    assert listed == [str(secret.parent)]
