"""Parsing web search results: JSON in the form that SearXNG and others share, or Brave's, or a page."""

import re
from urllib.parse import unquote_plus, urlsplit

import msgspec

from ..runtime import JobError

_MAX_RESULTS = 10
_CHALLENGE_WORDS = re.compile(
    r"captcha|challenge|unusual traffic|automated (?:queries|requests)|not a (?:ro)?bot"
    r"|(?:are|are you|by) (?:a )?human|select all (?:squares|images)|checking your browser|enable javascript"
)
_CHALLENGE_MARKUP = re.compile(
    rb"<(?:div|form)\b[^<>]{0,500}(?:captcha|anomaly-modal|challenge-form|cf-turnstile)", re.IGNORECASE
)
_MAX_FOOTER_HOSTS = 2  # A challenge may link to its vendor and to a help page.


class _Result(msgspec.Struct):
    url: str
    title: str | None = None
    content: str | None = None
    description: str | None = None


class _Results(msgspec.Struct):
    results: list[_Result]
    unresponsive_engines: list[object] = []


class _Nested(msgspec.Struct):
    web: _Results | None = None


def as_results(text: str) -> str:
    """Any other form is left as it is."""
    try:
        answer = msgspec.json.decode(text, type=_Nested).web or msgspec.json.decode(text, type=_Results)
    except (msgspec.DecodeError, RecursionError):
        return text
    if not (found := answer.results[:_MAX_RESULTS]) and answer.unresponsive_engines:
        raise JobError(f"The search engines did not answer: {str(answer.unresponsive_engines)[:500]}.")
    entries = (
        f"{n}. {one.title or ''}\n{one.url}\n{one.content or one.description or ''}".strip()
        for n, one in enumerate(found, 1)
    )
    return "\n\n".join(entries) or "Nothing was found."


def is_challenge(page: bytes, text: str, url: str) -> bool:
    """Results may be about CAPTCHAs too, but they link to other sites. The query's words prove nothing."""
    hosts = set(re.findall(r"https?://([\w.-]+)", unquote_plus(text))) - {urlsplit(url).hostname}
    if len(hosts) <= _MAX_FOOTER_HOSTS and _CHALLENGE_MARKUP.search(page):
        return True
    query = unquote_plus(urlsplit(url).query).lower()
    return not hosts and any(words not in query for words in _CHALLENGE_WORDS.findall(text.lower()))
