import contextlib
import gzip
import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.web import Fetch
from bosun.supervisor.settings.hosts import host_of, plain_url
from bosun.workers.runtime import JobError
from bosun.workers.web.fetch import handle
from bosun.workers.web.markdown import as_markdown
from support.hooks import trusting
from support.model import Turn, calls
from support.pdfs import pdf_of
from support.site import Page, redirect


def fetches(*urls, **arguments):
    return sum((calls("fetch_url", url=url, **arguments) for url in urls), Turn())


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("https://%6Cite.example.:443/a?b=\\", "https://lite.example/a?b=\\"),
        ("http://2130706433:81/", "http://127.0.0.1:81/"),
        ("http://a.example\\@b.example/", "http://a.example/@b.example/"),
        ("localhost:3000/x", "http://localhost:3000/x"),
        ("docs.example", "https://docs.example"),
        ("a.example/?to=http://b.example", "https://a.example/?to=http://b.example"),
        ("http://[::1]/", "http://[::1]/"),
        ("file:///etc/passwd", None),
        ("http://a%2fb.example/", None),
    ],
)
def test_an_address_is_sent_as_the_gate_has_read_it(written, plain):
    assert plain_url(written) == plain


@given(
    st.lists(
        st.sampled_from(["http://", "a.b", "@", "\\", ":", "80", "%40", "[", "]", "::1", "#", "?", "/", "é"])
    )
)
def test_no_client_reads_another_host_than_the_gate(pieces):
    if url := plain_url("".join(pieces)):
        with contextlib.suppress(httpx.InvalidURL):
            assert host_of(f"{httpx.URL(url).scheme}://{httpx.URL(url).netloc.decode()}") == host_of(url)


def test_what_comes_back_is_text_and_is_bounded(project, model, site):
    html = "<title>Café</title><style>x{}</style><h1>Menu</h1><script>no()</script><a href='b'>my_link</a>"
    spam = gzip.compress(b"spam\n" * 10**6)
    twice = gzip.compress(gzip.compress(b"x"))
    faulty = {
        "is not text": Page(b"\0\1", "application/zip"),
        "more than 10 times": redirect(site.serve("/circle", redirect("/circle"))),
        "no web address": redirect("file:///etc/hostname"),
        "compressed as gzip, gzip": Page(twice, headers={"content-encoding": "gzip, gzip"}),
        "answered 404": Page(b"\0", "image/x-icon", status=404),
        "not a text encoding": Page("x", "text/plain; charset=hex"),
    }
    project.task(
        fetches(site.serve("/a/page", Page(html.encode("latin-1"), "text/html; charset=latin-1"))),
        fetches(site.serve("/doc", Page(pdf_of("First", "Second"), "application/octet-stream"))),
        fetches(site.serve("/bomb", Page(spam, "text/plain", headers={"content-encoding": "gzip"}))),
        fetches(site.serve("/app", "Here.").replace("127.0.0.1", "app.localhost")),
        fetches(f"http://{site.host}/missing"),
        *(fetches(site.serve(f"/{number}", page)) for number, page in enumerate(faulty.values())),
        fetches(site.serve("/slow", Page(hangs=True)), timeout_secs=0.3),
    )
    page, pdf, bomb, local, missing, *faults, slow = model.results
    assert page.startswith(f"Title: Café\n\n# Menu\n\n[my_link](http://{site.host}/a/b)\n\n[Scripts may")
    assert pdf == "--- page 1 of 2 ---\nFirst\n--- page 2 of 2 ---\nSecond" and local == "Here."
    assert bomb.endswith("[Cut at 2 MiB.]") and len(bomb) < 41_000
    assert "answered 404" in missing and "Not here." in missing and "time allowed" in slow
    for words, result in zip(faulty, faults, strict=True):
        assert words in result and "Internal" not in result


def test_each_redirect_passes_the_gate(project, model, site, other_site, front_end):
    url = site.serve("/", redirect(other_site.serve("/there", "Arrived.")))
    project.configure(network={"allow": [site.host]})
    ui = front_end()
    model.script(fetches(url))
    [question] = ui.ask_and_answer("d")
    assert other_site.host in question.subject and not other_site.asked
    model.script(fetches(url), fetches(url))
    ui.ask_and_answer("s")
    assert [one[-8:] for one in model.results[1:]] == ["Arrived."] * 2


