"""Each takes any bytes, and may raise only its parser's own error."""

import contextlib
import json
import tempfile
import time
from pathlib import Path

import msgspec

from bosun.protocol import wire
from bosun.protocol.checkpoints import Begin, Browse, End, Origin, Reverse
from bosun.protocol.events import Event, Notice, Question, TurnEnded
from bosun.protocol.jobs import Exited, Output, Report
from bosun.supervisor.admin.atif import as_atif
from bosun.supervisor.agent.text_tool_calls import with_written_calls
from bosun.supervisor.checks.results import CheckRun
from bosun.supervisor.context.request import build_request
from bosun.supervisor.errors import UserError
from bosun.supervisor.journal.branches import current_branch
from bosun.supervisor.journal.entries import Prefix
from bosun.supervisor.journal.export import as_markdown
from bosun.supervisor.journal.history import History
from bosun.supervisor.journal.reader import parse_journal
from bosun.supervisor.permissions.rules import rule_in
from bosun.supervisor.providers.base import Endpoint, Quirks
from bosun.supervisor.providers.errors import ProviderError, from_response
from bosun.supervisor.providers.model import wire_named
from bosun.supervisor.shell_analysis.analysis import inspect_command
from bosun.supervisor.tools.patch_format import PatchError, parse_patch
from bosun.supervisor.tools.replay import replay
from bosun.workers.checkpoints.dispatch import Dispatcher
from bosun.workers.files.edit.locate import MismatchError
from bosun.workers.files.edit.patch import apply_hunks
from bosun.workers.runtime import JobError
from support.model import Tokens, runs, says
from support.model_wires import WIRES
from support.tools import TOOLS

from . import broker_targets, set_up_targets
from .broker_targets import NO_PATHS, NOWHERE

_ODD = [
    None,
    True,
    -1,
    0,
    2**63,
    10**30,
    1e300,
    "",
    "\0",
    "\ud800",
    "{",
    "[1]",
    [],
    [None],
    {},
    {"type": "x"},
]
NAMES = ["chat", "anthropic", "responses", "ollama"]
ENDPOINT = Endpoint("custom", "http://x", "m", "")
JOURNALS = Path(__file__).parents[1] / "supervisor/journal/format_1"


def frames(data):
    """Also behind a true length, which chance would seldom find."""
    for expected, stream in ((Report, data), (Report, _framed(data)), (Event, _framed(data))):
        decoder = wire.Decoder(expected)
        decoder.feed(stream)
        with contextlib.suppress(wire.FrameError):
            while (message := decoder.take()) is not None:
                wire.encode(message)


def streams(data):
    from_response(400, {}, data)
    for name in NAMES:
        decoder = wire_named(name).decoder()
        with contextlib.suppress(ProviderError):
            for payload in data.decode(errors="replace").split("\n"):
                for delta in decoder.feed(payload):
                    wire.encode(delta)
            reply = with_written_calls(decoder.finish(), lambda _: True)
            msgspec.json.encode(reply), wire.encode(reply)


def patches(data):
    with contextlib.suppress(PatchError, MismatchError):
        for patch in parse_patch(data.decode(errors="replace")):
            wire.encode(Notice(f"{patch.old_path}{patch.new_path}"))
            for text in ("a\nb\nc\n", "\ufeffa\r\n\tb\r\nc", ""):
                apply_hunks(text, patch.hunks)


def rules(data):
    text, _, subject = data.decode(errors="replace").partition("\n")
    if rule := rule_in(text, "deny", "a file", (str(NOWHERE),)):
        rule.is_for(subject), rule.program, rule.matches_command(subject), rule.matches_host(subject)
        rule.matches_path(NOWHERE / subject, or_below=True)


def commands(data):
    """They are parsed, and never run."""
    inspect_command(data.decode(errors="replace").translate(NO_PATHS), NOWHERE, {})


def journal(data):
    with contextlib.suppress(UserError):
        saved, history = parse_journal(data, "id"), History()
        for entry in saved.entries:
            history.account(entry)
        history.follow(line := current_branch(saved.entries))
        request = build_request(history.prefix or Prefix("", "", "", ()), history.messages)
        for name in NAMES:
            msgspec.json.encode(wire_named(name).body(ENDPOINT, request, Quirks()))
        list(map(wire.encode, replay(line, TOOLS))), as_markdown(saved), as_atif(saved)


