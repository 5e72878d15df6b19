"""What the brokers read comes from a command, and may be anything."""

import contextlib
import string
from pathlib import Path

import dns.message
import dns.reversename
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.supervisor.permissions.git_config import unsafe_entries
from bosun.supervisor.tools.broker.credentials import credential_helper
from bosun.supervisor.tools.broker.requests import Invocation, parse_invocation
from bosun.workers.network.http_proxy import head_for, parse_request
from bosun.workers.network.resolver import Resolver
from bosun.workers.shell.git_changes import Change, concern_of

words = st.binary(max_size=12).map(lambda data: data.replace(b"\0", b""))
labels = st.text(string.ascii_lowercase, min_size=1, max_size=8)
names = st.lists(labels, min_size=1, max_size=3).map(lambda parts: ".".join([*parts, "test"]))


def damaged(valid):
    changes = st.tuples(valid, st.integers(0, 200), st.integers(0, 3), st.binary(max_size=3))
    return st.binary(max_size=40) | changes.map(lambda c: c[0][: c[1]] + c[3] + c[0][c[1] + c[2] :])


def request(argv):
    return b"".join(
        field + b"\0" for field in [b"/work", b"18", b"0 1", b"", b"%d" % len(argv), *argv, b"A=b=c"]
    )


@given(st.lists(words, min_size=1))
def test_a_shims_arguments_arrive_byte_for_byte(argv):
    job = parse_invocation(request(argv), 2).as_job()
    assert (job.argv, job.cwd, job.env, job.umask) == (tuple(argv), b"/work", {b"A": b"b=c"}, 0o022)


@given(damaged(st.lists(words, min_size=1).map(request)))
def test_a_damaged_request_is_refused_or_whole(data):
    with contextlib.suppress(ValueError):
        invocation = parse_invocation(data, 2)
        assert invocation.argv and invocation.folder.is_absolute() and len(invocation.descriptors) == 2


heads = names.map(lambda name: f"GET http://{name}:81/a?b HTTP/1.1\r\nHost: {name}\r\n\r\n".encode())


@given(damaged(heads))
def test_the_next_hop_is_asked_for_the_host_that_was_judged(data):
    try:
        judged = parse_request(data)
    except ValueError:
        return
    assert parse_request(head_for(judged, "http://proxy"))[:2] == judged[:2]


@given(damaged(names.map(lambda name: dns.message.make_query(name, "A", id=1).to_wire())))
def test_the_resolver_answers_or_keeps_silent(data):
    answer = Resolver().answer(data)
    assert answer is None or answer[:2] == data[:2]


@settings(max_examples=10)
@given(st.sets(names, max_size=20))
def test_each_name_has_an_address_that_leads_back_to_it(asked):
    def look_up(name, kind):
        answer = resolver.answer(dns.message.make_query(name, kind).to_wire())
        return dns.message.from_wire(answer).answer[0][0].to_text()

    resolver = Resolver()
    addresses = {name: look_up(name.upper(), "A") for name in asked}
    assert all(look_up(dns.reversename.from_address(addresses[name]), "PTR") == f"{name}." for name in asked)


@given(
    st.sampled_from(["/usr/bin/ssh", "./ssh", "/usr/bin/gpg", "./x"]),
    st.lists(
        st.sampled_from(["-oProxyCommand=x", "-o", "-F", "-p", "22", "h", "git-upload-pack 'r'", "-bsau"]),
        max_size=5,
    ),
)
def test_only_the_users_program_runs_outside_and_with_no_option_of_the_commands(program, args):
    if helper := credential_helper(Invocation((program, *args), Path("/work"), {}), [], {}):
        assert helper.argv[2] == 'ssh "$@"' and {word for word in args if word[0] == "-"} <= {"-p"}


@pytest.mark.parametrize(
    ("change", "concern"),
    [
        (Change("replace", "modules/a/b/config", "config", True, is_locked=True), "config"),
        (Change("replace", "modules/a/refs/heads/config", "branch", True, is_locked=True), None),
        (Change("write", "modules/a/refs/heads/hooks/x.lock", "branch", False), None),
        (Change("write", "modules/a/hooks/pre-commit", "log", False), "program"),
        (Change("write", "hooks/pre-commit.sample", "init", False), None),
        (Change("write", "worktrees/w/commondir", "worktree", False), None),
        (Change("write", "", "log", True), "program"),
        (Change("remove", "", "init", True, is_directory=True), "history"),
        (Change("remove", "refs/heads/x", "branch", True, is_locked=True), None),
        (Change("remove", "refs/heads/x", "clean", True), "history"),
        (Change("remove", "objects/pack/pack-1.pack", "fetch", False), None),
        (Change("remove", "lfs/objects/ab/cd/abcd", "prune", True), "history"),
    ],
)
def test_which_changes_in_git_need_the_user(change, concern):
    assert concern_of(change) == concern


def test_which_settings_can_run_a_program():
    harmless = [("remote.o.url", "git@h:r"), ("submodule.a.b.update", "rebase"), ("user.name", "!x")]
    unsafe = [
        ("remote.o.url", "ext::x"),
        ("submodule.s.update", "!x"),
        ("remote.o.uploadpack", "x"),
        ("core.worktree", ".."),
        ("alias.st", "!x"),
        ("include.path", "../own"),
    ]
    assert unsafe_entries(harmless + unsafe, "/work/.git/config") == unsafe
