from bosun.protocol.conversation import Assistant, ToolCall, ToolResult
from bosun.protocol.events import CallFinished, CallStarted, Diff
from bosun.supervisor.journal.entries import UserRan
from bosun.supervisor.tools.replay import replay


def ran(call_id, name):
    return UserRan(CallStarted(call_id, name, {}, ""), CallFinished(call_id, name, "", False, 0))


def order_of(*entries, **options):
    events = (event for part in replay(entries, {}, **options) for event in part.events)
    marks = {CallStarted: "(", Diff: "+", CallFinished: ")"}
    return " ".join(event.id + marks[type(event)] for event in events if type(event) in marks)


def test_a_call_that_a_kill_cut_off_keeps_its_place():
    reply = Assistant((ToolCall("read", "read_file", "{}"), ToolCall("cut", "run_command", "{}")))
    killed = reply, ToolResult("read", ""), ran("check", "check_work")
    assert order_of(*killed, ran("later", "shell")) == "read( read) check( check) cut( cut) later( later)"
    assert order_of(*killed, is_running=True) == "read( read) check( check) cut("


def test_the_diff_of_a_call_that_no_model_made_is_inside_it():
    assert order_of(Diff("own", "a", 1, 0, ""), ran("own", "apply_branch")) == "own( own+ own)"