def checkpoints(data):
    """A store in which one file has been damaged. The first two bytes choose the file, and the place."""
    with tempfile.TemporaryDirectory() as name, contextlib.suppress(JobError):
        (root := Path(name, "root")).mkdir()
        (store := Path(name, "store")).mkdir()
        where = {"store": bytes(store), "folders": (bytes(root),), "skipped": ()}
        for number in range(70):  # Enough for a pack.
            (root / str(number)).write_text(str(number))
        origin, handle = Origin("command", "", "", 1, 1), Dispatcher().handle
        handle(Begin(origin, (), 1, **where))
        for path in root.iterdir():
            path.unlink()
        handle(End(time.time(), **where))
        files = [one for one in store.rglob("*") if one.is_file() and one.stat().st_size not in (0, 2)]
        files.sort(key=lambda one: (one.relative_to(store).parts[0] == "objects", one))
        which, at = (data + bytes(2))[:2]
        content = (victim := files[which % 8 % len(files)]).read_bytes()
        victim.write_bytes(content[:at] + data[2:] + content[at + len(data[2:]) :] * (which < 128))
        handle = Dispatcher().handle
        wire.encode(handle(Browse(**where)))
        wire.encode(handle(Reverse(Origin("undo", "", "", 2, 2, reverses=(1,)), False, **where)))
        assert all(path.read_text() == path.name for path in root.iterdir()), "undo has written garbage"


def check_output(data):
    CheckRun.of(data.decode(errors="replace"), is_error=True, steps=["pytest -x"])


def with_an_odd_value(data, chance):
    """For JSON Lines, which a changed byte would mostly just break."""
    lines = data.split(b"\n")
    at = chance.randrange(len(lines))
    holder, key = (top := [json.loads(lines[at])]), 0
    while isinstance(inner := holder[key], dict | list) and inner and chance.random() < 0.85:
        holder, key = inner, chance.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
    holder[key] = chance.choice([*_ODD, json.loads(chance.choice(lines))])
    lines[at : at + 1] = [json.dumps(top[0]).encode()] * chance.choice([0, 1, 1, 1, 1, 2])
    if lines and chance.random() < 0.2:
        lines.insert(chance.randrange(len(lines)), chance.choice(lines))
    return b"\n".join(lines)


def _framed(data):
    return len(data).to_bytes(4) + data


def _stream_seeds():
    for one in WIRES.values():
        start, end = one.stream(says("Hi <think>", thinking="Hm") + runs("ls"), Tokens())
        lines = "".join(map(_as_text, [*start, *end])).splitlines()
        yield "\n".join(x.removeprefix("data: ") for x in lines if x and not x.startswith("event:")).encode()


def _as_text(chunk):
    return chunk.decode() if isinstance(chunk, bytes) else chunk


def _journal_seeds():
    """Without the long prefix, on which most changes would be spent."""
    for path in JOURNALS.rglob("journal.jsonl"):
        first, *lines = [x for x in path.read_bytes().splitlines(True) if json.loads(x)["type"] != "prefix"]
        yield from (b"".join([first, *lines[at : at + 6]]) for at in range(0, len(lines), 3))


_MESSAGES = (Output(b"x"), Exited(1, ("a",)), TurnEnded("failed"), Question("pick", "?", ()))
SEEDS = {
    frames: [wire.encode(one)[4:] for one in _MESSAGES],
    streams: list(_stream_seeds()),
    patches: [
        b'diff --git a/f "b/g\\303"\nrename from f\nrename to g\n'
        b"--- a/f\n+++ b/g\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n",
        b"--- /dev/null\n+++ f\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n",
        b"*** Begin Patch\n*** Update File: f\n*** Move to: g\n@@ a\n-b\n+c\n*** End of File\n"
        b"*** End Patch\n",
    ],
    rules: [
        b"Bash(git push:*)\ngit push",
        b"Read(~/a/**/b)\na/b",
        b"WebFetch(domain:http://[::1]:80)\n[::1]",
    ],
    commands: [
        b'A=1 env -i sh -c "rm -rf $(pwd)x{a,b}" <<E | xargs -0 git -C a push &\n$A\nE\n',
        b"for f in *; do case $f in a) sed -i s,a,b, $'\\x41';; esac; done; f() { find -exec cat {} +; }",
    ],
    journal: list(_journal_seeds()),
    checkpoints: [bytes([which, 1, 0]) for which in range(0, 8, 3)],
    check_output: [b"FAILED a.py::b - x\n1 failed, 2 passed, 3 skipped in 1s\nRan 4 tests\nOK\n"],
    **broker_targets.SEEDS,
    **set_up_targets.SEEDS,
}
OF_JSON = (streams, journal, set_up_targets.opencode, set_up_targets.claude_code)
