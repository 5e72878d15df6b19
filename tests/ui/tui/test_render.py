import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.segment import Segment

from bosun.protocol.events import Diff
from bosun.ui.tui.input.draft import Draft
from bosun.ui.tui.input.field import Field
from bosun.ui.tui.input_parser import InputFilter, Pasted
from bosun.ui.tui.render.diffs import diff_rows
from bosun.ui.tui.render.markdown import Markdown
from bosun.ui.tui.render.markdown_stream import MarkdownStream
from bosun.ui.tui.render.palette import palette_named
from bosun.ui.tui.render.rows import Row, wrap
from bosun.ui.tui.transcript.blocks import RenderOptions, ReplyBlock

PALETTE = palette_named("dark", paints_page=True)
PIECES = [
    "# ",
    "- ",
    "1. ",
    "> ",
    "```py\n",
    "```\n",
    "\n",
    "\n\n",
    "| a | b |\n",
    "|-|-|\n",
    "**",
    "`",
    "[x](",
    ")",
]
MARKDOWN = st.lists(st.sampled_from([*PIECES, "word ", "漢字", "\t", "\x1b", "&#13;", "    "]), max_size=40)


@given(st.text("ab 漢\n\u0301", max_size=80), st.integers(2, 20), st.booleans())
def test_wrapping_fits_and_can_be_undone(text, width, by_word):
    rows = wrap([Segment(f"{text}.")], width, by_word=by_word)
    assert all(cell_len(row.text) <= width for row in rows)
    assert "".join(row.joiner + row.text for row in rows) == f"\n{text}."


@given(MARKDOWN, st.integers(10, 60))
def test_any_reply_streams_and_ends_as_if_it_had_come_whole(pieces, width):
    look, streamed, whole = RenderOptions(width, PALETTE), ReplyBlock(), ReplyBlock()
    for piece in pieces:
        streamed.extend(piece)
        assert not any(ord(letter) < 32 for row in streamed.rows(look) for letter in row.text)
    streamed.finish()
    whole.finish("".join(pieces))
    assert [row.text for row in streamed.rows(look)] == [row.text for row in whole.rows(look)]


@pytest.mark.parametrize(
    "source",
    [
        "*" * 1200 + "a" + "*" * 1200,
        "~~*" * 600 + "a" + "*~~" * 600,
        "![" * 600 + "a" + "](b)" * 600,
        ">" * 1200 + " a",
        "- " * 600 + "a",
        "".join(f"{'  ' * depth}- a\n" for depth in range(14)),
    ],
    ids=lambda source: source[:6],
)
def test_no_depth_of_nesting_fails_or_loses_text(source):
    answer = ReplyBlock()
    answer.extend(f"{source}\n")
    assert sum(row.text.count("a") for row in answer.rows(RenderOptions(60, PALETTE))) == source.count("a")


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "- item {}\n"),
        ("", "- item {}\n\n"),
        ("", "{0}. item\n     - under {0}\n"),
        ("- top\n", "    - item {}\n"),
        ("", "> line {}\n"),
        ("", "line {}\n"),
        ("| a | b |\n|-|-|\n", "| {} | x |\n"),
        ("```py\n", "# {}\n\n"),
        ("- top\n  ```\n", "  - {}\n"),
    ],
)
def test_a_long_block_streams_without_being_drawn_again(start, line):
    markdown, drawn = Markdown(PALETTE, "", is_growing=True), []

    def draw(source):
        drawn.append(source)
        return markdown.rows(source, 40)

    growing = MarkdownStream(draw, draw, Row())
    text = f"Before.\n\n{start}"
    for hundred in range(100, 300, 10):
        text += "".join(map(line.format, range(hundred, hundred + 10)))
        growing.rows(text[:-5])
    assert max(source.count("\n") for source in drawn) < 90
    for whole in (text, f"{text}\nAfter.\n"):
        assert [row.text for row in growing.rows(whole)] == [row.text for row in markdown.rows(whole, 40)]


