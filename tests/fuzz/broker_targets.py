"""What a sandboxed command, or a stranger on a session's socket, can send."""

import contextlib
import os
from pathlib import Path

import dns.message

from bosun.protocol import wire
from bosun.protocol.live import Hello
from bosun.protocol.requests import Answer, Prompt, Request, SetOption
from bosun.supervisor.errors import ToolError
from bosun.supervisor.shell_analysis.analysis import inspect_command
from bosun.supervisor.tools.broker.credentials import credential_helper
from bosun.supervisor.tools.broker.git_call import GitCall
from bosun.supervisor.tools.broker.requests import Invocation, parse_invocation
from bosun.workers.network.http_proxy import head_for, parse_request
from bosun.workers.network.resolver import Resolver

NOWHERE = Path("/nonexistent")
NO_PATHS = str.maketrans("/.~", "_,^")  # So that no pattern lists a real folder.


def proxy(data):
    """The next hop is asked once, and for the host that was judged."""
    try:
        judged = parse_request(data)
    except ValueError:
        return
    wire.encode(Prompt(judged.authority))
    assert head_for(judged, None).count(b"\r\n\r\n") == 1
    assert parse_request(head_for(judged, "http://proxy"))[:2] == judged[:2]


def names(data):
    answer = Resolver().answer(data)
    assert answer is None or answer[:2] == data[:2]


def shim(data):
    try:
        invocation = parse_invocation(data, 2)
    except ValueError:
        return
    wire.encode(invocation.as_job())
    credential_helper(invocation, [("credential.helper", "store")], {})


def git_arguments(data):
    """The first is the value of an alias. They are judged, and never run."""
    alias, *arguments = os.fsdecode(data).translate(NO_PATHS).split("\0")
    calls = [GitCall.of(Invocation(("git", *arguments), NOWHERE, {}))]
    with contextlib.suppress(ToolError):
        calls.append(calls[0].expanding(alias))
    for call in calls:
        call.folder, call.only_reads, call.stored_paths, call.only_repacks, call.is_steered({})
        wire.encode(call.to_run({"git": "git"}, is_guarded=True).as_job())
        inspect_command(call.as_text(), NOWHERE, {})


def handshake(data):
    first, _, second = data.partition(b"\n\n")
    decoder = wire.Decoder(Request)
    decoder.feed(b"".join(len(one).to_bytes(4) + one for one in (first, second)))
    with contextlib.suppress(wire.FrameError):
        decoder.take_as(Hello, 4096).key.encode()
        wire.encode(decoder.take())


def _request(*argv):
    return b"".join(
        one + b"\0" for one in [b"/work", b"18", b"0 1", b"git", b"%d" % len(argv), *argv, b"A=b"]
    )


SEEDS = {
    proxy: [
        b"GET http://me@a.test:81/a?b HTTP/1.1\r\nHost: a.test\r\nProxy-Connection: x\r\n\r\n",
        b"CONNECT [::1]:443 HTTP/1.1\r\nHost: x\r\n\r\n",
    ],
    names: [
        dns.message.make_query(name, kind, id=1, use_edns=0).to_wire()
        for name, kind in (("a.test", "A"), ("1.0.0.127.in-addr.arpa", "PTR"))
    ],
    shim: [
        _request(b"ssh", b"-p", b"22", b"me@host", b"git-upload-pack 'r'"),
        _request(b"/bin/sh", b"-c", *[b"git-receive-pack 'a'\\''b'"] * 2),
        _request(b"/bin/sh", b"-c", *[b"git credential-store get"] * 2),
    ],
    git_arguments: [
        b"commit -am 'a b'\0-C\0a\0-c\0a=b\0--git-dir=x\0ci\0--\0f",
        b"push --force-with-lease\0push\0origin\0+a:b",
        b"stash push\0gc\0--prune=now",
    ],
    handshake: [
        wire.encode(Hello(1, "key", "events"))[4:] + b"\n\n" + wire.encode(request)[4:]
        for request in (Prompt("a"), Answer(1, "y"), SetOption("model", "m"))
    ],
}
