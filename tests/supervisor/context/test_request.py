from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.protocol.conversation import Assistant, Text, Thinking, ToolCall, ToolResult, User
from bosun.supervisor.context.request import build_request
from bosun.supervisor.journal.entries import Prefix
from bosun.supervisor.providers.base import Endpoint, Quirks
from bosun.supervisor.providers.chat import WIRE
from support.model import history_fault

ASK = User((Text("ask"),))


def sent(messages, origin="here"):
    request = build_request(Prefix("start", origin, "system", ()), messages)
    return WIRE.body(Endpoint("custom", "m", "http://localhost", "KEY"), request, Quirks())["messages"]


@st.composite
def histories(draw):
    """What a journal can hold after kills, interrupts and damaged lines."""
    messages = []
    for step in range(draw(st.integers(0, 3))):
        arguments = draw(st.lists(st.sampled_from(["{}", '{"a": 1}', '{"a', "", "[]"]), max_size=3))
        made = [ToolCall(f"c{step}_{n}", "tool", text) for n, text in enumerate(arguments)]
        words = draw(st.lists(st.sampled_from([Text("hi"), Text(" "), Thinking("hm")]), max_size=2))
        results = draw(st.permutations([ToolResult(call.id, "ok") for call in made]))
        messages += [one for one in (ASK, Assistant((*words, *made)), *results) if draw(st.booleans())]
    return [*messages, ASK]


@given(histories())
def test_any_history_becomes_a_valid_request(messages):
    assert history_fault(sent(messages)) is None


@settings(max_examples=50)
@given(histories(), histories())
def test_what_was_sent_is_never_changed_by_what_comes_later(earlier, later):
    later = [message for message in later if not isinstance(message, ToolResult)]
    assert sent(earlier + later)[: len(sent(earlier))] == sent(earlier)


def test_opaque_data_goes_back_only_to_its_origin():
    thinking = Thinking("plan", {"reasoning_content": None})
    reply = Assistant((thinking, ToolCall("c", "tool", "{}", {"extra_content": "signed"})), origin="here")
    native, foreign = sent([ASK, reply])[2], sent([ASK, reply], origin="elsewhere")[2]
    assert native["reasoning_content"] == "plan" and native["tool_calls"][0]["extra_content"] == "signed"
    assert "plan" not in str(foreign) and "signed" not in str(foreign)
