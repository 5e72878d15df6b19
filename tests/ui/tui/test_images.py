import pytest
from PIL import Image

from bosun.ui.tui.render.images import image_protocol


@pytest.mark.parametrize(
    ("env", "has_sixel", "way"),
    [
        ({"TERM": "xterm-kitty"}, False, "kitty"),
        ({"TERM": "xterm-kitty", "NO_COLOR": "1"}, False, "off"),
        ({"COLORTERM": "truecolor"}, True, "sixel"),
        ({"COLORTERM": "truecolor"}, False, "blocks"),
        ({"TERM": "xterm"}, False, "off"),
    ],
)
def test_the_way_follows_the_terminal(env, has_sixel, way):
    assert image_protocol("auto", has_sixel, env) == way


@pytest.fixture
def shot(project):
    Image.new("RGB", (800, 400), "#ff0000").save(project.base / "shot.png")
    return project.base / "shot.png"


def test_a_pasted_picture_is_shown_before_it_is_sent_in_blocks_or_sixel(project, model, tui, shot):
    project.install("xclip", f"cat '{shot}'")
    screen = tui(env={"DISPLAY": ":none", "COLORTERM": "truecolor"})
    screen.press("\x16")
    x, y = screen.find("▀" * 48)
    assert screen.screen.buffer[y][x].fg == "ff0000" and not model.requests
    screen.send("what is this?")
    screen.see("Done.")
    assert [one.size for one in model.requests[0].pictures] == [(800, 400)]
    screen.resize(60, 36)
    screen.until(lambda: "▀" * 29 in screen.text and "▀" * 30 not in screen.text)

    assert b"\x1b[c" in screen.raw and b"H\x1bP" not in screen.raw
    screen.send("/clear")
    screen.until(lambda: "▀" not in screen.text)
    screen.press(f"\x1b[?62;4;22c\x1b[200~{shot}\x1b[201~")  # The terminal reports sixel.
    screen.until(lambda: b"H\x1bP" in screen.raw)


def test_kitty_gets_an_upload_that_is_freed_again(tui, shot):
    screen = tui(env={"TERM": "xterm-kitty", "COLORTERM": "truecolor"})
    screen.send(f"see @{shot} ")
    screen.until(lambda: b"Done." in screen.raw and "\U0010eeee".encode() in screen.raw)
    screen.send("/clear")
    screen.until(lambda: screen.raw.count(b"\x1b_Ga=d") == screen.raw.count(b"\x1b_Ga=p") > 0)