def test_a_search_goes_to_the_users_address_which_alone_gets_the_key(project, model, site, other_site):
    found = {"web": {"results": [{"title": "T", "url": "https://t.example", "description": "made-up-key-1"}]}}
    elsewhere = other_site.serve("/", Page(json.dumps(found), "application/json"))
    project.env["SEARCH_KEY"] = "made-up-key-1"
    project.configure(
        search_url=site.serve("/search", redirect(elsewhere)) + "?format=json",
        search_headers={"X-Token": "${SEARCH_KEY}"},
        permissions={"deny": ["WebSearch(*secret*)"]},
    )
    project.task(calls("web_search", query="a & b") + calls("WebSearch", query="our secret plan"))
    assert site.asked == ["/search?format=json&q=a+%26+b"] and "deny rule" in model.results[1]
    assert (site.last_headers["x-token"], other_site.last_headers["x-token"]) == ("made-up-key-1", None)
    assert model.results[0].endswith("1. T\nhttps://t.example\n[redacted]")

    found = {"results": [{"title": "Trio", "url": "https://trio.example", "content": "Async."}]}
    other_site.serve("/", Page(json.dumps(found), "application/json"))
    project.write(".bosun/settings.json", json.dumps({"search_url": elsewhere}))
    project.task(calls("web_search", query="b"), flags=trusting(project))
    assert other_site.asked[-1] == "/?q=b" and "x-token" not in other_site.last_headers
    assert model.results == ["1. Trio\nhttps://trio.example\nAsync."]


def test_open_browser_hands_the_address_over_as_text(project, model):
    project.install("opener", f"printf %s \"$1\" > '{project.base}/opened'")
    url = "http://localhost:1/?q=$(id);'x'"
    project.task(calls("open_browser", url=url))
    assert "no desktop" in model.results[0]
    project.env["BROWSER"] = "opener"
    project.task(calls("open_browser", url=url))
    assert (project.base / "opened").read_text() == url


def test_markdown_keeps_the_meaning_of_a_page():
    html = b"""<base href=/docs/><meta http-equiv=Refresh content="0; URL=next"><pre>a\n\n\nb</pre>
    <p>2<sup>10</sup> <a href=x>x</a><p style="display: none">unseen<ul><li>one<li>two</ul>"""
    assert as_markdown(html, None, "http://a.example/").split("\n\n") == [
        "```\na",
        "\nb\n```",
        "2<sup>10</sup> [x](http://a.example/docs/x)",
        "- one\n- two",
        "[This page leads on to http://a.example/docs/next]",
    ]
    assert len(as_markdown(b"<table><tr><td colspan=999>x", None, "")) < 50


@pytest.mark.parametrize(
    "page",
    [
        Page("<p>Please complete the following challenge.<p>Select all squares containing a duck"),
        Page("<p>Einen Moment, bitte.", status=202),
        Page('<div class="g-recaptcha"></div><a href="https://help.example/">Warum?</a>'),
        Page("Verify that you are human.", "text/plain"),
        Page(""),
        Page("Forbidden", status=403),
        Page('{"results": [], "unresponsive_engines": [["duckduckgo", "CAPTCHA"]]}', "application/json"),
    ],
)
def test_a_search_that_is_turned_away_is_an_error_that_names_the_setting(site, page):
    with pytest.raises(JobError, match="search_url"):
        handle(Fetch(site.serve("/search", page) + "?q=captcha", 30, is_search=True))


@pytest.mark.parametrize(
    "page",
    [
        '<a href="/l/?uddg=https%3A%2F%2Fwiki.example%2F">CAPTCHA</a>: select all squares.',
        "<p>No results for CAPTCHA.",
    ],
)
def test_results_about_captchas_are_results(site, page):
    assert "CAPTCHA" in handle(Fetch(site.serve("/search", page) + "?q=captcha", 30, is_search=True)).text
