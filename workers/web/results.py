"""Search results that come as JSON, in the form that SearXNG and others share."""

import msgspec

_MAX_RESULTS = 10


class _Result(msgspec.Struct):
    url: str
    title: str | None = None
    content: str | None = None


class _Results(msgspec.Struct):
    results: list[_Result]


def as_results(text: str) -> str:
    """Any other form is left as it is."""
    try:
        found = msgspec.json.decode(text, type=_Results).results[:_MAX_RESULTS]
    except (msgspec.DecodeError, RecursionError):
        return text
    entries = (
        f"{n}. {one.title or ''}\n{one.url}\n{one.content or ''}".strip() for n, one in enumerate(found, 1)
    )
    return "\n\n".join(entries) or "Nothing was found."
