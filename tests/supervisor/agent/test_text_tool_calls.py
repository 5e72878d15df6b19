import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.conversation import Assistant, Text
from bosun.supervisor.agent.text_tool_calls import has_unread_call, with_written_calls
from bosun.supervisor.tool_names.builtin import is_tool
from support.model import Turn, says

CALL = '{"name": "read_file", "arguments": {"path": "a.txt"}}'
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


def test_a_written_call_passes_the_gate_and_one_that_cannot_run_is_no_answer(project, model):
    call = '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "hi"}}</tool_call>'
    unknown = '<tool_call>{"name": "launch", "arguments": {}}</tool_call>'
    done = project.task(says(call), says(unknown), says("Sorry."), mode="ask")
    assert done.code == 3 and not (project / "a").exists()
    assert done.result["answer"] == "Sorry." and "was not run" in model.requests[2].messages[-1]["content"]
    assert project.task(says(call), Turn(calls=(("read_file", "{'path': 'a'}"),))).code == 0
    assert "hi" in model.results[1] and "<tool_call>" not in model.requests[-1].text
