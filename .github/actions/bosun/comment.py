"""Keeping one comment on the pull request up to date. A fork's token cannot, so a failure only warns."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from runner import annotate, given

PAGE = 100
MAX_CHARS = 65_000


def ask(method: str, path: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = Request(
        os.environ["GITHUB_API_URL"] + path, data, {"Content-Type": "application/json"}, method=method
    )
    request.add_unredirected_header("Authorization", f"Bearer {given('github-token')}")
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def comments(path: str) -> Iterator[Any]:
    for number in itertools.count(1):
        yield from (page := ask("GET", f"{path}?per_page={PAGE}&page={number}"))
        if len(page) < PAGE:
            return


def is_ours(comment: Any) -> bool:
    """Anyone can copy the marker. A workflow's own token is a bot's, and may not ask who it is."""
    with contextlib.suppress(HTTPError):
        return ask("GET", "/user")["login"] == comment["user"]["login"]
    return comment["user"]["type"] == "Bot"


def main() -> None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if not (number := (event.get("pull_request") or event.get("issue") or {}).get("number")):
        annotate("notice", "No comment was posted: this run is not for a pull request.", title="bosun")
        return
    marker = f"<!-- bosun:{quote(given('name'))} -->\n"
    body = {"body": (marker + Path(given("report")).read_text("utf-8"))[:MAX_CHARS]}
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    try:
        marked = (one for one in comments(f"{issues}/{number}/comments") if one["body"].startswith(marker))
        if earlier := next(filter(is_ours, marked), None):
            ask("PATCH", f"{issues}/comments/{earlier['id']}", body)
        else:
            ask("POST", f"{issues}/{number}/comments", body)
    except (OSError, ValueError) as error:
        words = f"No comment was posted: {error}. It needs `pull-requests: write`, which a fork lacks."
        annotate("warning", words, title="bosun")


main()
