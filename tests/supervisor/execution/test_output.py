import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.supervisor.execution.output import Capture, TerminalCapture
from bosun.supervisor.secrets.redaction import Redactor
from support.model import runs

pieces = st.sampled_from(
    [b"line\n" * 90, "é😀".encode() * 200, b"\xf0\x9f", b"\x98\x80", b"\xff" * 300, b"\n"]
)


@given(st.lists(pieces, max_size=12))
def test_any_bytes_give_bounded_text_and_nothing_is_lost(chunks):
    with tempfile.TemporaryDirectory() as folder:
        capture = Capture(2000, Path(folder, "spool"), Redactor())
        for chunk in chunks:
            capture.feed(chunk)
        capture.feed(b"", final=True)
        whole = b"".join(chunks).decode(errors="replace")
        assert len(capture.text().encode()) <= 2000
        assert whole == (capture.spool.read_text("utf-8") if capture.spool.exists() else capture.text())


def test_the_marker_names_exactly_the_lines_that_were_cut(tmp_path):
    capture = Capture(2000, tmp_path / "spool", Redactor())
    capture.feed("".join(f"{n}\n" for n in range(1, 5001)).encode())
    before, first, last, after = map(
        int, re.search(r"(\d+)\n\[.*lines (\d+) to (\d+).*\n(\d+)", capture.text()).groups()
    )
    assert (first, last) == (before + 1, after - 1)


def seen(chunks, folder, redactor=None):
    capture = TerminalCapture(4000, folder / "spool", redactor or Redactor())
    for chunk in chunks:
        capture.feed(chunk)
    capture.feed(b"", final=True)
    return capture.text()


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (b"\x1b[1;31mERROR\x1b[0m aground\r\nnext\r\n", "ERROR aground\nnext\n"),
        (b"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\x1b]0;title\a", "link"),
        (b"start\n0%" + b"".join(b"\r%d%%" % n for n in range(101)) + b"\ndone\n", "start\n100%\ndone\n"),
        (b"working\x1b[2K\x1b[1Gdone\n", "done\n"),
        (b"a 1\nb 1\n\x1b[2Aa 2\nb 2\n\x1b[2Aa 3\x1b[2Bend", "a 3\nb 2\nend"),
        (b"a\nb\nc\n\x1b[3A\x1b[Jd\n", "d\n"),
        (b"wait |\b/\b-\bok\r", "wait ok"),
    ],
)
def test_output_is_as_a_person_would_have_seen_it_however_it_arrives(printed, shown, tmp_path):
    assert seen([printed], tmp_path) == shown
    assert seen([bytes([byte]) for byte in printed], tmp_path) == shown


def test_a_secret_that_a_colour_splits_is_redacted(tmp_path):
    redactor = Redactor()
    redactor.add("made-up-secret-1234")
    assert "1234" not in seen([b"made-up-\x1b[31m\x1b[Ksecret\x1b[m\x1b[K-1234\n"], tmp_path, redactor)


def test_long_output_keeps_its_errors(tmp_path):
    noise = b"".join(b"test_error_%d PASSED\n" % n for n in range(1000))
    text = seen([noise, b"error[E0308]: mismatched types\n --> src/main.rs:4:5\n", noise], tmp_path)
    assert "1001: error[E0308]: mismatched types\n1002:  --> src/main.rs:4:5" in text
    assert str(tmp_path / "spool") in text and len(text) <= 4000


def test_a_secret_that_a_gap_cuts_in_two_shows_on_neither_side(tmp_path):
    (redactor := Redactor()).add("made-up-first-half/second-half")
    capture = TerminalCapture(4000, tmp_path / "spool", redactor)
    capture.feed(b"start\nmade-up-first-half/")
    capture.feed(b"cond-half\n" + b"\x1b[0m" * 70_000 + b"end\n", skipped=10**6)
    capture.feed(b"", final=True)
    assert re.fullmatch(
        r"start\n\[\.\.\. 1,0\d\d,\d+ bytes cut\. The first 6 bytes .*\]\n.{0,3}end\n", capture.text()
    )
    assert capture.spool.read_text() == "start\n"


def test_a_flood_keeps_its_start_its_end_and_its_size(project):
    project.task(runs("seq 3000000"))
    [result] = project.model.results
    head, cut, tail = re.fullmatch(r"(?s)(.*\n)\[\.\.\. ([\d,]+) bytes cut[^\n]*\n(.*)", result).groups()
    assert head.startswith("1\n2\n") and len(head) + int(cut.replace(",", "")) + len(tail) + 1 == 22_888_896
    assert [*map(int, tail.split())] == [*range(3_000_001 - len(tail.split()), 3_000_001)]
