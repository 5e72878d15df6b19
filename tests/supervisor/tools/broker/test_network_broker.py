"""Rules on hosts hold for any program, and ordinary connections work."""

import contextlib
import shutil
import socket
import socketserver
import threading
import urllib.request

import psutil
import pytest

from bosun.protocol.events import Notice, Question, TurnEnded
from bosun.protocol.requests import Prompt
from bosun.supervisor.permissions.registries import registries
from bosun.supervisor.settings.hosts import with_port
from support.model import calls, runs
from support.processes import workers
from support.waiting import until

DIAL = """
import socket, sys
host, port = sys.argv[1], int(sys.argv[2])
with socket.create_connection((host, port), 20) as connection:
    connection.sendall(b"GET /page HTTP/1.0\\r\\n\\r\\n")
    print(connection.makefile().read().split()[-1])
"""
LISTEN = """
import socket, sys
with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server:
    print(flush=True)
    with server.accept()[0] as connection:
        connection.recv(99)
        connection.sendall(b"own")
"""
SERVE = '"$PYTHON" -S -m http.server --bind 127.0.0.1'


@pytest.fixture(autouse=True)
def dial(project, site):
    project.write("dial.py", DIAL)
    site.serve("/page", "reached")
    return lambda name="127.0.0.1", port=site.server_port: f'"$PYTHON" -S dial.py {name} {port}'


