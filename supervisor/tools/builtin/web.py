"""The web tools: fetch, search and browser. Their work is imported on first use."""

import shlex
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote_plus

from msgspec import Meta, json
from msgspec.structs import replace

from ....protocol.images import MAX_SIDE
from ....protocol.web import Action
from ...errors import InvalidCallError, ToolError
from ...permissions.types import Effects
from ...processes.find_browser import open_url_command
from ...settings.hosts import host_of, plain_url
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from .shell import run_shell

Seconds = Annotated[float, Meta(gt=0, le=600)]
Pixels = Annotated[int, Meta(ge=16, le=MAX_SIDE)]
Actions = Annotated[tuple[Action, ...], Meta(max_length=50)]

_FETCH_S = _PAGE_S = 30
_VIEW = (1280, 800)
_MAX_URL_CHARS = 8192
_OPENING_S = 2
_NEEDS_ONE_OF = {
    "click": ["selector"],
    "type": ["text"],
    "press": ["key", "text"],
    "wait": ["selector", "seconds"],
}


class _WebTool(Tool, frozen=True):
    url: str

    @property
    def address(self) -> str:
        if len(self.url) > _MAX_URL_CHARS or not (url := plain_url(self.url)):
            raise InvalidCallError(
                f"{self.url[:200]!r} is no http or https address. start_server can serve a file."
            )
        return url

    def effects(self, paths: Paths) -> Effects:
        """What follows may count on a server being ready, or on what a page has done."""
        return Effects(host=host_of(self.address), changes_session=True)


class FetchUrl(_WebTool, frozen=True):
    """Get a web page as Markdown, or a PDF or another file as text. Scripts are not run."""

    timeout_secs: Seconds = _FETCH_S

    def effects(self, paths: Paths) -> Effects:
        return Effects(host=host_of(self.address))

    async def run(self, call: ToolContext) -> Result:
        from ..fetch import fetch, with_patience

        attempt = partial(fetch, call, self.tool_name(), self.address, self.timeout_secs)
        return await with_patience(call, self.address, attempt)


class WebSearch(Tool, frozen=True):
    """Search the web."""

    query: Annotated[str, Meta(min_length=1, max_length=2000)]

    async def prepared(self, call: ToolContext) -> Tool:
        template, words = call.settings.search_url, quote_plus(self.query)
        if "{query}" not in template:
            template += f"{'&' if '?' in template else '?'}q={{query}}"
        if not (url := plain_url(template.replace("{query}", words))):
            raise ToolError("The setting search_url is no http or https address. Tell the user.")
        return _Search(self.query, url)


class _Search(Tool, frozen=True):
    query: str
    url: str

    def own_name(self) -> str:
        return WebSearch.tool_name()

    def as_input(self) -> dict[str, Any]:
        return {"query": self.query}

    def effects(self, paths: Paths) -> Effects:
        return Effects(host=host_of(self.url), query=self.query)

    async def run(self, call: ToolContext) -> Result:
        from ..fetch import fetch

        return await fetch(call, self.own_name(), self.url, _FETCH_S, is_search=True)


class WaitForUrl(_WebTool, frozen=True):
    """Wait until a server answers at this address."""

    timeout_secs: Seconds = _FETCH_S

    async def run(self, call: ToolContext) -> Result:
        from ..fetch import await_url

        return Result(await await_url(call, self.address, self.timeout_secs))


class _PageTool(_WebTool, frozen=True):
    actions: Actions = ()
    timeout_secs: Seconds = _PAGE_S

    def __post_init__(self) -> None:
        for number, one in enumerate(self.actions, 1):
            needed = _NEEDS_ONE_OF.get(one.action)
            if needed and all(getattr(one, name) is None for name in needed):
                raise InvalidCallError(f"Action {number} ({one.action}) needs a {needed[0]}.")

    def in_full(self) -> str:
        return "\n".join([self.url, *(json.encode(one).decode() for one in self.actions)])

    async def _visit(
        self, call: ToolContext, wants: Literal["text", "view", "page"], size: tuple[int, int]
    ) -> Result:
        from ..browser import visit
        from ..fetch import with_patience

        attempt = partial(
            visit, call, self.tool_name(), self.address, wants, size, self.actions, self.timeout_secs
        )
        return await with_patience(call, self.address, attempt)


class HeadlessBrowser(_PageTool, frozen=True):
    """Open a page in a browser, and get its text after its scripts have run, with its errors. actions are
    done first, in order: click (selector), type (text, selector), press (key), scroll (selector or pixels),
    wait (selector or seconds). A selector is CSS, or text=Label. Each call starts without cookies."""

    async def run(self, call: ToolContext) -> Result:
        return await self._visit(call, "text", _VIEW)


class ScreenshotUrl(_PageTool, frozen=True):
    """See a page that is served on this machine, with its console errors and failed requests. actions are
    done first, in order: click (selector), type (text, selector), press (key), scroll (selector or pixels),
    wait (selector or seconds). A selector is CSS, or text=Label. Each call starts without cookies."""

    width: Pixels = _VIEW[0]
    height: Pixels = _VIEW[1]
    full_page: bool = False

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return bool(call.settings.vision) and cls.is_allowed(call)

    async def run(self, call: ToolContext) -> Result:
        return await self._visit(call, "page" if self.full_page else "view", (self.width, self.height))


class OpenBrowser(_WebTool, frozen=True):
    """Show a page to the user in their own browser. You do not see it."""

    def effects(self, paths: Paths) -> Effects:
        return replace(super().effects(paths), is_visited_by_user=True)

    async def run(self, call: ToolContext) -> Result:
        env, advice = call.executor.env, "Give the user the address instead."
        if call.settings.sandbox == "require":
            raise ToolError(f"The user's browser would run outside the sandbox, which is required. {advice}")
        if not (words := open_url_command(self.address, env)):
            raise ToolError(f"There is no desktop here, and BROWSER names no program. {advice}")
        result = await run_shell(call.with_profile(None), shlex.join(words), None, foreground_s=_OPENING_S)
        if result.job:
            job = call.executor.background.find(result.job)
            job.is_watched, job.is_awaited = True, False  # Its end is no news.
        return result if result.failed else Result(f"Opened {self.address} for the user.", job=result.job)
