import re
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from bosun.supervisor.execution.output import Capture
from bosun.supervisor.secrets.redaction import Redactor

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
