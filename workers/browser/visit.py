"""A browser visit: opens a URL, performs actions, and returns text or screenshots.

Each has a new context, so that no cookie or connection outlasts what was approved for it.
"""

import base64
import contextlib
import time
from collections.abc import Iterator

from ...protocol.images import MAX_BYTES, MAX_SIDE, EncodedImage
from ...protocol.jobs import Content
from ...protocol.web import Visit
from ..runtime import JobError, Pipe
from .actions import perform
from .chromium import Chromium
from .devtools import BrowserLostError, CommandError, DevTools
from .page import Page, PageError
from .proxy import Proxy

_OWN_WORK_S = 30
_MAX_TILES = 4
_MAX_TEXT_CHARS = 1_000_000


class Visitor:
    def __init__(self) -> None:
        self._browser: Chromium | None = None

    def visit(self, job: Visit, pipe: Pipe) -> Content:
        browser = self._browser = self._running() or Chromium(job)
        proxy, page = Proxy(pipe), None
        try:
            with proxy.serving(), _new_page(browser.devtools, proxy, job) as page:
                return _look_at(page, job)
        except (PageError, CommandError) as error:
            message = str(error)
        except TimeoutError:
            message = (
                f"{job.url} did not answer in {job.seconds:g} s. Its server may hang, or a script may loop."
            )
        except BrowserLostError:
            message = "The browser has died. The next call starts another."
        raise JobError("\n".join([message, *(_problems(page) if page else ())]))

    def _running(self) -> Chromium | None:
        if self._browser:
            try:
                self._browser.devtools.call("Browser.getVersion", None, time.monotonic() + 5)
            except (BrowserLostError, TimeoutError):
                self._browser.end()
                self._browser = None
        return self._browser


@contextlib.contextmanager
def _new_page(devtools: DevTools, proxy: Proxy, job: Visit) -> Iterator[Page]:
    limit = time.monotonic() + _OWN_WORK_S
    context = devtools.call(
        "Target.createBrowserContext", None, limit, proxyServer=proxy.address, proxyBypassList="<-loopback>"
    )
    try:
        devtools.send("Browser.setDownloadBehavior", behavior="deny", **context)
        target = devtools.call("Target.createTarget", None, limit, url="about:blank", **context)
        session = devtools.call("Target.attachToTarget", None, limit, flatten=True, **target)["sessionId"]
        size = {"width": job.width, "height": job.height}
        devtools.send(
            "Emulation.setDeviceMetricsOverride", session, **size, deviceScaleFactor=1, mobile=False
        )
        (page := Page(devtools, session, target["targetId"], proxy, limit)).watch()
        page.deadline = time.monotonic() + job.seconds
        yield page
    finally:
        devtools.on_event = lambda *_: None
        devtools.send("Target.disposeBrowserContext", **context)


def _look_at(page: Page, job: Visit) -> Content:
    page.open(job.url)
    remarks: list[str] = []
    for number, action in enumerate(job.actions, 1):
        try:
            perform(action, page)
        except PageError as error:
            remarks.append(
                f"Action {number} ({action.action}) failed, and later ones were not tried: {error}."
            )
            break
    url, title, height, scrolls_inside = page.ask("facts")
    heading = f"{str(url)[:500]}{f' · {str(title)[:200]}' * bool(title)}"
    if job.wants == "text":
        text = str(page.ask("text", _MAX_TEXT_CHARS)).strip() or "(no text)"
        return Content("\n".join([heading, *remarks, *_problems(page), "", text]))
    if job.wants == "view":
        images = [_capture(page, job.width, job.height, None)]
    else:
        tops = range(0, min(height := max(int(height), job.height), MAX_SIDE * _MAX_TILES), MAX_SIDE)
        images = [_capture(page, job.width, min(height - top, MAX_SIDE), top) for top in tops]
        if height > MAX_SIDE * _MAX_TILES:
            remarks.append(f"Only the top of {height} pixels is shown.")
        if scrolls_inside:
            remarks.append("More is in an element that scrolls: use the scroll action.")
    sizes = ", then ".join(f"{one.width}x{one.height}" for one in images)
    problems = _problems(page) or ["No console errors or failed requests."]
    return Content(
        "\n".join([f"screenshot of {heading} ({sizes})", *remarks, *problems]), pictures=tuple(images)
    )


def _capture(page: Page, width: int, height: int, top: int | None) -> EncodedImage:
    """A long page comes in tiles, since shrunk to one image it could not be read."""
    clip = {"x": 0, "y": top, "width": width, "height": height, "scale": 1}
    area = {} if top is None else {"clip": clip, "captureBeyondViewport": True}
    data = base64.b64decode(page.call("Page.captureScreenshot", optimizeForSpeed=True, **area)["data"])
    if len(data) <= MAX_BYTES // 3:
        return EncodedImage(data, "image/png", width, height)
    data = base64.b64decode(page.call("Page.captureScreenshot", format="jpeg", quality=70, **area)["data"])
    return EncodedImage(data, "image/jpeg", width, height)


def _problems(page: Page) -> list[str]:
    return [text + (f" ({count} times)" if count > 1 else "") for text, count in page.problems.items()]
