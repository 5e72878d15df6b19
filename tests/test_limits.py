"""Input that is past a limit, or made to take for ever, is dealt with at once."""

import gzip
import json
import subprocess

import pytest

from bosun.protocol.conversation import MAX_REPLY_CHARS, Assistant, Text
from bosun.protocol.wire import encode
from bosun.supervisor.agent.structured_output import OutputSchema
from bosun.supervisor.settings.frontmatter import FrontmatterError, split
from bosun.supervisor.tools.replay import replay
from support.model import Turn, calls, runs
from support.tools import TOOLS


def test_a_compressed_stream_is_held_to_the_limit(project):
    body = gzip.compress(b"data: " + b"x" * 65 * 2**20, 1)
    run = project.task(Turn(body=body, headers={"content-encoding": "gzip"}))
    assert run.code == 1 and "over the limit" in run.out


def test_an_endless_answer_is_refused_before_it_outgrows_a_frame(project):
    event = json.dumps({"choices": [{"delta": {"content": "x" * 2**16}}]})
    run = project.task(Turn(body=f"data: {event}\n\n".encode() * (MAX_REPLY_CHARS // 2**16 + 1)))
    assert run.code == 1 and "over the limit" in run.events("error")[0]["message"]


def test_a_session_of_long_replies_is_replayed_in_frames_that_fit():
    entries = [Assistant((Text("x" * size * 2**20),)) for size in (36, *[3] * 12)]
    assert sum(len(past.events) for past in replay(entries, TOOLS) if encode(past)) == len(entries)


def test_a_pattern_that_backtracks_is_given_up(monkeypatch):
    monkeypatch.setattr("bosun.supervisor.agent.structured_output._CHECKING_S", 0.05)
    schema = OutputSchema(json.dumps({"pattern": r"^(\w+\s?)+$"}))
    assert "could not be checked" in schema.read(json.dumps("word " * 40 + "."))[1]


def test_yaml_aliases_cannot_multiply():
    lines = ["a0: &a0 [x]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 9))]
    with pytest.raises(FrontmatterError, match="aliases"):
        split("\n".join(["---", *lines, "---"]).encode())
    assert split(b"---\na: &a [x]\nb: [%b]\n---" % (b"*a," * 500))[0]["b"] == [["x"]] * 500


def test_a_servers_endless_line_ends_that_server(project):
    # After a wide character each one takes four bytes, so the limit is reached sooner.
    flood = {
        "command": "sh",
        "args": ["-c", "printf 😀; head -c 900M /dev/zero; sleep 60"],
        "timeout_secs": 60,
    }
    project.configure(mcp_servers={"flood": flood})
    run = project.task()
    assert run.code == 0 and "too much in one message" in run.out


def test_a_long_rule_a_swelling_edit_and_a_bottomless_folder(project, model):
    project.write(project.state / "rules/a.md", "word " * 200_000)
    path = project.write("lines", "a\n" * 200_000)
    subprocess.run(["mkdir", "-p", "d/" * 1200], cwd=project.root, check=True)
    project.configure(allowed_commands=[f"changes to {'d/' * depth}d without undo" for depth in (100, 101)])
    run = project.task(
        calls("edit_file", path="lines", old_string="a", new_string="b" * 1000, replace_all=True),
        calls("remove_path", path="d"),
        runs("rm -r d"),
    )
    assert len(model.requests[0].raw) < 50_000 and "Cut here. The rest is in" in model.requests[0].text
    assert "a.md are sent. Split it." in run.out
    assert "grow too large" in model.results[0] and path.stat().st_size == 400_000
    assert "Internal error" not in model.results[1] and not (project / "d").exists()
