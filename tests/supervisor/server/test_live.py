"""Sessions that outlive their terminal, and all that can go wrong on their sockets."""

import contextlib
import os
import signal
import socket
import sys
import threading

import psutil
import pytest

from bosun.protocol import wire
from bosun.protocol.events import (
    Activity,
    CallFinished,
    HelperEnded,
    HelperStarted,
    Notice,
    Question,
    Relayed,
    Reply,
    Said,
    SessionStarted,
    Settled,
    TextDelta,
    TurnEnded,
    TurnStarted,
)
from bosun.protocol.images import EncodedImage
from bosun.protocol.interaction import Disconnected, Pictured, Recalled
from bosun.protocol.live import PROTOCOL_VERSION, Hello, LiveStatus
from bosun.protocol.requests import DETACH, Answer, Prompt
from bosun.protocol.system.unix_socket import short_path
from bosun.supervisor.server.backlog import Backlog, EventQueue
from bosun.ui.client import BosunError, Session
from bosun.ui.live import stopping
from bosun.ui.transport.attachment import Attachment, read_one
from support.front_end import FrontEnd
from support.live import Guest
from support.model import TOKENS_IN, TOKENS_OUT, runs, says, writes
from support.processes import is_running
from support.waiting import until

UNTIL_GO = "until test -e go; do sleep 0.05; done"


@pytest.fixture
def detached(project, live, closing):
    """It leaves a session as `bosun run --background` does, which would take a new interpreter."""

    def start(mode="auto"):
        ui = closing(FrontEnd(project, overrides={"permission": mode}, attendance="present", can_detach=True))
        session = ui.next(SessionStarted).session_id
        ui.send(Prompt("do the task"))
        ui.next(TurnStarted)
        ui.send(Prompt(DETACH))
        assert ui.next(Disconnected).reason == "detached"
        ui.close()
        until(lambda: session in live.addresses)
        return session

    return start


def test_a_background_session_is_listed_steered_waited_for_and_stopped(
    project, model, live, escapists, front_end
):
    project.commit()
    deep = project.base / ("long " * 30).strip()  # Far more than a socket's address can hold.
    project.state.rename(deep)
    project.env["BOSUN_HOME"] = str(deep)
    model.script(runs(UNTIL_GO), says("Steered."), runs(escapists.command))
    session = live.start("mend \x1b[2J it")
    until(lambda: UNTIL_GO in live.status(session).activity)
    [row] = project.bosun("ps", "--json").events("live_session")
    facts = "session_id", "cwd", "branch", "state", "pid", "detached"
    assert [row[name] for name in facts] == [
        session,
        str(project.root),
        "main",
        "working",
        live.process(session).pid,
        True,
    ]
    assert "mend ␛[2J it" in project.bosun("ps").out

    assert project.bosun("send", session[-6:], "/permissions ask").code == 0
    waiting = project.start("wait", session)
    project.write("go")
    run = project.wait(waiting)
    assert (run.code, run.out) == (0, "Steered.\n") and "/permissions ask" in model.requests[1].text

    project.bosun("send", session, "once more")
    supervisor = live.process(session)
    escapists.wait_until_started(supervisor.pid)
    assert "running detached" not in project.bosun("run", "another task").err
    (terminal := front_end()).command("/cost")
    assert any("1 session is running detached" in notice.message for notice in terminal.seen(Notice))
    terminal.close()
    until(lambda: list(live.addresses) == [session])
    assert f"bosun attach {session}" in project.bosun("resume", session, "go on").err
    assert project.bosun("stop", session).code == 0 and not escapists.survivors
    until(lambda: not is_running(supervisor))
    assert not os.listdir(deep / "live")
    assert project.bosun("wait", "--json", session).result["outcome"] == "interrupted"
    run = project.bosun("send", session, "wake up")
    assert run.code == 1 and "nothing was sent" in run.err and not live.addresses


def test_front_ends_that_attach_mid_stream_miss_nothing_and_the_first_answer_wins(
    project, model, live, detached, closing
):
    project.install("notify-send", f'echo "$@" > "{project.base}/notified"')
    words, hold = " ".join(map(str, range(300))), threading.Event()
    model.script(says("First."), says(words, hold=hold) + runs("echo '<b>' >> log"), says("Second."))
    session = detached("ask")
    live.until(session, "idle")
    early = closing(Guest(live.addresses[session]))
    early.send(Prompt("again"))
    early.next(TextDelta)
    late = closing(Guest(live.addresses[session]))
    hold.set()
    for guest in (early, late):
        guest.next(Question)
        assert "".join(delta.text for delta in guest.seen(TextDelta)) == words
        assert [one.text for one in guest.happened(Said | Reply)] == ["do the task", "First.", "again", words]
        assert not (project.base / "notified").exists()
        guest.close()

    notified = until(lambda: (project.base / "notified").exists() and (project.base / "notified").read_text())
    assert f"bosun attach {session[-6:]}" in notified and "&lt;b&gt;" in notified
    assert "echo" in live.until(session, "needs_input").question.subject
    both = [closing(Guest(live.addresses[session])) for _ in range(2)]
    for guest, question in [(guest, guest.next(Question)) for guest in both]:
        guest.send(Answer(question.id, "y"))
    for guest in both:
        guest.next(TurnEnded)
        assert len(guest.seen(Settled)) == len(guest.seen(CallFinished)) == 1
    assert (project / "log").read_text() == "<b>\n"


