import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.protocol.jobs import Replace, Replacement
from bosun.workers.runtime import JobError


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
        (b"a\nb\r\nc\n", "b", "b\nx", b"a\nb\r\nx\r\nc\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"\xef\xbb\xbfa\ncaf\xe9", "a\n", "b\n", b"\xef\xbb\xbfb\ncaf\xe9"),
        (b"a.b\n", "a.b", r"\1\n", b"\\1\\n\n"),
    ],
)
def test_an_exact_match_keeps_the_files_conventions(folder, before, old, new, after):
    path = folder.put("f", before)
    path.chmod(0o755)
    assert "whitespace" not in folder.replace("f", old, new).summary
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (after, 0o755)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("f:\n\tx\n", "    x", "    if y:\n        x", "f:\n\tif y:\n\t\tx\n"),
        ("f:\n\tx\n", "f:\n  x", "f:\n  if y:\n    x", "f:\n\tif y:\n\t\tx\n"),
        ("f:\n  x\n", "\tx", "\tif y:\n\t\tx", "f:\n  if y:\n    x\n"),
        ("c:\n    f:\n        x\n", "f:\n    x\n", "f:\n    y\n\ng\n", "c:\n    f:\n        y\n\n    g\n"),
        ("f:\r\n\tx\r\n", "    x\n", "    y\nz\n", "f:\r\n\ty\r\nz\r\n"),
        ("a  \nb", "a\nb\n", "a\n  c\n", "a\n  c"),
    ],
)
def test_a_match_but_for_whitespace_is_edited_in_the_files_style(folder, before, old, new, after):
    path = folder.put("f", before)
    assert "ignoring whitespace" in folder.replace("f", old, new).summary
    assert path.read_bytes() == after.encode()


@pytest.mark.parametrize(
    ("before", "old", "message"),
    [
        ("x\ny\nx\n", "x", "at lines 1, 3.*replace_all"),
        ("x\nx\nx\n", "x\nx\n", "at lines 1, 2"),
        ("\tx\n\t\tx\n", "  x", "at lines 1, 2"),
        ("a\ndef add(a, b):\n    return a - b\n", "def add(a, b):\n  return a + b", "3\t    return a - b"),
        ("a\ntotal = price * count\n", "total = price * cuont", "2\ttotal = price"),
        ("a\n", "something else", "Read the file again"),
        (b"caf\xe9\n", "caf\ufffd", "not UTF-8"),
        ("a\n", "", "old_string is empty"),
        ("", "", "write_file"),
        ("new\n", "new", "are the same"),
        (b"a\0", "a", "binary"),
    ],
)
def test_an_edit_that_does_not_fit_says_why_and_changes_nothing(folder, before, old, message):
    folder.put("f", before)
    files = folder.files()
    with pytest.raises(JobError, match=message):
        folder.replace("f", old, "new")
    assert folder.files() == files


def test_lines_added_to_an_under_indented_quotation_stay_in_its_block(folder):
    path = folder.put("a.py", "def f():\n    if x:\n        a()\n")
    folder.replace("a.py", "    a()", "    a()\n    c()")
    assert path.read_text() == "def f():\n    if x:\n        a()\n        c()\n"


def test_replace_all_changes_each_occurrence_once(folder):
    path = folder.put("f", "aa " * 20 + "aaa")
    folder.replace("f", "aa", "aab", everywhere=True)
    assert path.read_text() == "aab " * 20 + "aaba"


def test_the_replacement_that_failed_is_named(folder):
    path = folder.put("f", "a\n")
    steps = (Replacement("a", "b"), Replacement("b", "c"), Replacement("a", "d"))
    with pytest.raises(JobError, match="f: replacement 3 of 3"):
        folder.change(Replace(folder.raw("f"), steps))
    assert path.read_text() == "a\n"


PIECES = [b"a", b" ", b"\t", b"\n", b"\r\n", b"\r", b"\xe9", b"\xef\xbb\xbf", "é".encode(), b"\f"]
SURROUNDINGS = st.lists(st.sampled_from(PIECES), max_size=12).map(b"".join)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(head=SURROUNDINGS, tail=SURROUNDINGS, new=st.text("xé \n"), end=st.sampled_from([b"\n", b"\r\n"]))
def test_nothing_outside_the_span_changes(new_folder, head, tail, new, end):
    folder = new_folder()
    head += b" "
    path = folder.put("f", head + b"OLD" + end + b"TEXT" + tail)
    folder.replace("f", "OLD\nTEXT", new, encoding=None if new.isascii() else "utf-8")
    assert path.read_bytes() == head + new.encode().replace(b"\n", end) + tail
