import pytest

from bosun.protocol.jobs import Hunk, Patch
from bosun.workers.runtime import JobError


@pytest.mark.parametrize(
    ("codec", "encoding", "bom", "word"),
    [
        ("latin-1", "Latin1", "", "Grüße"),
        ("shift_jis", "sjis", "", "表示"),
        ("iso2022_jp", "iso-2022-jp", "", "表示"),
        ("utf-16-le", "utf-16", "\ufeff", "Grüße"),
        ("utf-16-be", "utf-16", "\ufeff", "Grüße"),
        ("utf-16-le", "utf-16", "", "Grüße"),
        ("utf-32-be", "utf-32", "\ufeff", "Grüße"),
        ("utf-8", "utf-8-sig", "", "Grüße"),
    ],
)
def test_a_file_is_read_edited_and_replaced_in_the_encoding_named(folder, codec, encoding, bom, word):
    path = folder.put("f", f"{bom}{word}\r\ntodo\r\n".encode(codec))
    assert folder.read("f", encoding=encoding).text == f"1\t{word}\n2\ttodo"
    [diff] = folder.replace("f", "todo", f"{word}!", encoding=encoding).diffs
    assert diff.hunks.endswith(f"-todo\n+{word}!\n")
    assert path.read_bytes() == f"{bom}{word}\r\n{word}!\r\n".encode(codec)
    folder.overwrite("f", f"{word}\n", encoding)
    assert path.read_bytes() == f"{bom}{word}\r\n".encode(codec)


def test_a_file_that_is_not_utf8_is_named_as_such(folder):
    folder.put("f", b"caf\xe9\n")
    shown, remark = folder.read("f").text.split("\n")
    assert shown == "1\tcaf\ufffd" and "not UTF-8" in remark and "`encoding`" in remark


@pytest.mark.parametrize(
    ("data", "old", "new", "encoding", "message"),
    [
        (b"caf\xe9 x", "x", "é", None, "not UTF-8.*`encoding`"),
        (b"caf\xe9 x", "café", "tea", None, "(?s)not found.*not UTF-8"),
        ("表".encode("shift_jis"), "\\", "/", None, "inside a character"),
        (b"caf\xe9 x", "x", "表", "latin-1", "cannot be written as iso8859-1"),
        ("café x".encode(), "x", "é", "latin-1", "is UTF-8"),
        (b"x \xe9", "x", "y", "shift_jis", "is not shift_jis text"),
        (b"\x87\x90 x", "x", "y", "cp932", "bytes outside the edit"),
        *((b"x", "x", "y", name, "not a text encoding") for name in ("klingon", "base64", "rot13", "a\0")),
    ],
)
def test_an_edit_that_would_damage_the_text_is_refused(folder, data, old, new, encoding, message):
    path = folder.put("f", data)
    with pytest.raises(JobError, match=message):
        folder.replace("f", old, new, encoding=encoding)
    assert path.read_bytes() == data


def test_a_patch_adds_only_ascii_to_a_file_that_is_not_utf8(folder):
    path = folder.put("f", b"caf\xe9\nx\n")
    with pytest.raises(JobError, match="not UTF-8"):
        folder.change(Patch(folder.raw("f"), (Hunk(("-x", "+é")),)))
    folder.change(Patch(folder.raw("f"), (Hunk(("-x", "+y")),)))
    assert path.read_bytes() == b"caf\xe9\ny\n"
