import os
import sys

import pytest

from support.model import says

HELD_BEFORE_TEXTUAL = """
import sys
from bosun.ui.cli.entry import main
gate = sys.argv.pop()
sys.addaudithook(lambda event, about: event == "import" and about[0] == "textual" and open(gate).close())
sys.exit(main())
"""


@pytest.fixture
def loading(project, terminal):
    """A screen whose Textual loads only once `finish_loading` is called."""
    os.mkfifo(gate := project.base / "gate")
    project.program = [sys.executable, "-c", HELD_BEFORE_TEXTUAL]
    screen = terminal(gate)
    screen.see("Describe a task")
    screen.finish_loading = lambda: gate.write_text("")
    return screen


def test_keys_are_drawn_before_textual_has_loaded_and_none_is_lost(loading, model):
    model.script(says("Understood."))
    loading.press("fix thx\x7fé bug")
    place, drawn = loading.find("› fix thé bug"), len(loading.raw)
    loading.press("\x1b[200~ in\ntwo lines\x1b[201~")
    loading.press("\rnext")
    loading.finish_loading()
    loading.see("Understood.")
    assert r"fix thé bug in\ntwo lines" in model.requests[0].text
    assert loading.find("› next") == place
    assert b"\x1b[?1049h" not in loading.raw[drawn:]
    loading.press("\x15/quit\r")
    assert loading.wait_for_exit() == 0 and loading.modes == loading.modes_before


def test_a_message_typed_before_anything_is_drawn_is_sent(project, terminal, model):
    os.mkfifo(gate := project.base / "gate")
    project.program = [sys.executable, "-c", f"open({str(gate)!r}).close(){HELD_BEFORE_TEXTUAL}"]
    screen = terminal(os.devnull)
    screen.send("hello")
    screen.see("hello")  # The terminal's own echo.
    gate.write_text("")
    screen.see("✓ Done")
    assert model.requests[0].task.endswith("hello")


def test_ctrl_c_meanwhile_gives_the_terminal_back(loading):
    loading.press("\x03")
    assert loading.wait_for_exit() == 130 and loading.modes == loading.modes_before
    assert b"\x1b[?1049l" in loading.raw
