import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.conversation import ToolCall
from bosun.supervisor.tools.json_repair import loose_object
from bosun.supervisor.tools.parsing import parse_call
from support.tools import TOOLS

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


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
