"""HTML as Markdown."""

import contextlib
import re
import warnings
from urllib.parse import parse_qs, urljoin, urlsplit

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

_UNREAD = "script, style, template, svg, iframe, canvas, select, head, title, [hidden], img[src^='data:']"


def as_markdown(html: bytes, encoding: str | None, url: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(html, "html.parser", from_encoding=encoding)
    title = page.title.get_text().strip() if page.title else ""
    has_scripts = page.script is not None
    for unread in page.select(_UNREAD):
        if not (unread.name == "head" and unread.body):  # It was never closed.
            unread.extract()
    for element, name in [
        *((a, "href") for a in page.select("a[href]")),
        *((i, "src") for i in page.select("img[src]")),
    ]:
        with contextlib.suppress(ValueError):
            element[name] = _destination(urljoin(url, str(element[name])))
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False
    )
    try:
        text = converter.convert_soup(page)
    except RecursionError:
        text = page.get_text("\n")
    text = re.sub(r"\n\s*\n", "\n\n", text).strip()
    hint = "[Scripts may draw this page. headless_browser runs them.]" * (has_scripts and len(text) < 200)
    return "\n\n".join(filter(None, [f"Title: {title}" * bool(title), text, hint]))


def _destination(url: str) -> str:
    """DuckDuckGo's results lead through a redirect of its own."""
    parts = urlsplit(url)
    return parse_qs(parts.query).get("uddg", [url])[0] if parts.hostname == "duckduckgo.com" else url
