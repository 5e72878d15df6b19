from pathlib import Path

import msgspec
import pytest

from bosun.protocol.conversation import Assistant, ToolResult
from bosun.protocol.jobs import Content
from bosun.supervisor.journal.entries import Entry, OutputsCut
from bosun.supervisor.journal.history import History
from bosun.supervisor.tools.seen import after_change, after_read, seen_of
from bosun.workers.files.edit.diff import file_diff
from support.model import calls, writes

PATH, REPLY = Path("/f"), Assistant(())


def test_a_read_counts_while_the_model_has_its_whole_result():
    history = History()
    history.follow([REPLY, after_read(None, "/f", Content("", "digest", lines=(0, 9)), "read")])
    history.apply(ToolResult("read", "1\tline\n" * 100))
    assert seen_of(history, PATH).lines == ()  # A write in the same reply was written blind.
    history.apply(REPLY)
    assert seen_of(history, PATH).lines == ((0, 9),)
    history.apply(OutputsCut(kept=1, max_chars=50))
    assert seen_of(history, PATH).lines == ()


def test_an_older_journal_does_not_say_which_lines_were_seen():
    history = History()
    history.apply(msgspec.json.decode('{"type":"file_seen","path":"/f","digest":"d"}', type=Entry))
    assert (seen_of(history, PATH).digest, seen_of(history, PATH).lines) == ("d", ())


@pytest.mark.parametrize(
    ("after", "known"),
    [
        ("xyabcdef", "cd"),
        ("abcxydef", "cxyd"),
        ("abcdxyef", "cdxy"),
        ("axdef", "d"),
        ("abcxf", "c"),
        ("cdf", "cd"),
    ],
)
def test_the_lines_seen_follow_an_edit(after, known):
    diff = file_diff(PATH, *("".join(f"{c}\n" for c in text).encode() for text in ("abcdef", after)), 1000)
    read = after_read(None, "/f", Content("", diff.digest_before, lines=(2, 4)), "read")
    [lines] = after_change(read, "/f", diff, is_whole=False).lines
    assert after[lines.start : lines.end] == known


def test_a_file_is_replaced_once_the_parts_read_cover_it(project, model):
    path = project.write("f", "a\nb\nc\nd\n")
    project.write("empty")
    run = project.task(
        calls("edit_file", path="f", old_string="d", new_string="e") + writes("f", "1"),
        calls("read_file", path="f", end_line=2),
        calls("edit_file", path="f", old_string="a", new_string="a\na") + writes("f", "2"),
        calls("read_file", path="f", start_line=4),
        writes("f", "3") + writes("f", "4") + writes("empty", "5"),
    )
    refusals = [event["content"] for event in run.events("tool_result") if event["is_error"]]
    assert len(refusals) == 2 and "start_line=1 end_line=4" in refusals[0]
    assert "start_line=4 end_line=5" in refusals[1]
    assert (path.read_text(), (project / "empty").read_text()) == ("4", "5")


def test_an_attached_file_is_known_and_an_encoding_is_kept(project, model):
    latin = project.write("latin", b"caf\xe9\n")
    model.script(
        writes("README.md", "New.\n") + calls("read_file", path="latin", encoding="latin-1"),
        calls("multi_edit", path="latin", edits=[{"old_string": "é", "new_string": "è"}], encoding="latin-1"),
        writes("latin", "thé\n"),
    )
    project.bosun("run", "--permission-mode", "auto", "Rewrite @README.md")
    assert (project / "README.md").read_text() == "New.\n" and latin.read_bytes() == b"th\xe9\n"