@pytest.mark.parametrize(
    ("source", "shown", "link"),
    [
        ("[x](é%20b.py#L2)", "x", "file://{}/%C3%A9%20b.py"),
        ("[x](<é b.py:2>)", "x", "file://{}/%C3%A9%20b.py"),
        ("`é b.py:2-3`", "é b.py:2-3", "file://{}/%C3%A9%20b.py"),
        ("`os.path`", "os.path", ""),
        ("<http://a.invalid/é%20b>", "http://a.invalid/é b", "http://a.invalid/%C3%A9%20b"),
        ("[x](http://a.invalid:80)", "x (http://a.invalid:80)", "http://a.invalid:80"),
    ],
)
def test_a_link_is_encoded_once_and_only_a_file_that_exists_gets_one(tmp_path, source, shown, link):
    (tmp_path / "é b.py").touch()
    [row] = Markdown(PALETTE, str(tmp_path)).rows(source, 80)
    assert (row.text, row.spans[0].style.link or "") == (shown, link.format(tmp_path))


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("__init__.py is __very bold__", "__init__.py is very bold"),
        ("|a|\n|-|\n|one<br>two|", "a\n───\none\ntwo"),
        ("a<br>b", "a<br>b"),
        (f"|a|b|\n|-|-|\n|{'word ' * 9}|server/bootstrap.py|", "server/bootstrap.py"),
    ],
)
def test_names_and_paths_stay_whole_and_a_cell_can_break_its_line(source, shown):
    assert shown in "\n".join(row.text.rstrip() for row in Markdown(PALETTE, "/").rows(source, 38))


def test_a_diff_marks_the_words_that_changed():
    diff = Diff("", "a.py", 2, 1, "@@ -1 +1,2 @@\n-total = price * 2\n+log()\n+total = cost * 2\n")
    marks = PALETTE.added_span.bgcolor, PALETTE.removed_span.bgcolor
    spans = (span for row in diff_rows(diff, 80, PALETTE) for span in row.spans)
    assert [span.text for span in spans if span.style and span.style.bgcolor in marks] == ["price", "cost"]


def test_a_long_line_of_a_diff_breaks_after_a_space_and_keeps_it():
    diff = Diff("", "a.md", 1, 0, "@@ -0,0 +1 @@\n+leave it alone for 3600 seconds\n")
    assert [row.text[6:] for row in diff_rows(diff, 27, PALETTE)] == ["leave it alone for ", "3600 seconds"]


def luminance(colour):
    levels = [c / 12.92 if c <= 0.03928 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.triplet.normalized]
    return sum(weight * level for weight, level in zip((0.2126, 0.7152, 0.0722), levels, strict=True)) + 0.05


def test_the_light_theme_has_enough_contrast_on_every_background():
    styles = palette_named("light", paints_page=True)._replace(rule=None)
    inks, papers = (
        [luminance(c) for s in styles if s and (c := getattr(s, side))] for side in ("color", "bgcolor")
    )
    assert min(papers) / max(inks) >= 4.5


@given(st.lists(st.integers(0, 60), max_size=6))
def test_terminal_input_means_the_same_however_it_is_cut(cuts):
    data = "a\x1b[27;2;13~\x1b[200~x\x1b[Ay\x1b[201~\x1b]11;rgb:00/00/00\ab\x1b[A"
    sieve, edges = InputFilter(), [0, *sorted(cuts), len(data)]
    items = [item for start, end in itertools.pairwise(edges) for item in sieve.feed(data[start:end])]
    assert "".join(item for item in items if isinstance(item, str)) == "a\x1b[13;2ub\x1b[A"
    assert [item for item in items if not isinstance(item, str)] == [Pasted("x\x1b[Ay"), (False,)]


@pytest.mark.parametrize(
    ("keys", "result"),
    [
        ("ctrl+w", "one two\nthree |"),
        ("alt+backspace", "one two\nthree a-|"),
        ("ctrl+u ctrl+u", "one two|"),
        ("ctrl+a alt+d end ctrl+y", "one two\n a-bthree|"),
        ("alt+b alt+b ctrl+k ctrl+underscore", "one two\nthree |a-b"),
        ("ctrl+t home backspace", "one two|three ab-"),
    ],
)
def test_readline_keys(keys, result):
    draft = Draft()
    draft.insert("one two\nthree a-b")
    for key in keys.split():
        assert draft.press(key, None)
    assert f"{draft.text[: draft.cursor]}|{draft.text[draft.cursor :]}" == result


@given(st.lists(st.sampled_from(["a", " ", "漢", "\n", "\t", "x" * 2000, -1, 1, "left"]), max_size=40))
def test_the_cursor_is_always_in_view(steps):
    draft = Draft()
    for step in steps:
        if isinstance(step, int):
            Field(draft, 12).move(step)
        elif step != "left" or not draft.press(step, None):
            draft.paste(step)
        rows, (x, y) = Field(draft, 12).panel(Segment("> "), "hint", 3, PALETTE)
        assert 0 <= y < len(rows) <= 3 and 2 <= x < 12 and 0 <= draft.cursor <= len(draft.text)
