import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.text import one_line, printable, valid_text


@given(st.text())
def test_printable_text_has_no_controls_but_line_feed_and_tab(text):
    assert {letter for letter in printable(text) if unicodedata.category(letter) == "Cc"} <= {"\n", "\t"}


def test_an_escape_and_a_line_break_are_shown():
    assert one_line("a\x1b[2J\r\nb") == "a␛[2J ⏎ b"


def test_surrogates_are_joined_or_replaced():
    assert valid_text("\ud83d" + "\ude00 \udce9") == "😀 \ufffd"
