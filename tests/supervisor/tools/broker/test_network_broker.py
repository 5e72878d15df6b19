"""Rules on hosts hold for any program, and ordinary connections work."""

import shutil
import socket
import socketserver
import threading
import urllib.request

import pytest

from bosun.protocol.events import Notice, Question, TurnEnded
from bosun.protocol.requests import Prompt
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
SERVE = '"$PYTHON" -m http.server --bind 127.0.0.1'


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


def test_a_rule_on_this_machine_covers_its_other_names(project, next_script, dial, site, other_site, backend):
    project.configure(network={"deny": [f"[::1]:{site.server_port}"]})
    other_site.serve("/page", "open")
    for name in ("127.0.0.1", "localhost", "0.0.0.0", "::ffff:127.0.0.1"):
        told = next_script(f"{dial(name)}; {dial(name, other_site.server_port)}", mode="auto")
        assert "deny rule" in told and "open" in told.split() and not site.connections, name


def test_a_new_host_is_asked_about_once_and_the_clock_stands_still(
    project, model, front_end, dial, site, backend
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


def test_with_nobody_to_ask_the_result_names_the_remedy(script, dial, site, backend):
    told = script(dial())
    assert f"add {site.host} to network.allow" in told and script.finished.code == 3 and not site.connections


def test_a_commands_own_server_needs_no_question(project, script, dial, backend):
    project.write("page", "own")
    port = free_port()
    told = script(
        f"{SERVE} {port} 2>/dev/null >&2 & until {dial(port=port)} 2>/dev/null; do :; done; kill $!"
    )
    assert told.strip() == "own"


def test_a_listener_inside_wins_over_the_machines(project, script, dial, site, bubblewrap):
    project.write("page", "own")
    told = script(
        f"{SERVE} {site.server_port} 2>/dev/null >&2 & until {dial()} 2>/dev/null; do :; done; kill $!"
    )
    assert told.startswith("own") and not site.connections


@pytest.mark.parametrize("is_taken", [False, True])
def test_a_dev_server_is_forwarded_and_the_web_tools_find_it(
    project, model, front_end, site, bubblewrap, is_taken
):
    project.write("page", "own")
    port = site.server_port if is_taken else free_port()
    url = f"http://localhost:{port}/page"
    model.script(calls("start_server", name="web", command=f"{SERVE} {port}"), calls("fetch_url", url=url))
    ui = front_end(permission="sandboxed")
    ui.ask_and_answer()
    shown = (ui.seen(Notice) or [ui.next(Notice)])[0].message.split()[-1]
    assert model.results[1] == "own" and (shown == f"http://localhost:{port}") != is_taken
    assert urllib.request.urlopen(f"{shown}/page").read() == b"own" and not site.connections


def test_a_screenshot_of_a_dev_server_asks_nothing(project, chromium, bubblewrap):
    project.write("index.html", "<title>Own</title>")
    url = f"http://localhost:{(port := free_port())}"
    steps = calls("start_server", name="web", command=f"{SERVE} {port}"), calls("wait_for_url", url=url)
    run = project.task(*steps, calls("screenshot_url", url=url), mode="sandboxed")
    assert run.code == 0 and "Own" in run.events("tool_result")[-1]["content"]


def test_the_users_proxy_is_used_and_hides_no_host(project, script, proxy, backend):
    project.configure(network={"allow": ["*.allowed.test"]})
    get = '"$PYTHON" -c "import urllib.request as u; print(u.urlopen(\'http://{}/page\').read())"'.format
    told = script(f"{get('www.allowed.test')}; {get('other.test')}; {get('pypi.org')}")
    assert told.count("proxied") == 2 and "add other.test to network.allow" in told
    assert [head.split()[1] for head in proxy.heads] == [
        "http://www.allowed.test/page",
        "http://pypi.org/page",
    ]
    assert "Proxy-Authorization: Basic" in proxy.heads[0]


def test_a_program_that_ignores_proxies_is_judged_by_name(project, script, dial, proxy, bubblewrap):
    project.configure(network={"allow": ["allowed.test"]})
    told = script(f"{dial('allowed.test', 443)}; {dial('other.test', 5432)}")
    assert told.startswith("proxied") and "add other.test:5432 to" in told and len(proxy.heads) == 1


def test_a_registry_in_the_users_settings_is_allowed(project, script, dial, site, backend):
    project.write(project.home / ".npmrc", f"registry=http://{site.host}/npm/\r\n")
    assert script(dial()) == "reached"


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_nodes_fetch_works(project, script, site, backend):
    project.configure(network={"allow": [site.host]})
    code = f"fetch('http://localhost:{site.server_port}/page').then(r => r.text()).then(console.log)"
    assert script(f'node -e "{code}"') == "reached"


def test_udp_does_not_get_out(script, backend):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        script(f"bash -c 'echo x > /dev/udp/127.0.0.1/{server.getsockname()[1]}'")
        with pytest.raises(BlockingIOError):
            server.recv(1, socket.MSG_DONTWAIT)


def test_what_a_command_sends_last_arrives(project, script, backend):
    def read():
        with server.accept()[0] as connection, connection.makefile("rb") as file:
            received.append(file.read())

    with socket.create_server(("127.0.0.1", 0)) as server:
        port, received = server.getsockname()[1], []
        project.configure(network={"allow": [f"localhost:{port}"]})
        reader = threading.Thread(target=read)
        reader.start()
        script(f"bash -c 'head -c 20000000 /dev/zero > /dev/tcp/127.0.0.1/{port}'")
        reader.join()
    assert len(received[0]) == 20_000_000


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
