import itertools

import pytest

from bosun.protocol.events import Error, Notice
from bosun.protocol.interaction import Info, Status, Table
from support.model import Tokens, calls, refuses, runs, says

RULE = "Never touch legacy.py; it is 'frozen' — by contract."
TODOS = [{"content": "Count to the end", "status": "in_progress"}]
A_STEP = calls("scratchpad", text="a note")  # It needs no worker.


def is_summary(request):
    return not request.tools


def working(steps, summary=None):
    """A model that takes these steps and then ends, however often it is asked for a summary."""
    steps = iter(steps)
    return lambda request: (
        (summary or says("Went well.")) if is_summary(request) else next(steps, says("Done."))
    )


def numbers(count, size=150):
    return (runs(f"seq {n}000 {n * 1000 + size}") for n in range(1, count + 1))


def musings(count):
    """Steps that fill the window with the model's own words, which only a summary can shorten."""
    return (says("Let me think. " * 250) + calls("scratchpad", text=f"note {n}") for n in range(count))


def run(project, *flags):
    return project.bosun("run", "--json", "--permission-mode", "auto", *flags, RULE)


def steps_of(model):
    return [request for request in model.requests if not is_summary(request)]


def test_a_long_turn_fits_in_8k_and_keeps_the_users_words_and_the_todos(project, model):
    project.configure(context_tokens=None)
    model.window = model.limit = 8192
    model.otherwise = working([calls("todo_write", todos=TODOS), *numbers(44, size=400)])
    done = run(project)
    assert (done.code, done.result["turns"]) == (0, 46) and sum(map(is_summary, model.requests)) > 1
    assert max(request.tokens for request in model.requests) <= 8192, "no request had to be refused"
    for request in steps_of(model)[1:]:
        assert RULE in request.messages[1]["content"] and "Count to the end" in request.text
    kept = [a.messages == b.messages[: len(a.messages)] for a, b in itertools.pairwise(steps_of(model))]
    assert kept.count(False) == len(done.events("notice")) < 23, "only a compaction costs the cache"


def test_old_output_goes_before_anything_is_summarised(project, model):
    project.configure(context_tokens=32_000)
    model.limit, model.otherwise = 32_000, working(numbers(14, size=1500))
    assert run(project).code == 0 and not any(map(is_summary, model.requests))
    assert "dropped to make room" in model.results[0] and "dropped" not in model.results[-1]
    assert project.journal.read_text().count("1750") >= 1, "the journal keeps it whole"


def test_without_a_summary_from_the_model_a_list_of_steps_stands_in(project, model, front_end):
    project.configure(context_tokens=6000)
    model.limit, ui = 6000, front_end(permission="auto")
    for summary in (refuses(400, "no"), says(""), says("<record>\nUser: Never")):
        ui.command("/clear")
        ui.events.clear()
        model.otherwise = working(musings(6), summary)
        assert ui.ask(RULE).outcome == "success" and "gave no summary" in str(ui.seen(Notice)), summary
        assert "- scratchpad" in (opening := model.requests[-1].messages[1]["content"]) and RULE in opening


def test_an_overflow_is_believed_over_the_setting(project, model):
    model.limit, model.otherwise = 7000, working(musings(14))
    assert run(project).code == 0
    assert sum(request.tokens > 7000 for request in model.requests) == 1


def test_an_overflow_without_figures_is_compacted_further_until_it_fits(project, model):
    work = working(musings(10))
    model.limit = 10**6
    model.otherwise = lambda seen: refuses(413, "Too large") if seen.tokens > 6000 else work(seen)
    assert run(project).code == 0 and RULE in model.requests[-1].messages[1]["content"]
    assert any(request.tokens > 6000 for request in model.requests)


def test_many_large_results_at_once_are_bounded_before_they_are_sent(project, model):
    project.configure(context_tokens=8192)
    first, *rest = numbers(15, size=2000)
    model.limit, model.otherwise = 8192, working([sum(rest, first)])
    assert run(project).code == 0 and len(model.results) == 15
    assert max(request.tokens for request in model.requests) <= 8192


def test_what_can_never_fit_is_named_and_ends_the_turn(project, model):
    model.limit = 1100
    done = run(project)
    [error] = done.events("error")
    assert done.code == 1 and len(model.requests) == 1
    assert "tools" in error["message"] and "exceeds the available context" in error["message"]


def test_a_message_larger_than_the_window_is_not_sent(project, model):
    project.configure(context_tokens=None)
    model.window = 8192
    done = project.bosun("run", "word " * 20_000)
    assert done.code == 1 and "Save it to a file" in done.err and not model.requests


