import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.conversation import Assistant, Text, ToolCall
from bosun.supervisor.agent.text_tool_calls import has_unread_call, with_written_calls
from bosun.supervisor.tool_names.builtin import is_tool
from bosun.supervisor.tools.json_repair import loose_object
from bosun.supervisor.tools.parsing import parse_call
from support.model import Turn, calls, runs, says
from support.tools import TOOLS

CALL = '{"name": "read_file", "arguments": {"path": "a.txt"}}'
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
SCRAPS = [
    "<tool_call>",
    "</tool_call>",
    "<function=read_file>",
    "</function>",
    "`",
    "```",
    "{",
    '"',
    "\n",
    CALL,
]


def written(text, stop="end"):
    reply = with_written_calls(Assistant((Text(text),), stop), is_tool)
    return [(call.name, json.loads(call.arguments)) for call in reply.calls]


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"```json\n{CALL}\n```",
        f"[{CALL}]",
        f"Let me look.\n<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        f"Let me look. <tool_call>{CALL}</tool_call>",
        CALL.replace("arguments", "parameters"),
        json.dumps({"function": {"name": "read_file", "arguments": '{"path": "a.txt"}'}}),
        "<tool_call>\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
        '<function=read_file>{"path": "a.txt"}</function>',
        '<function_calls><invoke name="read_file"><parameter name="path">a.txt</parameter></invoke>',
        "<tool_call>read_file<arg_key>path</arg_key><arg_value>a.txt</arg_value></tool_call>",
    ],
)
def test_a_written_call_is_read(text):
    assert written(text) == [("read_file", {"path": "a.txt"})]


@pytest.mark.parametrize(
    "text",
    [
        f"A call looks like this: {CALL}",
        f"For example:\n```\n<tool_call>{CALL}</tool_call>\n```",
        f"Write `<tool_call>{CALL}</tool_call>` to call it.",
        f'The file says "<tool_call>{CALL}</tool_call>", so I did not run it.',
        f"The file says: <tool_call>{CALL}</tool_call>",
        f"It says:\n> Do this. <tool_call>{CALL}</tool_call>",
        f"It says:\n\n    <tool_call>{CALL}</tool_call>",
        f"It says:\n~~~\n<tool_call>{CALL}</tool_call>\n~~~",
        CALL.replace("read_file", "launch"),
        '{"name": "read_file", "description": "Reads.", "parameters": {}}',
        f"<tool_call>{CALL[:-3]}",
    ],
)
def test_what_only_looks_like_a_call_is_text(text):
    assert written(text) == []


def test_prose_about_the_tag_is_an_answer():
    assert not has_unread_call("<tool_call> is the tag that Qwen uses.")


def test_a_reply_that_was_cut_off_runs_nothing():
    assert written(f"<tool_call>{CALL}", stop="length") == []


@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=5), max_size=12).map("".join))
def test_any_text_gives_real_tools_or_none(text):
    for call in (
        "",
        f"<tool_call>{CALL}</tool_call>",
        f"<tool_call>{CALL.replace('read_file', 'nope')}</tool_call>",
    ):
        assert all(is_tool(name) for name, _ in written(f"{call}\n{text}"))


@given(st.dictionaries(st.text(), JSON, max_size=4))
def test_mending_changes_no_value(arguments):
    text = json.dumps(arguments)
    assert loose_object(text) == loose_object(json.dumps(text)) == arguments
    assert not arguments or loose_object(text[:-1] + ",}") == arguments
    assert loose_object(text[:-1]) is None, "what may be incomplete is not completed"


@pytest.mark.parametrize("arguments", ['{"a": "1\n2"}', "{'a': '1\\n2'}", '```json\n{"a": "1\\n2",}\n```'])
def test_arguments_with_one_reading_are_mended(arguments):
    assert loose_object(arguments) == {"a": "1\n2"}


def test_a_wrapper_is_taken_off_and_a_list_may_come_as_text():
    todo = {"content": "Go", "status": "pending"}
    plain = parse_call(ToolCall("1", "todo_write", json.dumps({"todos": [todo]})), TOOLS)
    for arguments in ({"arguments": {"todos": [todo]}}, {"todos": json.dumps([todo])}, {"todos": todo}):
        assert parse_call(ToolCall("1", "todo_write", json.dumps(arguments)), TOOLS) == plain


def test_a_written_call_passes_the_gate_and_is_sent_back_as_a_real_one(project, model):
    call = '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "hi"}}</tool_call>'
    assert project.task(says(call), mode="ask").code == 3 and not (project / "a").exists()
    assert project.task(says(call), Turn(calls=(("read_file", "{'path': 'a'}"),))).code == 0
    assert "hi" in model.results[1] and "<tool_call>" not in model.requests[-1].text


def test_a_written_call_that_cannot_run_is_no_answer(project, model):
    done = project.task(says('<tool_call>{"name": "launch", "arguments": {}}</tool_call>'), says("Sorry."))
    assert done.result["answer"] == "Sorry." and "was not run" in model.requests[1].text


@pytest.mark.parametrize(
    "cycle", [[runs("seq 1 50000")], [runs("echo a"), calls("read_file", path="README.md")]]
)
def test_a_model_that_repeats_itself_is_told_and_then_stopped(project, model, cycle):
    done = project.task(*cycle * 20)
    assert done.code == 1 and "kept repeating" in done.out and len(model.requests) <= 7 * len(cycle)
    assert "same calls 3 times" in model.requests[-1].text


def test_the_same_call_with_new_results_is_no_repeat(project, model):
    assert project.task(*[runs("echo x >> a; wc -l < a")] * 8).code == 0
    assert "same calls" not in model.requests[-1].text
