"""A scan that follows the watcher's events finds what a full scan finds."""

import contextlib
import errno
import mmap
import os
import random
import shutil
import sys

import pytest

from bosun.protocol.checkpoints import Fill
from bosun.workers.checkpoints.changes import differences
from bosun.workers.checkpoints.record import Recorder
from bosun.workers.checkpoints.scan import Scan
from bosun.workers.checkpoints.store import Store

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def write_through_a_map(path, _):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[0] ^= 1


def write(path, _):
    with open(path, "ab") as file:
        file.write(os.urandom(2))


def flood(path, _):
    for number in range(9000):
        os.utime(os.path.dirname(path))
        os.utime(path, (number, number))


OPERATIONS = [
    *[write, lambda path, _: os.makedirs(path), os.rename] * 3,
    os.link,
    lambda path, other: os.symlink(b"a", path),
    lambda path, _: os.unlink(path),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: (shutil.rmtree(path), os.makedirs(path + b"/a/b")),
    lambda path, _: os.truncate(path, 0),
    lambda path, _: os.chmod(path, os.stat(path).st_mode ^ 0o010),
    write_through_a_map,
]


def no_more_watches(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("seed", range(7))
def test_the_watcher_misses_nothing(tmp_path, monkeypatch, seed):
    def path():
        top = chance.choice([root] * 9 + [outside])
        return b"/".join([top, *chance.choices([b"a", b"b"], k=chance.randint(1, 3))])

    root, outside, folder = (bytes(tmp_path / name) for name in ("root", "outside", "store"))
    for one in (root, outside, folder):
        os.mkdir(one)
    chance, recorder, job = random.Random(seed), Recorder(), Fill(store=folder, folders=(root,), skipped=())
    with Store(folder).opened() as store:
        roots = {root: None}
        for step in range(60):
            for _ in range(chance.randint(0, 8)):
                operation, one, other = chance.choice(OPERATIONS), path(), path()
                # Only a process outside the sandbox can link to a file of the workspace from outside it.
                if not (operation is os.link and other.startswith(outside)):
                    with contextlib.suppress(OSError, ValueError):
                        operation(one, other)
            if step == 30 and seed == 0:
                write(root + b"/flooded", None)
                flood(root + b"/flooded", None)
                write(root + b"/after", None)
            if step == 30 and seed in (1, 2):
                monkeypatch.setattr("inotify_simple.INotify.add_watch", no_more_watches)
            if step % 10 == 5 and seed in (3, 4):  # On ext4 the new folder gets the inode of the old.
                shutil.rmtree(root)
                os.mkdir(root)
                write(root + b"/new", None)
            roots = recorder._scan_whole(job, store, roots)
            assert not list(differences(store, root, roots[root], Scan(store, job).tree(root, None))), step
