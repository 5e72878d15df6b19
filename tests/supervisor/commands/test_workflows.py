import threading

import pytest

from bosun.protocol.events import Error, Excerpt, HelperEnded
from bosun.protocol.interaction import Info, Quit, Table
from bosun.supervisor.commands.workflows import seconds_in
from support.model import runs, says
from support.waiting import until


@pytest.mark.parametrize(
    ("word", "seconds"), [("5s", 5), ("1h30m", 5400), ("1.5M", 90), ("5", None), ("-1s", None), ("٣s", None)]
)
def test_times(word, seconds):
    assert seconds_in(word) == seconds


def test_a_loop_runs_until_it_is_blocked_and_leaving_asks_first(project, model, front_end):
    model.script_for("tick", runs("echo tick >> ticks"))
    ui = front_end(permission="auto")
    assert ui.command("/loop") == "success" and ui.seen(Info)[-1].text.startswith("Usage")
    assert ui.command("/loop soon tick") == "misused"
    ui.command("/schedule 1h later")
    ui.command("/loop 1s tick")
    ui.next(HelperEnded)
    ui.command("/permissions ask")
    assert ui.next(Error).message.startswith("workflow #2 blocked: ")
    ticks = (project / "ticks").read_text().count("tick")
    [log] = project.state.glob("workflows/*-2.md")
    assert log.read_text().count("**run_command**") == ticks + 1

    ui.command("/workflows")
    ui.command("/workflows i2")
    assert [row[1].split(",")[0][:7] for row in ui.seen(Table)[-1].rows] == ["due in ", "blocked"]
    assert ui.seen(Excerpt)
    ui.command("/quit", "n")
    assert not ui.seen(Quit)
    ui.command("/workflows c1")
    while Info("workflow #1 cancelled") not in ui.events:
        ui.next(Info)
    ui.command("/undo", "y")
    assert sum(path.read_text().count("tick") for path in project.root.glob("ticks")) == ticks - 1
    ui.ask("what came of it?")
    assert "- tick: " in model.requests[-1].text
    ui.command("/quit")
    assert ui.seen(Quit) and not model.asked("later")


def test_only_max_concurrent_workflows_run_at_once(model, front_end):
    model.script_for("first", says("Done.", hold=(hold := threading.Event())))
    ui = front_end(max_concurrent_workflows=1)
    ui.command("/schedule 0s first")
    until(lambda: model.asked("first"))
    ui.command("/schedule 0s second")
    ui.command("/workflows")
    assert [row[1] for row in ui.seen(Table)[-1].rows] == ["running", "waiting"]
    hold.set()
    until(lambda: model.asked("second"))
