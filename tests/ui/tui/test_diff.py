"""The diff screen: by itself, and once through a terminal."""

import random

import pytest
from rich.cells import cell_len

from bosun.protocol.diffs import ChangedFile, Changeset, DiffUpdated, ReloadDiff, RevertHunk
from bosun.ui.tui.diff import document
from bosun.ui.tui.diff.screen import DiffActions, DiffScreen
from bosun.ui.tui.render.palette import palette_named
from support.model import says

PALETTE = palette_named("dark", paints_page=True)
FIRST = "@@ -1,2 +1,3 @@\n import os\n+import re\n x = 1\n"
SECOND = "@@ -40,2 +41,2 @@ def f():\n-total = price * 2\n+total = cost * 2\n end\n"
ODD = "@@ -1 +1,3 @@\n-\ufeffsame\r\n+\ufeffsame\n"
ODD += f"+\x1b[2J[bold]\u200b\t{'漢字' * 900}\n+z\n\\ No newline at end of file\n"


def changed(path, hunks):
    return ChangedFile(path, "modified", 1, 1, hunks, location=f"/work/{path}".encode(), version=path)


FILES = changed("a.py", FIRST + SECOND), changed("logo.png", ""), changed("odd.txt", ODD)


class Screen:
    def __init__(self, files=FILES):
        self.sent, self.size = [], (78, 20)
        actions = DiffActions(self.sent.append, self._edit, lambda: self.sent.append("closed"))
        self.screen = DiffScreen(Changeset("", "Uncommitted", files, True), actions, PALETTE)

    def _edit(self, path, line):
        self.sent.append((path, line))
        return True

    def type(self, keys):
        for key in keys:
            self.screen.press({"\r": "enter", "\x1b": "escape"}.get(key, key), key)
            self.screen.frame(*self.size, PALETTE)
        return self.text

    def become(self, *files):
        self.screen.update(DiffUpdated(Changeset("", "Uncommitted", files, True)))

    @property
    def rows(self):
        return self.screen.frame(*self.size, PALETTE).rows

    @property
    def text(self):
        return "\n".join(row.text.rstrip() for row in self.rows)

    @property
    def cursor(self):
        return " ".join(next(row.text for row in self.rows if "▌" in row.text).partition("▌")[2].split())


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ("]]j", "40 - total = price * 2"),
        ("]]][[", "@@ -1,2 +1,3 @@"),
        ("}}{", "logo.png +1 -1"),
        ("fodd\rjj", "1 - same␍"),
        ("/total\rn", "41 + total = cost * 2"),
        ("/total\rNN", "40 - total = price * 2"),
        ("/Total\r", "a.py +1 -1"),
        ("Gk", "3 + z"),
    ],
)
def test_keys_move_the_cursor(keys, line):
    (screen := Screen()).type(keys)
    assert screen.cursor == line


def test_code_is_coloured_changed_words_stand_out_and_controls_are_text():
    screen = Screen()
    styles = {span.text: span.style for row in screen.rows for span in row.spans}
    assert styles["import"].color == PALETTE.keyword.color
    assert styles["cost"].bgcolor == PALETTE.added_span.bgcolor
    assert "+ ␛[2J[bold]<U+200B>    漢字" in screen.text
    assert "odd.txt" in screen.type("G").split("\n")[1]  # Its heading stays.


@pytest.mark.parametrize("above", [' ends here.\n """', ' def f():\n """\n All of it.\n """'])
def test_a_hunk_that_begins_in_a_docstring_is_not_all_string(above):
    rows = Screen((changed("a.py", f"@@ -9,2 +9,3 @@\n{above}\n+import re\n"),)).rows
    assert [span.style.color for row in rows for span in row.spans if span.text == "import"] == [
        PALETTE.keyword.color
    ]


def test_any_keys_at_any_size_give_a_whole_frame_with_the_cursor_in_it():
    screen, chance = Screen(), random.Random(1)
    for _ in range(600):
        screen.size = width, height = chance.choice([screen.size] * 9 + [(58, 15), (24, 5), (198, 50)])
        if chance.random() < 0.03:
            screen.become(*(files := chance.sample(FILES, chance.randrange(4))))
            assert bool(files) != ("No" in screen.text.split("\n")[1])
        screen.type(chance.choice([*"jjjjkk bgG][}{nNxe", "/o\r", "cnote\r", "f\r", "??"]))
        assert len(screen.rows) == height and all(cell_len(row.text) <= width for row in screen.rows)
        assert "▌" in screen.text or "No" in screen.text.split("\n")[1]


def test_only_what_is_in_sight_is_highlighted(monkeypatch):
    blocks, highlight = [], document.highlighted_block
    monkeypatch.setattr(document, "highlighted_block", lambda *a: blocks.append(a[1]) or highlight(*a))
    screen = Screen((changed("a.py", "@@ -0,0 +1,20000 @@\n" + "+x = 1\n" * 20_000),))
    assert "20000 + x = 1" in screen.type("jG") and len(blocks) <= 3


def test_comments_follow_their_lines_and_go_as_one_message():
    screen = Screen()
    assert "┃ why cost?" in screen.type("]cunused\r]jcwas right\rjcwhy cost?\r")
    screen.type("ggjjxxe")
    assert screen.sent == [RevertHunk("", "a.py", 0), (b"/work/a.py", 1)]
    screen.become(changed("a.py", SECOND.replace("+41", "+40")))
    assert "3 comments not sent" in screen.type("q") and "s sends 3 comments" in screen.type("\x1b")
    screen.type("rs")
    reload, prompt, closed = screen.sent[2:]
    assert (reload, closed) == (ReloadDiff(""), "closed") and prompt.is_literal
    assert prompt.text.split("\n\n")[1:] == [
        "a.py:2 (no longer in the diff): unused",
        "a.py, removed line 40: was right",
        "a.py:40: why cost?",
    ]
    assert "a.py:40\n```diff\n+total = cost * 2\n```" in prompt.context


def test_a_review_in_the_terminal(project, model, tui):
    lines = [f"line {number}\n" for number in range(1, 30)]
    path = project.write("my notes.txt", "".join(lines))
    project.commit()
    path.write_text("".join(["first\n", *lines[1:-1], "last\n"]))
    project.install("my-editor", 'sed -i "${1#+}s/$/ edited/" "$2"')
    model.script(says("Will do."))
    screen = tui(env={"VISUAL": "my-editor"})
    screen.send("/diff")
    screen.see("+ first")
    screen.press("]x")
    screen.see("Reverted.")
    assert path.read_text().startswith("line 1\n") and "first" not in screen.text
    screen.click(*screen.find("+ last"))
    screen.press("e")
    screen.see("+ last edited")
    screen.press("cSay more.\rs")
    screen.see("Will do.")
    assert "my notes.txt:29: Say more." in screen.text and "+last edited" in model.requests[0].text