@pytest.fixture
def proxy(project, site):
    """The user's own. It leads every name to the site."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            server.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
            if server.heads[-1].startswith("CONNECT"):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                b"".join(iter(self.rfile.readline, b"\r\n"))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nproxied")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.heads = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://me:made-up@127.0.0.1:{server.server_address[1]}"
        project.env |= {"http_proxy": address, "https_proxy": address}
        yield server
        server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_rule_on_this_machine_covers_its_other_names(project, scripts, site, other_site, backend):
    denied, other = site.server_port, other_site.server_port
    project.configure(network={"deny": [f"[::1]:{denied}"]})
    both = f"for port in {denied} {other}; do (: </dev/tcp/$name/$port) 2>/dev/null && echo $port; done"
    names = "127.0.0.1 localhost 0.0.0.0 ::ffff:127.0.0.1"
    [told] = scripts(f"bash -c 'for name in {names}; do {both}; done'", mode="auto")
    assert "deny rule" in told and told.split()[:4] == [str(other)] * 4 and not site.connections


def test_a_new_host_is_asked_about_once_and_the_clock_stands_still(
    project, model, front_end, dial, site, bubblewrap
):
    model.script(runs(f"{dial()} & {dial()}; wait", timeout_secs=3))
    ui = front_end(permission="sandboxed")
    ui.send(Prompt("go"))
    question = ui.next(Question)
    threading.Event().wait(3.2)  # Time is what is tested.
    assert site.host in question.subject and not site.connections
    ui.answer(question, "y")
    assert (
        isinstance(ui.next((Question, TurnEnded)), TurnEnded) and model.results[0].split() == ["reached"] * 2
    )


def test_with_nobody_to_ask_no_tcp_or_udp_gets_out_and_the_remedy_is_named(scripts, dial, site, backend):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        [told] = scripts(f"bash -c 'echo x > /dev/udp/127.0.0.1/{server.getsockname()[1]}'; {dial()}")
        with pytest.raises(BlockingIOError):
            server.recv(1, socket.MSG_DONTWAIT)
    assert f"add {site.host} to network.allow" in told and scripts.finished.code == 3 and not site.connections


def test_a_commands_own_server_needs_no_question_and_wins_over_the_machines(
    project, scripts, dial, site, backend
):
    project.write("listen.py", LISTEN)
    ports = [free_port(), site.server_port] if backend == "bubblewrap" else [free_port()]
    unused, *taken = scripts(
        *(f'"$PYTHON" -S listen.py {port} | {{ read _; {dial(port=port)}; }}' for port in ports)
    )
    assert unused.strip() == "own" and all(told.startswith("own") for told in taken) and not site.connections


def test_a_registry_and_an_allowed_host_are_reached_and_what_is_sent_last_arrives(
    project, scripts, dial, site, bubblewrap
):
    def read():
        with server.accept()[0] as connection, connection.makefile("rb") as file:
            received.append(file.read())

    project.write(project.home / ".npmrc", f"registry=http://{site.host}/npm/\r\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port, received = server.getsockname()[1], []
        project.configure(network={"allow": [f"localhost:{port}"]})
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        [told] = scripts(f"{dial()}; bash -c 'head -c 20000000 /dev/zero > /dev/tcp/127.0.0.1/{port}'")
        reader.join()
    assert told == "reached" and len(received[0]) == 20_000_000


def test_the_public_registries_need_no_setting(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    assert with_port("pypi.org", 443) in registries({})


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_nodes_fetch_works(project, scripts, site, bubblewrap):
    project.configure(network={"allow": [site.host]})
    code = f"fetch('http://localhost:{site.server_port}/page').then(r => r.text()).then(console.log)"
    assert scripts(f'node -e "{code}"') == ["reached"]


def test_a_dev_server_is_forwarded_and_the_web_tools_find_it(project, model, front_end, site, bubblewrap):
    project.write("page", "own")
    ui = front_end(permission="sandboxed")
    for number, (port, is_taken) in enumerate([(free_port(), False), (site.server_port, True)]):
        start = calls("start_server", name=f"web{number}", command=f"{SERVE} {port}")
        model.script(start, calls("fetch_url", url=f"http://localhost:{port}/page"))
        ui.ask_and_answer()
        shown = (ui.seen(Notice)[number:] or [ui.next(Notice)])[0].message.split()[-1]
        assert model.results[-1] == "own" and (shown == f"http://localhost:{port}") != is_taken, shown
        assert urllib.request.urlopen(f"{shown}/page").read() == b"own" and not site.connections, shown


def test_the_users_proxy_is_used_and_hides_no_host(project, scripts, dial, proxy, backend):
    project.configure(network={"allow": ["*.allowed.test", "allowed.test"]})
    get = "import sys, urllib.request as u; [print(u.urlopen(url).read()) for url in sys.argv[1:]]"
    code = f'"$PYTHON" -S -c "{get}" http://www.allowed.test/page http://other.test/page'
    if (
        has_namespace := backend == "bubblewrap"
    ):  # There even a program that ignores proxies is judged by name.
        code += f"; {dial('allowed.test', 443)}; {dial('other.test', 5432)}"
    [told] = scripts(code)
    assert told.count("proxied") == len(proxy.heads) == 1 + has_namespace
    assert "add other.test to network.allow" in told and ("add other.test:5432 to" in told) == has_namespace
    assert proxy.heads[0].split()[1] == "http://www.allowed.test/page"
    assert "Proxy-Authorization: Basic" in proxy.heads[0]


def test_killed_brokers_open_nothing_and_are_replaced(
    project, model, front_end, dial, site, other_site, bubblewrap
):
    project.configure(network={"deny": [other_site.host]})
    refused = dial(port=other_site.server_port)
    model.script(
        runs(f"{dial()}; touch began; until [ -e killed ]; do sleep .01; done; {refused}"),
        runs(dial("app.localhost")),
    )
    ui = front_end(permission="auto")
    ui.send(Prompt("go"))
    until((project / "began").exists)
    for process in workers(ui.process.pid, "network"):
        with contextlib.suppress(psutil.NoSuchProcess):  # Killing bwrap ends the process inside it.
            process.kill()
    project.write("killed")
    ui.next(TurnEnded)
    assert model.results[1] == "reached" and not other_site.connections


def test_where_nothing_can_hold_a_command_to_the_rules_it_asks(project, dial, site, bubblewrap):
    project.configure(network={"deny": [site.host]})
    project.install("nsenter", "exit 1")
    project.install(
        "bwrap", f'case "$*" in *--unshare-net*) exit 1;; esac; exec {shutil.which("bwrap")} "$@"'
    )
    run = project.task(runs(dial()))
    assert run.code == 3 and "rules on hosts" in run.out and not site.connections