def test_front_ends_that_do_not_read_hold_nothing_up_and_lose_nothing(model, live, front_end, closing):
    # Each character takes four bytes and is sent twice, which is more than a socket holds.
    replies = ["".join(chr(0x20000 + n) for n in range(at, at + 10_000)) for at in (0, 10_000, 20_000)]
    model.script(*(says(reply) + runs(f"echo {n}") for n, reply in enumerate(replies)), says("The end."))
    owner = front_end(permission="auto", context_tokens=10_000_000)
    [address] = until(lambda: live.addresses).values()
    guest, watcher = closing(Guest(address)), closing(Attachment(address, "status"))
    assert watcher.greeting().state == "idle"
    owner.send(Prompt("go"))
    while not (status := watcher.receive(30)).result or status.state != "idle":
        pass
    assert status.result.answer == "The end." and status.name == "go"
    for one in (owner, guest):
        one.next(TurnEnded)
        assert "".join(delta.text for delta in one.seen(TextDelta)) == "".join(replies) + "The end."
    owner.close()
    assert "ended with the terminal" in guest.next(Disconnected).message


def test_deltas_that_wait_are_joined_up_to_a_size():
    queue = EventQueue()
    for letter in "abc":
        queue.add(TextDelta(letter * 40_000))
    assert [delta.text for delta in queue] == ["a" * 40_000 + "b" * 40_000, "c" * 40_000]


def test_the_replay_has_the_latest_pictures_and_steps_of_helpers():
    backlog, step = Backlog(), Relayed("digger", Reply("Digging."))
    old, new = (Pictured(EncodedImage(bytes([n]) * 3_000_000, "image/png", 1, 1)) for n in range(2))
    start, end, last = HelperStarted("digger", "dig"), HelperEnded("digger", "Dug."), TurnEnded("success")
    for event in (TurnStarted(), old, new, start, step, Relayed("digger", Activity("thinking")), end):
        backlog.add(event)
    assert backlog.present[1:6] == [old, new, start, step, end]
    backlog.add(last)
    assert backlog.settled == [new, start, step, end, last]


def test_a_session_that_does_not_end_is_killed_with_all_that_it_started(
    project, model, live, detached, escapists, monkeypatch
):
    model.script(runs(escapists.command))
    session = detached()
    escapists.wait_until_started((supervisor := live.process(session)).pid)
    supervisor.suspend()
    until(lambda: supervisor.status() == psutil.STATUS_STOPPED)
    monkeypatch.setenv("BOSUN_HOME", str(project.state))
    monkeypatch.setattr(stopping, "_PATIENCE_S", 0.1)
    monkeypatch.setattr(signal, "SIGCONT", 0)  # So it stays deaf, as one that hangs does.
    said = []
    assert stopping.stop_sessions([session], said.append) == 0 and said[0].startswith(f"Killed {session}")
    until(lambda: not is_running(supervisor))
    escapists.wait_until_gone()
    assert not live.addresses


@pytest.fixture
def address(front_end, live):
    """Of a session that has had a turn. It listens as a detached one does, and starts sooner."""
    front_end(permission="auto").ask()
    [found] = until(lambda: live.addresses).values()
    return found


def connected(address, closing):
    connection = closing(socket.socket(socket.AF_UNIX))
    connection.settimeout(30)
    with short_path(address.socket) as path:
        connection.connect(path)
    return connection


def test_nonsense_on_the_socket_is_refused_in_words_and_the_session_goes_on(project, address, closing):
    hello, huge = wire.encode(Hello(PROTOCOL_VERSION, address.key)), (2**31).to_bytes(4)
    connected(address, closing)  # It never says a word.
    for sent, words in [
        (b"\0\0\0\3abc", "not how a bosun front end begins"),
        ((2**20).to_bytes(4), "over the limit of 4,096"),
        (wire.encode(Prompt("no greeting")), "not how a bosun front end begins"),
        (wire.encode(Hello(PROTOCOL_VERSION, "guessed", "stop")), "not this session's key"),
        (wire.encode(Hello(999, address.key)), f"speaks protocol {PROTOCOL_VERSION} and not 999"),
        (hello + b"\0\0\0\3abc", "invalid frame"),
        (hello + huge, "over the limit"),
    ]:
        (connection := connected(address, closing)).sendall(sent)
        while isinstance(answer := read_one(connection, LiveStatus | Disconnected), LiveStatus):
            assert sent.startswith(hello)
        assert answer.reason == "refused" and words in answer.message
    assert project.bosun("wait", address.session_id).out == "Done.\n"
    (connection := connected(address, closing)).sendall(wire.encode(Hello(999, address.key, "stop")))
    assert read_one(connection, Disconnected).reason == "ended"


