import re
import shutil
import threading

import pytest

from bosun.protocol.events import Question, TurnEnded, Verify
from bosun.protocol.live import LiveStatus
from bosun.ui.dash.board import Board, BoardActions
from bosun.ui.dash.listed import Listed
from bosun.ui.dash.tasks import worktree_name
from bosun.ui.live.listing import status_table
from bosun.ui.tui.render.palette import palette_for
from bosun.ui.tui.render.rows import cells_of
from support.landing import worktrees
from support.model import runs, says, writes
from support.waiting import until

DOWN, ESC = "\x1b[B", "\x1b[27u"


@pytest.fixture
def dash(project, terminal, live):
    project.commit()

    def open_one(*flags):
        (opened := terminal("dash", *flags, columns=160)).see("bosun dash")
        return opened

    return open_one


def see_row(terminal, *words):
    terminal.until(lambda: any(all(word in row for word in words) for row in terminal.text.splitlines()))


def test_tasks_are_started_and_in_another_terminal_answered_reviewed_and_landed(project, dash, live):
    project.configure(check_command="test -f README.md")
    for name in ("apples", "pears"):
        project.model.script_for(f"grow {name}", writes(f"{name}.txt", f"ripe {name}\n"), says("Grown."))
    first = dash("--permission-mode", "ask")
    first.see("No session is running")
    first.press("ngrow apples\rngrow pears\r")
    first.see("2 waiting")
    until(lambda: [live.status(one).is_detached for one in live.addresses] == [True, True])
    first.close()
    first.process.wait()

    second = dash()
    second.see("2 waiting")
    second.press("y\r\r\r")  # Only the first Enter does anything: it shows what is asked.
    for remaining in ("1 more waiting", None):
        second.until(
            lambda: re.search(r"\+ *ripe (apples|pears)", second.text) and "esc goes back" in second.text
        )
        second.press("\r")
        second.see("Enter alone answers nothing")
        assert remaining is None or remaining in second.text
        second.press("y\r")
        second.see("Grown.")
        second.press("\t" if remaining else ESC)
        second.until(lambda: "Grown." not in second.text or "bosun dash" in second.text)
    for name in ("apples", "pears"):
        see_row(
            second,
            "done",
            f"grow {name}",
            "the project",
            f"bosun/grow-{name}-",
            "Grown.",
            "+1 -0",
            "✓ checks",
        )

    second.press("d")
    second.see("against main")
    second.see("ripe ")
    second.press("ql")
    second.see("Land grow-")
    second.press("y\r")
    second.see("1 session")
    second.see("Landed grow-")
    [landed] = project.root.glob("*.txt")
    assert (
        landed.read_text() == f"ripe {landed.stem}\n"
        and len(live.addresses) == 1
        and worktrees(project)
        and landed.stem not in str(worktrees(project))
    )
    second.press("q")
    assert second.wait_for_exit() == 0 and second.modes == second.modes_before


def test_a_session_is_written_to_attached_to_and_stopped_and_one_that_dies_is_told_of(project, dash, live):
    project.model.script_for(
        "slowly", says("Thinking it over", hold=(hold := threading.Event())), says("Heard.")
    )
    terminal = dash()
    project.bosun("run", "--background", "go slowly")
    see_row(terminal, "working", "go slowly", "main")
    terminal.press("\r")
    terminal.see("Thinking it over")
    terminal.press(ESC)  # It goes back, and stops nothing.
    terminal.see("bosun dash")
    terminal.press("m/clear the table\r")
    terminal.see("Sent to")
    hold.set()
    see_row(terminal, "done", "Heard.")
    assert "/clear the table" in project.model.requests[-1].text
    terminal.press("l")
    terminal.see("no worktree to land")

    terminal.press("a")
    terminal.ready()
    terminal.press("\x04")
    see_row(terminal, "done", "go slowly")
    terminal.press("x\rn\rx")
    terminal.see("Stop “go slowly”?")
    assert len(project.bosun("dash", "--json").events("live_session")) == 1
    terminal.press("y\r")
    terminal.see("Stopped ")
    assert not live.addresses

    project.model.script(says("Hm", hold=threading.Event()))
    doomed = project.start("run", "be killed")
    see_row(terminal, "working", "be killed")
    doomed.kill()
    terminal.see("“be killed” has died")
    terminal.see("No session is running")


def test_work_whose_session_has_exited_is_still_listed_and_a_failed_landing_says_why(project, dash, live):
    project.configure(detached_idle_secs=1, permission="auto", check_command="true")
    project.model.script(runs("echo new > new.txt"))
    project.bosun("run", "--background", "--worktree", "side", "add a file")
    until(lambda: list(project.state.glob("sessions/*/dormant.json")) and not live.addresses)
    project.configure(detached_idle_secs=None)
    project.write("new.txt", "mine")
    terminal = dash()
    see_row(terminal, "done", "add a file", "bosun/side", "+1 -0")
    terminal.press("d")
    terminal.see("side against main")
    terminal.press("q")
    see_row(terminal, "done", "add a file", "Done.", "+1 -0", "✓ checks")  # Its new process knows that too.
    terminal.press("ly\r")
    see_row(terminal, "failed", "add a file", "side did not land")
    assert (project / "new.txt").read_text() == "mine"


