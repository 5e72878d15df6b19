import re

from rich.cells import cell_len

from bosun.ui.console.columns import aligned
from support.model import runs

ROWS = [("a-name-that-is-typed-again", "", "漢字" * 30, "checks pass"), ("b", "", "short", "")]


def test_columns_fit_a_terminal_and_are_whole_in_a_pipe():
    first, second = aligned(ROWS, 60)
    assert (
        cell_len(first) == 60 and first.startswith(f"{ROWS[0][0]}  漢") and first.endswith("…  checks pass")
    )
    assert second == f"{'b':<28}short"
    assert aligned(ROWS, None)[0] == "  ".join(filter(None, ROWS[0]))


def test_the_list_of_checkpoints_fits_a_terminal(project, terminal):
    project.task(runs(f"touch {'long-' * 12}name"))
    screen = terminal("checkpoints", columns=60)
    assert screen.wait_for_exit() == 0 and re.search(
        r"^  1  touch long\S+…  long\S+… *$", screen.text, re.MULTILINE
    )