def test_compact_keeps_what_the_user_said_and_lasts_over_a_restart(project, model, front_end):
    ui = front_end(permission="auto")
    assert ui.command("/compact") == "misused"
    model.script(A_STEP, says("Counted."), says("We counted."))
    ui.command("/btw mind the gap")
    ui.ask(RULE)
    assert ui.command("/compact the numbers") == "success" and "Compacted from" in ui.seen(Info)[-1].text
    assert "focus on: the numbers" in model.requests[-1].text
    ui.close()
    project.wait(ui.process)
    project.bosun("continue", "go on")
    said = model.requests[-1].messages[1]["content"]
    for words in (RULE, "mind the gap", "We counted.", "go on"):
        assert words in said
    assert not model.results


def test_a_key_that_fails_during_a_compaction_loses_nothing(model, front_end):
    ui = front_end(permission="auto")
    model.script(A_STEP, says("ok"), refuses(401, "revoked"))
    ui.ask()
    [result] = model.results
    assert ui.command("/compact") == "failed" and "revoked" in ui.seen(Error)[-1].message
    assert ui.ask().outcome == "success" and model.results == [result]


@pytest.mark.parametrize(("window", "source"), [(16_384, "from the server"), (None, "assumed")])
def test_context_shows_the_window_and_what_fills_it(project, model, front_end, window, source):
    project.configure(context_tokens=None)
    model.window, model.limit = window, 10**6
    ui = front_end(permission="auto")
    assert ui.command("/context") == "success" and not model.requests
    model.script(A_STEP)
    ui.ask()
    ui.command("/context")
    table = ui.seen(Table)[-1]
    tokens = {kind: int(count.replace(",", "")) for kind, count, _ in table.rows}
    assert source in table.title and sum(tokens.values()) == (window or 8192)
    assert all(tokens[kind] > 0 for kind in ("system prompt", "tools", "your messages", "tool output"))
    assert ui.seen(Status)[-1].context_window == window and not ui.seen(Notice)


def test_the_window_is_not_waited_for_before_the_first_request(project, model):
    project.configure(context_tokens=None)
    model.window = 8192
    project.task(A_STEP)
    assert model.lookups and model.requests[0].port == model.client_ports[0]


def test_a_window_that_is_known_only_once_the_model_has_loaded_is_learnt(project, model, front_end):
    project.configure(context_tokens=None)
    ui = front_end(permission="auto")
    ui.command("/context")
    model.window = 4096
    model.script(A_STEP)
    ui.ask()
    assert ui.seen(Status)[-1].context_window == 4096


def test_a_server_that_seems_to_drop_input_is_pointed_out_once(project, model):
    model.usage = Tokens(input=2048)
    [notice] = project.task(*musings(10)).events("notice")
    assert "counted only 2,048 tokens" in notice["message"]


def test_a_server_that_is_down_costs_no_history(project, model, front_end):
    project.configure(context_tokens=4096, max_retries=0)
    ui = front_end()
    model.limit = 4096
    model.script(says("Thinking it over. " * 250 + "We take plan B."), says("More. " * 550))
    ui.ask(), ui.ask()
    model.otherwise = refuses(503, "Overloaded")
    assert ui.command("/compact") == "failed" and ui.ask().outcome == "failed"
    assert "gave no summary" in ui.seen(Notice)[0].message
    model.otherwise = says("Fine.")
    ui.ask()
    assert is_summary(model.requests[-2]) and "We take plan B." in model.requests[-2].text


def test_one_stray_overflow_does_not_end_the_session(model, front_end):
    ui = front_end()
    model.script(says("Hello."), refuses(500, "Context size has been exceeded."), says("Summary."))
    ui.ask(), ui.ask()
    assert ui.ask().outcome == "success" and ui.seen(Status)[-1].context_window == 200_000


def test_when_messages_fill_the_window_the_task_stays_and_one_file_has_them_all(project, model, front_end):
    project.configure(context_tokens=8192)
    model.limit, ui = 8192, front_end()
    messages = [f"Message {number}: " + "word " * 400 for number in range(20)]
    assert all(ui.ask(message).outcome == "success" for message in messages)
    [path] = project.journal.parent.glob("spool/*")
    last = model.requests[-1].text
    assert messages[0] in last and messages[1] not in last and str(path) in last
    assert all(message in path.read_text() + last for message in messages)


def test_a_long_summary_is_cut_by_its_bytes(project, model):
    project.configure(context_tokens=8192)
    model.limit, model.otherwise = 8192, working(numbers(20, size=300), says("进展顺利。" * 2000))
    assert run(project).code == 0 and 0 < sum(map(is_summary, model.requests)) < 10


def test_a_refusal_that_counts_the_output_limit_lowers_that(project, model):
    project.configure(max_tokens=16_000)
    assert project.task(refuses(413, "Request too large: Limit 8000, Requested 17210")).code == 0
    assert model.requests[1].json["max_tokens"] == 6790