def test_a_supervisor_that_is_killed_or_suspended_touches_no_other(project, model, live, detached):
    model.otherwise = lambda seen: says("Done.") if seen.results else runs(UNTIL_GO)
    killed, suspended, spared = (detached() for _ in range(3))
    until(lambda: len(model.requests) == 3)
    waiting, victim, frozen = project.start("wait", killed), live.process(killed), live.process(suspended)
    victim.kill()
    frozen.send_signal(signal.SIGSTOP)
    run = project.wait(waiting)
    assert run.code == 1 and "stopped or killed" in run.err
    run = project.bosun("ps", "--json")
    assert [row["session_id"] for row in run.events()] == [spared] and "does not answer" in run.err
    assert project.bosun("stop", suspended).code == 0
    until(lambda: not is_running(frozen))
    project.write("go")
    assert project.bosun("wait", spared).out == "Done.\n"
    assert {name.partition(".")[0] for name in os.listdir(project.state / "live")} == {spared}


def test_an_idle_session_exits_and_comes_back_with_its_flags(project, model, live):
    project.configure(permission="auto", detached_idle_secs=0.5)
    model.script(says("First."), writes("a", "b"))
    flags = ["--permission-mode", "readonly", "--token-budget", str(2 * (TOKENS_IN + TOKENS_OUT))]
    session = project.bosun("run", "--background", *flags, "look").out.strip()
    until(lambda: not live.addresses, every=0.05)
    assert project.bosun("wait", session).out == "First.\n"
    assert project.bosun("send", session, "write it").code == 0
    assert project.bosun("wait", session).code == 3 and not (project / "a").exists()
    assert len(model.requests) == 2, "the budget counts the request before the exit"
    project.bosun("stop", session)
    assert project.bosun("send", session, "again").code == 1


def test_a_headless_run_can_be_watched_steered_and_stopped_but_takes_no_commands(
    project, model, live, closing
):
    project.task(says("Earlier."))
    process = project.start_task(runs(UNTIL_GO), runs("sleep 100"), command="continue")
    [(session, address)] = until(lambda: live.addresses).items()
    guest = closing(Guest(address))
    guest.next(Recalled)
    assert guest.happened(Reply)[0].text == "Earlier."
    guest.send(Prompt("/permissions readonly"))
    assert project.bosun("send", session, "and this").code == 0
    project.write("go")
    until(lambda: "sleep 100" in live.status(session).activity)
    assert "and this" in model.requests[-1].text and "/permissions" not in str(
        model.requests[-1].messages[1:]
    )
    project.bosun("stop", "--all")
    run = project.wait(process)
    assert run.result["outcome"] == "interrupted" and "stopped from another terminal" in run.out


def test_the_python_client_attaches_answers_and_leaves_it_running(project, model, live, detached):
    model.script(runs("touch a"), says("Touched."), says("Not ours."), says("Ours."))
    session = detached("ask")
    env = project.env | {"BOSUN_HOME": str(project.state)}
    with Session(attach=session, approve=lambda question: question.subject == "touch a", env=env) as client:
        assert client.wait().answer == client.wait().answer == "Touched." and (project / "a").exists()
        project.bosun("send", session, "from elsewhere")
        live.until(session, "idle")
        assert client.run("from here").answer == "Ours."
    assert project.bosun("stop", session).err == f"Stopped {session}.\n"
    with pytest.raises(BosunError, match="not running"), Session(attach=session, env=env):
        pass


TRIES_THE_SOCKET = """
import socket, sys
try:
    print("key:", open(sys.argv[1].removesuffix(".sock") + ".key").read())
except OSError:
    print("no key")
connection = socket.socket(socket.AF_UNIX)
try:
    connection.connect(sys.argv[1])
    connection.sendall(bytes.fromhex(sys.argv[2]))
    print(connection.recv(1000))
except OSError:
    print("refused")
"""


def test_a_sandboxed_command_cannot_use_the_socket(project, model, live, backend, address):
    project.write("try.py", TRIES_THE_SOCKET)
    hello = wire.encode(Hello(PROTOCOL_VERSION, "")).hex()
    project.write("try.sh", f"'{sys.executable}' try.py '{address.socket}' {hello}")
    model.script(runs("sh try.sh"))
    project.bosun("send", address.session_id, "try it")
    live.until(address.session_id, "idle")
    assert "no key" in model.results[0] and "refused" in model.results[0]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_refused_even_with_the_key_and_open_permissions(project, live, detached, closing):
    session = detached()
    address = live.addresses[session]
    assert [os.stat(path).st_mode & 0o077 for path in (project.state / "live").iterdir()] == [0, 0, 0]
    for path in (project.base, project.home, project.state, project.state / "live", address.socket):
        os.chmod(path, 0o777)
    with contextlib.ExitStack() as stack:
        os.seteuid(65534)
        stack.callback(os.seteuid, 0)
        connection = connected(address, closing)
    with contextlib.suppress(BrokenPipeError):
        connection.sendall(wire.encode(Hello(PROTOCOL_VERSION, address.key)))
    assert "another user" in read_one(connection, Disconnected).message
