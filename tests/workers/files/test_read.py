import hashlib
import os
import re
import socket
import subprocess
import sys
import tracemalloc

import pytest

from bosun.protocol import wire
from bosun.protocol.jobs import Failed, ReadPath, Report
from bosun.workers.runtime import JobError


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"a\nb\n", "1\ta\n2\tb"),
        (b"\xef\xbb\xbfa\r\nb", "1\ta\n2\tb"),
        ("a\fb\u2028c\rd\n".encode(), "1\ta\fb\u2028c\rd"),
        (b"", "[The file is empty.]"),
    ],
)
def test_lines_are_numbered_and_the_digest_is_of_the_bytes(folder, data, text):
    folder.put("f", data)
    content = folder.read("f")
    assert (content.text, content.digest) == (text, hashlib.sha256(data).hexdigest())


def test_a_range_gives_only_its_lines(folder):
    folder.put("f", "".join(f"{n}\n" for n in range(1, 50_001)))
    assert folder.read("f", start_line=40_000, end_line=40_001).text == "40000\t40000\n40001\t40001"


def all_pages(folder, name):
    rows, start_line = [], 1
    while True:
        text = folder.read(name, max_bytes=600, start_line=start_line).text
        assert len(text.encode()) <= 600
        if not (onward := re.search(r"start_line=(\d+)\.\]$", text)):
            return rows + text.split("\n")
        rows += text.split("\n")[:-1]
        start_line = int(onward[1])


def test_following_the_pages_gives_every_line_once(folder):
    folder.put("f", "é日本\n" * 300)
    assert all_pages(folder, "f") == [f"{n}\té日本" for n in range(1, 301)]


def test_a_folder_is_listed_in_order_and_in_pages(folder):
    names = [folder.put(f"file{n:03}").name for n in range(100)]
    (folder / "a").mkdir()
    (folder / "b").symlink_to("a")
    assert all_pages(folder, "") == ["a/", "b -> a", *names]


def test_a_huge_line_is_cut_without_being_held_in_memory(folder):
    folder.put("f", b"x" * 17 * 2**20 + b"\nnext\n")
    tracemalloc.start()
    first, second = folder.read("f"), folder.read("f", start_line=2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(first.text) <= 10_000 and "| cut -b" in first.text and "start_line=2" in first.text
    assert (second.text, second.digest) == ("2\tnext", None)
    assert peak_bytes < 4 * 2**20


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"a\nb", {"start_line": 3}, "only 2 lines"),
        (b"a\nb\n", {"start_line": 9}, "only 2 lines"),
        (b"a\n", {"start_line": 3, "end_line": 2}, "before start_line"),
        (b"a\n", {"start_line": 0}, "numbered from 1"),
        (b"\x7fELF\0\0", {}, "binary"),
        ("hello".encode("utf-16"), {}, "UTF-16"),
        ("hello, world".encode("utf-16-le"), {}, "UTF-16"),
    ],
)
def test_what_cannot_be_shown_is_explained(folder, data, options, message):
    folder.put("f", data)
    with pytest.raises(JobError, match=message):
        folder.read("f", **options)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("source/clac.py", r"Did you mean source/calc\.py\?"),
        ("sorce/calc.py", r"Did you mean source\?"),
        ("source/calc.py/x", "a file where a folder is needed"),
        ("x" * 300, "too long"),
        ("pipe", "named pipe"),
        ("link/calc.py", "through a link to source/calc.py"),
    ],
)
def test_a_bad_path_is_explained(folder, name, message):
    folder.put("source/calc.py")
    os.mkfifo(folder / "pipe")
    (folder / "link").symlink_to("source")
    with pytest.raises(JobError, match=message):
        folder.read(name)


def test_the_worker_answers_over_its_pipe_and_survives_a_failure(folder):
    folder.put("f", "hello\n")
    ours, theirs = socket.socketpair()
    command = [sys.executable, "-m", "bosun.workers.files", str(theirs.fileno())]
    decoder = wire.Decoder(Report)

    def read(name):
        ours.sendall(wire.encode(ReadPath(folder.raw(name), 1000, workspace=folder.raw())))
        while (report := decoder.take()) is None:
            data = ours.recv(4096)
            assert data, "the worker has gone"
            decoder.feed(data)
        return report

    with subprocess.Popen(command, pass_fds=[theirs.fileno()]) as worker, ours:
        theirs.close()
        assert isinstance(read("missing"), Failed)
        assert read("f").text == "1\thello"
    assert worker.returncode == 0
