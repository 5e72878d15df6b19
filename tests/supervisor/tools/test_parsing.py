import contextlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.conversation import ToolCall
from bosun.supervisor.errors import InvalidCallError
from bosun.supervisor.subagents.tools import Task
from bosun.supervisor.tool_names.aliases import ALIASES, ARGUMENT_ALIASES
from bosun.supervisor.tools.builtin.edit import ApplyPatch, EditFile, WriteFile
from bosun.supervisor.tools.builtin.files import ListDir, ReadFile
from bosun.supervisor.tools.builtin.load_tools import LoadTools
from bosun.supervisor.tools.builtin.question import Question
from bosun.supervisor.tools.builtin.search import FindFiles, GrepFiles
from bosun.supervisor.tools.builtin.servers import SendInput, StartServer
from bosun.supervisor.tools.builtin.shell import RunCommand
from bosun.supervisor.tools.builtin.wait import Wait
from bosun.supervisor.tools.parsing import parse_call
from bosun.supervisor.tools.schema import schema_of
from support.tools import TOOLS

PATCH = "*** Begin Patch\n*** Delete File: {}\n*** End Patch"
PATCH_COMMAND = f"apply_patch <<'EOF'\n{PATCH.format('a')}\nEOF\n"


def parse(name, arguments, **fields):
    return parse_call(
        ToolCall("1", name, arguments if isinstance(arguments, str) else json.dumps(arguments), **fields),
        TOOLS,
    )


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("Bash", {"command": "ls", "timeout": 5000, "description": "List"}, RunCommand("ls", timeout_secs=5)),
        ("Bash", {"command": "ls", "run_in_background": True}, RunCommand("ls", background=True)),
        ("shell", {"command": ["bash", "-lc", "ls | wc"], "timeout_ms": 500}, RunCommand("ls | wc", "", 0.5)),
        ("exec_command", {"cmd": "ls", "workdir": "src", "yield_time_ms": 9}, RunCommand("ls", "src")),
        ("exec_command", {"cmd": "ls", "tty": False, "shell": "/bin/bash"}, RunCommand("ls")),
        ("exec_command", {"cmd": "ls *", "shell": "zsh"}, RunCommand("zsh -c 'ls *'")),
        ("exec_command", {"cmd": "node", "tty": True, "workdir": "ui"}, StartServer("", "node", "ui")),
        ("write_stdin", {"session_id": 1, "chars": "1\n", "yield_time_ms": 9}, SendInput("job-1", "1\n")),
        ("write_stdin", {"session_id": "job-1", "chars": "", "yield_time_ms": 9000}, Wait(("job-1",), 9)),
        ("shell", {"command": ["apply_patch", PATCH.format("a")]}, ApplyPatch(PATCH.format("a"))),
        ("shell", {"command": f"cd b && {PATCH_COMMAND}", "workdir": "c"}, ApplyPatch(PATCH.format("c/b/a"))),
        ("Bash", {"command": f"{PATCH_COMMAND}make"}, RunCommand(f"{PATCH_COMMAND}make")),
        ("Agent", {"prompt": "Look.", "model": "haiku", "run_in_background": False}, Task("Look.")),
        ("ToolSearch", {"query": "select:wait,list_dir", "max_results": 5}, LoadTools(("wait", "list_dir"))),
        (
            "AskUserQuestion",
            {"questions": [{"question": "Which?", "header": "Kind", "options": [{"label": "This"}]}]},
            Question("Which?", ("This",)),
        ),
        ("TaskOutput", {"task_id": "job-1", "block": True, "timeout": 9000}, Wait(("job-1",), 9)),
        ("bash", {"cmd": "ls", "timeout": 30}, RunCommand("ls", timeout_secs=30)),
        ("Read", {"file_path": "a", "offset": 10, "limit": 5}, ReadFile("a", 10, 14)),
        ("Grep", {"pattern": "x", "-i": True, "include": "*.py"}, GrepFiles("(?i)x", glob="*.py")),
        ("find_paths", {"pattern": "*.py"}, FindFiles("*.py")),
        ("python_tool", {"code": "print('hi')"}, RunCommand("python3 -c 'print('\"'\"'hi'\"'\"')'")),
        ("str_replace_editor", {"command": "view", "path": "a", "view_range": [2, -1]}, ReadFile("a", 2)),
        ("str_replace_editor", {"command": "create", "path": "a", "file_text": "x"}, WriteFile("a", "x")),
        (
            "str_replace_editor",
            {"command": "str_replace", "path": "a", "old_str": "x"},
            EditFile("a", "x", ""),
        ),
        ("read_file", {"path": "a", "start_line": "3", "end_line": None}, ReadFile("a", 3)),
        ("list_dir", "", ListDir()),
    ],
)
def test_other_agents_names_and_loose_types_are_understood(name, arguments, expected):
    assert parse(name, arguments) == expected


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("read_files", {}, "Did you mean read_file?"),
        ("NotebookEdit", {}, "with edit_file"),
        ("list_dir", {"paths": "a"}, "Did you mean path? Call it"),
        ("read_file", {}, "`path`. Call it as read_file(path, start_line?, end_line?, encoding?)."),
        ("read_file", {"path": 3}, "Expected `str`, got `int`"),
        ("read_file", '{"path": "a', "not a JSON object"),
        ("read_file", "[]", "not a JSON object"),
        ("run_command", {"command": "rm *", "host": "build"}, "no argument `host`"),
        ("todo_write", {"todos": [{"content": "x", "status": "doing"}]}, "'doing'"),
    ],
)
def test_a_bad_call_gets_a_message_to_act_on(name, arguments, advice):
    with pytest.raises(InvalidCallError, match=re.escape(advice)):
        parse(name, arguments)


@pytest.mark.parametrize("arguments", ["", '{"path": "sr', '{"path": "sr"}'])
def test_a_call_cut_by_the_output_limit_is_not_run(arguments):
    with pytest.raises(InvalidCallError, match="cut off by the output limit"):
        parse("list_dir", arguments, is_cut=True)


names = [
    *ARGUMENT_ALIASES,
    *ARGUMENT_ALIASES.values(),
    "limit",
    "timeout",
    "-i",
    "view_range",
    "code",
    "args",
]
scalars = st.none() | st.booleans() | st.integers() | st.sampled_from(["view", "", "x"])
loose = scalars | st.lists(scalars | st.lists(scalars, max_size=2), max_size=3)


@given(st.sampled_from([*TOOLS, *ALIASES]), st.dictionaries(st.sampled_from(names), loose, max_size=4))
def test_any_arguments_parse_or_are_an_invalid_call(name, arguments):
    with contextlib.suppress(InvalidCallError):
        assert isinstance(parse(name, arguments).subject(), str)


@pytest.mark.parametrize("tool", TOOLS.values())
def test_every_schema_is_described_and_flat(tool):
    schema = schema_of(tool)
    assert schema.description and schema.parameters["type"] == "object"
    assert not re.search(r"\$ref|anyOf|null", json.dumps(schema.parameters))


def test_args_are_dropped_only_where_they_change_nothing():
    assert parse_call(ToolCall("1", "Skill", '{"skill": "a", "args": "b"}'), TOOLS).as_input() == {
        "name": "a"
    }
    with pytest.raises(InvalidCallError, match="no argument `args`"):
        parse_call(ToolCall("1", "run_command", '{"command": "make", "args": ["-n", "clean"]}'), TOOLS)
