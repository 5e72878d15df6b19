"""Converting HTML to Markdown."""

import contextlib
import re
import warnings
from urllib.parse import parse_qs, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag, UnicodeDammit
from markdownify import MarkdownConverter

_UNREAD = frozenset({"script", "style", "template", "svg", "iframe", "canvas", "select", "head", "title"})
_ADDRESS_OF = {"a": "href", "img": "src"}
_MAX_ELEMENTS = 30_000  # More would take the converter many seconds.


def as_markdown(html: bytes, encoding: str | None, url: str) -> str:
    with warnings.catch_warnings(action="ignore"):
        # Decoded first, since lxml knows fewer names of encodings than Python does.
        decoded = UnicodeDammit(html, [encoding] if encoding else [], is_html=True).unicode_markup
        page = BeautifulSoup(decoded or "", "lxml")
    title = page.title.get_text().strip() if page.title else ""
    base = _joined(url, str(page.base.get("href", ""))) if page.base else url
    onward, has_scripts, elements = _onward(page, base), page.script is not None, page.find_all(True)
    for element in elements:
        if _is_unread(element):
            element.extract()
        elif (name := _ADDRESS_OF.get(element.name)) and element.has_attr(name):
            element[name] = _joined(base, str(element[name]))
        elif len(element.get("colspan") or "") > 2:
            del element["colspan"]  # Each is written out as that many cells: a small page could fill memory.
    text = _converted(page) if len(elements) <= _MAX_ELEMENTS else None
    text = (text or re.sub(r"\n\s*\n", "\n\n", page.get_text("\n"))).strip()
    hint = (
        "[Scripts may draw this page. headless_browser runs them.]" if has_scripts and len(text) < 200 else ""
    )
    return "\n\n".join(filter(None, [f"Title: {title}" if title else "", text, onward or hint]))


def _converted(page: BeautifulSoup) -> str | None:
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        sub_symbol="<sub>",
        sup_symbol="<sup>",
    )
    with contextlib.suppress(RecursionError):
        return converter.convert_soup(page)
    return None


def _is_unread(element: Tag) -> bool:
    return (
        element.name in _UNREAD
        or element.has_attr("hidden")
        or str(element.get("src", "")).startswith("data:")
        or "display:none" in str(element.get("style", "")).replace(" ", "")
    )


def _onward(page: BeautifulSoup, base: str) -> str:
    refresh = page.select_one("head > meta[http-equiv=refresh i][content]")
    target = re.search(r"(?i)url\s*=\s*['\"]?([^'\"]+)", str(refresh["content"]) if refresh else "")
    return f"[This page leads on to {_joined(base, target[1])}]" if target else ""


def _joined(base: str, link: str) -> str:
    """DuckDuckGo's results lead through a redirect of its own."""
    try:
        parts = urlsplit(url := urljoin(base, link))
    except ValueError:
        return link
    return parse_qs(parts.query).get("uddg", [url])[0] if parts.hostname == "duckduckgo.com" else url