@pytest.mark.parametrize("fails", [False, True])
def test_a_task_that_is_still_starting_outlives_the_terminal(project, dash, live, fails):
    asked, go = project.base / "asked", project.base / "go"
    hold = f'case "$*" in *"worktree add"*) touch "{asked}"; until [ -e "{go}" ]; do sleep 0.05; done'
    hold += "; exit 1" * fails + ";; esac"
    project.install("git", f'{hold}; exec {shutil.which("git")} "$@"')
    terminal = dash()
    terminal.press("ngrow plums\r")
    until(asked.exists)
    terminal.close()
    terminal.process.wait()
    go.touch()
    if fails:
        until(lambda: list(project.state.glob("live/*.failed")))
        assert "The task: grow plums" in project.bosun("ps").err and "plums" not in project.bosun("ps").err
        return
    [session] = until(lambda: live.addresses)
    [worktree] = (project / ".bosun/worktrees").glob("grow-*")
    assert project.bosun("wait", worktree.name).out == "Done.\n" and live.status(session).is_detached


def test_a_task_that_cannot_start_is_not_lost(project, dash, live):
    project.write(".bosun/worktrees", "in the way")
    terminal = dash()
    terminal.press("nkeep these words\r")
    terminal.see("The task was not started")
    terminal.press("n")
    terminal.see("task › keep these words")
    assert not live.addresses


def listed(number, state="idle", **fields):
    usual = {
        "session_id": f"x-{number}", "name": f"task {number}", "cwd": "/p", "project": "/p/shop",
        "branch": f"bosun/task-{number}", "started_at": number, "state": state, "since": 0, "activity": "",
        "is_busy": False, "is_detached": True, "cost_usd": None, "ports": (), "question": None, "check": None,
        "result": None, "error": "", "worktree": f"task-{number}", "pid": number,
    }  # fmt: skip
    return Listed(usual["session_id"], LiveStatus(**usual | fields))


def board_with(*sessions):
    done = []
    actions = (lambda *given, name=name: done.append((name, *given)) for name in BoardActions._fields)
    (board := Board(BoardActions(*actions), "shop")).show(sessions)
    return board, done


def press(board, *keys):
    for key in keys:
        board.press(key, key if len(key) == 1 else None)


def test_those_that_need_the_user_come_first_and_a_key_stays_with_its_session_when_rows_move():
    asking = listed(1, "needs_input", question=Question("approval", "Run this?", ()))
    failed, done = listed(2, result=TurnEnded("budget_stop")), listed(3, result=TurnEnded("success"))
    working, idle = listed(4, "working", activity="thinking"), listed(5)
    board, acts = board_with(idle, working, done, failed)
    assert board.sessions == [failed, done, working, idle]
    press(board, "j", "x")
    board.show([idle, working, done, failed, asking])
    assert board.sessions[0] is asking and board.chosen is done
    board.show([idle, working, failed, asking])
    press(board, "y", "enter", "l", "y", "enter")  # One that is working cannot land.
    assert acts == [("stop", done), ("peek", working)]


def test_a_turn_in_which_a_call_was_refused_has_not_failed():
    assert listed(1, result=TurnEnded("approval_blocked")).standing.word == "refused"


def test_ps_fits_a_terminal_and_cuts_no_id_or_port():
    status = listed(1, "working", name="long " * 9, activity="busy " * 9, ports=((3000, 41000),)).status
    heading, row = status_table([status], 80)
    assert (
        len(row.rstrip()) <= 80
        and row.startswith("1 ")
        and "localhost:41000" in row
        and "COST" not in heading
    )
    assert status_table([status], None)[1].startswith("x-1 ")


def test_the_total_cost_has_room_at_80_columns():
    kinds = [
        {"state": "needs_input"},
        {"state": "working"},
        {"result": TurnEnded("success")},
        {"result": TurnEnded("failed")},
    ]
    board, _ = board_with(*(listed(n, cost_usd=2, **kinds[n % 4]) for n in range(30)))
    assert board.frame(78, 24, palette_for("dark", False), has_looked=True).rows[0].text.endswith("$60.00")


def test_each_landing_moves_the_choice_on_and_none_is_begun_twice():
    board, acts = board_with(*(done := [listed(n, result=TurnEnded("success")) for n in range(3)]))
    press(board, *("l", "y", "enter") * 3, "l")
    assert acts == [("land", one) for one in done]
    assert "landing already" in board.frame(80, 24, palette_for("dark", False), has_looked=True).rows[-2].text


@pytest.mark.parametrize("width", [8, 38, 78, 140, 198])
def test_every_fact_is_in_its_row_and_outside_text_stays_text(width):
    facts = {
        "changed_lines": (12, 3),
        "cost_usd": 0.5,
        "ports": ((3000, 41000),),
        "check": Verify("failed", ""),
    }
    many = [
        listed(n, "working", name="漢\x1b[2J" * 60, activity="run\nit \x1b]0;" * 40, **facts)
        for n in range(30)
    ]
    board, _ = board_with(*many, Listed("x-mute", fault="It does not answer."), Listed("", task="new"))
    for height, keys in ((1, ()), (24, ("end", "k")), (24, ("?",)), (24, ("?", "x"))):
        press(board, *keys)
        rows = board.frame(width, height, palette_for("dark", False), has_looked=True).rows
        text = "\n".join(row.text for row in rows)
        assert len(rows) == height and "\x1b" not in text
        assert width < 38 or all(cells_of(row.spans) <= width for row in rows)
    shown = ("working", "漢", "shop", "bosun/task-29", "run it", "+12 -3", "✗ checks", "$0.50", ":3000→41000")
    text = "\n".join(
        row.text for row in board.frame(width, 40, palette_for("dark", False), has_looked=True).rows
    )
    assert width < 78 or all(one in text for one in shown), text


def test_a_worktree_is_named_by_the_plain_words_of_its_task():
    assert re.fullmatch("use-key-cafe-[0-9a-f]{5}", worktree_name("Use the key sk-9f8e7d in Café, now"))
    assert worktree_name("修正 ../..").startswith("task-") and worktree_name("x") != worktree_name("x")
