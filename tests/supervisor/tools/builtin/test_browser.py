import shlex
import socket
import sys

import pytest

from bosun.protocol.events import TurnEnded
from bosun.protocol.requests import Interrupt, Prompt
from bosun.supervisor.settings.hosts import host_of
from support.model import calls, says
from support.processes import below, is_running
from support.project import KEY
from support.site import Page, redirect
from support.waiting import until

pytestmark = pytest.mark.usefixtures("chromium")

FORM = """<body style="margin:0;background:#f00"><div style="height:4500px"></div>
<form onsubmit="setTimeout(() => document.body.insertAdjacentHTML('beforeend',
  `<p id=sent>Hello ${who.value} ${size.value}</p>`), 200); return false">
<input id=who value=old><select id=size><option>S<option>Large</select></form>
<button onclick="alert('Sure?'); nothing()">Break it</button><img src=gone.png>
<script>console.error("complaint", 7)</script>"""


def act(action, **fields):
    return {"action": action, **fields}


def serves(port):
    server = f"{shlex.quote(sys.executable)} -S -m http.server {port} --bind 127.0.0.1"
    return calls("start_server", name="web", command=server)


def test_the_model_tries_a_page_and_sees_it_with_its_errors(project, model, site, landlock):
    """The other tests start the browser in bubblewrap, where there is that."""
    url = site.serve("/", FORM)
    actions = [
        act("type", selector="#size", text="Large"),
        act("type", selector="#who", text="Ådne"),
        act("press", key="Enter"),
        act("wait", selector="#sent"),
        act("click", selector="text=Break it"),
        act("click", selector="]["),
    ]
    project.task(
        calls("headless_browser", url=url, actions=actions),
        calls("screenshot_url", url=url, width=400, height=300, full_page=True),
    )
    text, shot = model.results
    for words in (
        "Hello Ådne Large",
        "dialog (alert): Sure?",
        "nothing is not defined",
        "Action 6 (click) failed",
    ):
        assert words in text
    assert "Console error: complaint 7" in shot and "gone.png (404)" in shot
    first, second, last = model.requests[-1].pictures
    assert first.size == second.size == (400, 2000) and last.convert("RGB").getpixel((390, 9)) == (255, 0, 0)
    assert not list(project.state.glob("tmp/*-browser"))


def test_only_approved_hosts_are_reached(project, model, site, other_site, front_end):
    other, port = other_site.host, other_site.server_port
    page = f"""<img src="http://{other}/img"><iframe src="http://{other}/frame"></iframe><img src=away>
    <script>new WebSocket("ws://{other}/"); open("http://{other}/popup");
    fetch("http://localhost:{port}/"); fetch("http://denied.localhost:{port}/denied");
    new Worker(URL.createObjectURL(new Blob(["fetch('http://{other}/w')"])))</script>"""
    visit = calls("headless_browser", url=site.serve("/", page))
    away = site.serve("/away", redirect(f"http://{other}/moved"))
    project.configure(network={"allow": [site.host], "deny": ["denied.localhost"]})
    model.script(visit, calls("screenshot_url", url=away), says("Done."), visit)
    ui = front_end(attendance="nobody")
    ui.ask()
    assert all("Refused, as not approved: " in one and other in one for one in model.results)
    assert other_site.connections == 0 and f" localhost:{port}" in model.results[0]

    ui.command("/permissions auto")
    ui.ask()
    assert {"/img", "/frame", "/moved"} <= set(other_site.asked) and "/denied" not in other_site.asked
    assert "approved: denied.localhost:" in model.results[2]
    ui.close()
    project.wait(ui.process)
    assert not list(project.state.glob("tmp/*-browser"))


def test_a_page_that_loops_or_never_loads_costs_one_timeout_and_esc_ends_the_browser(
    project, model, site, front_end
):
    hanging = site.serve("/hang", Page(hangs=True))
    model.script(
        calls("headless_browser", url=site.serve("/loop", "<script>for (;;);</script>"), timeout_secs=1),
        calls("headless_browser", url=site.serve("/part", "Part.<img src=hang>"), timeout_secs=3),
        calls("headless_browser", url=f"{hanging}?last"),
    )
    ui = front_end(permission="auto")
    ui.send(Prompt("do the task"))
    until(lambda: "/hang?last" in site.asked, seconds=90)
    looped, part = model.results
    assert "did not answer in 1 s" in looped
    assert "had not finished loading" in part and part.endswith("Part.")
    browser = below(ui.process.pid, "--user-data-dir")
    assert browser and KEY not in str(browser[0].environ())
    ui.send(Interrupt())
    ui.next(TurnEnded)
    assert not any(map(is_running, browser))


def test_without_a_network_the_browser_sees_the_sessions_own_servers(project, model, site, bubblewrap):
    project.configure(sandbox_network=False)
    project.write("index.html", f'Private.<img src="http://localhost:{site.server_port}/index.html">')
    url = site.serve("/", "The machine's.")  # The same port, in another namespace.
    project.task(
        serves(site.server_port),
        calls("wait_for_url", url=url),
        calls("headless_browser", url=url),
        calls("open_browser", url=url),
        mode="sandboxed",
    )
    *_, page, opened = model.results
    assert "Private." in page and "Refused" not in page and not site.asked
    assert "needs approval" in opened  # The user's browser would reach the machine's.


def test_what_is_missing_is_named_and_allowing_the_tool_allows_no_host(project, model, nowhere):
    project.configure(
        permissions={"allow": ["screenshot_url", "headless_browser"]}, network={"allow": [host_of(nowhere)]}
    )
    project.env["BOSUN_CHROME"] = "/no/such/browser"
    project.task(
        calls("screenshot_url", url=nowhere)
        + calls("screenshot_url", url="https://elsewhere.invalid/")
        + calls("headless_browser", url=nowhere, actions=[act("click")]),
        mode="ask",
    )
    no_browser, not_local, no_selector = model.results
    assert "/no/such/browser" in no_browser and "BOSUN_CHROME" in no_browser
    assert "network.allow" in not_local and "needs a selector" in no_selector


APP = """<meta http-equiv="content-security-policy" content="img-src 'none'">
<script>new Image().src = "x.png"</script>
<body style="margin:0"><script>let = = 1</script><script>
console.error("%s of %d", "one", 2, {code: 7});
const say = words => out.append(`[${words}]`);
setTimeout(() => document.body.insertAdjacentHTML("beforeend", `<h1>Save</h1>
  <button onclick="say('saved')" style="text-transform:uppercase">Save</button>
  <label>Filter <input onkeyup="say(value)"></label><input type=date onchange="say(value)">
  <div id=note contenteditable>old</div><button onclick="window.open().alert(1)">Pop</button>
  <p id=out></p>`), 300)</script>"""
VEILED = """<body style="margin:0">
<main style="height:100vh;overflow:auto" onscroll="console.warn('at', scrollTop)">
<button>Buy</button><p style="height:3000px"></main><i id=veil style="position:fixed;inset:0"></i>"""


def test_an_app_on_a_dev_server_is_waited_for_and_used_as_a_person_would(project, model, bubblewrap):
    project.write("index.html", APP)
    project.write("veiled.html", VEILED)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://localhost:{port}/"
    actions = [
        act("click", selector="text=Save"),
        act("type", selector="text=Filter", text="ab"),
        act("type", selector="[type=date]", text="2030-01-31"),
        act("type", selector="#note", text="new"),
        act("click", selector="text=Pop"),
        act("wait", seconds=0.1),
        act("type", selector="h1", text="x"),
    ]
    in_vain = [act("scroll", pixels=500), act("click", selector="button")]
    project.task(
        serves(port),
        calls("wait_for_url", url=url),
        calls("headless_browser", url=url),
        calls("headless_browser", url=url, actions=actions),
        calls("screenshot_url", url=f"{url}veiled.html", actions=in_vain, full_page=True, timeout_secs=4),
        mode="sandboxed",
    )
    _, _, untouched, used, veiled = model.results
    for words in ("Filter", "Content Security Policy", "one of 2 {code: 7}", f"({url}:3)"):
        assert words in untouched
    assert "[saved][a][ab][2030-01-31]" in used and "\nnew\n" in used and "in a new tab" in used
    assert "Action 7 (type) failed" in used and "not a field" in used
    assert "at 500" in veiled and "covered by <i#veil>" in veiled and "element that scrolls" in veiled


def test_a_model_that_takes_only_text_cannot_load_screenshots(project, model):
    model.sees = False
    project.task(calls("load_tools", names=["screenshot_url"]))
    assert "text only" in model.results[0] and "screenshot_url" not in model.requests[-1].tools
