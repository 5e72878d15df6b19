"""One browser page: loading it, and collecting its console errors and failed requests."""

import json
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .devtools import CommandError, DevTools, Fields
from .proxy import Proxy

_QUIET_S = 0.05
_STILL_S = 0.06
_SETTLE_S = 2.0  # A page that polls or streams is never quiet.
_MAX_KINDS = 30
_MAX_CHARS = 500
_SCRIPT = Path(__file__).with_name("page.js").read_text()


class PageError(Exception):
    """The message is for the model."""


class Page:
    def __init__(self, devtools: DevTools, session: str, frame: str, proxy: Proxy, deadline: float) -> None:
        self.devtools, self.deadline = devtools, deadline
        self._session, self._frame, self._proxy = session, frame, proxy
        self._requests: dict[str, str] = {}  # Those that are under way, with their addresses.
        self._awaited: set[str] = set()
        self._is_loading = False
        self.problems = Counter[str]()
        devtools.on_event = self._notice

    @property
    def spare_s(self) -> float:
        """How long a wait may be that leaves time to look at the page."""
        return (self.deadline - time.monotonic()) * 0.7

    def watch(self) -> None:
        """The last is waited for, or what happens early in a load would go unreported."""
        for domain in ("Inspector", "Log", "Page", "Runtime"):
            self.devtools.send(f"{domain}.enable", self._session)
        self.devtools.send("Target.setDiscoverTargets", discover=True)
        self.call("Network.enable")

    def call(self, method: str, **params: Any) -> Fields:
        return self.devtools.call(method, self._session, self.deadline, **params)

    def ask(self, function: str, *arguments: object) -> Any:
        expression = f"{_SCRIPT}.{function}(...{json.dumps(arguments)})"
        while True:
            try:
                answer = self.call(
                    "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
                )
            except CommandError:  # The page has just been replaced.
                self.pause(_QUIET_S)
                continue
            if details := answer.get("exceptionDetails"):
                raise PageError(_exception_message(details).partition("\n")[0].removeprefix("Error: "))
            return answer["result"].get("value")

    def open(self, url: str) -> None:
        error = self.call("Page.navigate", url=url).get("errorText")
        if error and error != "net::ERR_HTTP_RESPONSE_CODE_FAILURE":  # That one is among its failed requests.
            download = " It may be a download: use fetch_url." if error == "net::ERR_ABORTED" else ""
            raise PageError(f"{url} did not open ({self._reason(url, error)}).{download}")
        self.settle()

    def settle(self) -> None:
        """Until it has loaded, its requests have ended and it stands still."""
        self.pause(_QUIET_S)
        if not self.devtools.listen(time.monotonic() + self.spare_s, lambda: not self._is_loading):
            self._note("The page had not finished loading.")
            self.devtools.send("Page.stopLoading", self._session)
        limit = time.monotonic() + min(_SETTLE_S, self.spare_s)
        while self.devtools.listen(limit, lambda: not self._awaited):
            self.ask("stillness", _STILL_S * 1000, (limit - time.monotonic()) * 1000)
            if not self._awaited:
                return

    def forget_requests(self) -> None:
        """One that has outlasted a step is a stream or a long poll, and no later step waits for it."""
        self._awaited.clear()

    def pause(self, seconds: float) -> None:
        self.devtools.listen(min(time.monotonic() + seconds, self.deadline))

    def _notice(self, event: str, fields: Fields, session: str | None) -> None:
        if event == "Target.targetCreated" and fields["targetInfo"].get("openerId") == self._frame:
            # A dialog in it would hold up this page too.
            self.devtools.send("Target.closeTarget", targetId=fields["targetInfo"]["targetId"])
        if session != self._session:
            return
        match event:
            case "Page.frameStartedLoading" | "Page.frameStoppedLoading" if fields["frameId"] == self._frame:
                self._is_loading = event == "Page.frameStartedLoading"
            case "Page.javascriptDialogOpening":
                self._note(f"Accepted a dialog ({fields['type']}): {fields['message']}")
                self.devtools.send(
                    "Page.handleJavaScriptDialog",
                    session,
                    accept=True,
                    promptText=fields.get("defaultPrompt", ""),
                )
            case "Page.windowOpen":
                self._note(f"It opens {fields['url']} in a new tab, which is not shown.")
            case "Log.entryAdded" if _is_reportable(entry := fields["entry"]):
                self._note(f"Browser {entry['level']}: {entry['text']}")
            case "Runtime.consoleAPICalled" if fields["type"] in ("error", "warning", "assert"):
                self._note(f"Console {fields['type']}: {_console_message(fields)}")
            case "Runtime.exceptionThrown":
                self._note(f"Uncaught {_exception_message(fields['exceptionDetails'])}")
            case "Inspector.targetCrashed":
                raise PageError("The page has crashed. It may have used up the memory.")
            case _:
                self._follow_request(event, fields)

    def _follow_request(self, event: str, fields: Fields) -> None:
        match event:
            case "Network.requestWillBeSent" if fields["request"]["url"].startswith("http"):
                self._requests[fields["requestId"]] = fields["request"]["url"]
                if fields.get("type") not in ("EventSource", "Media"):
                    self._awaited.add(fields["requestId"])
            case "Network.responseReceived" if (response := fields["response"])["status"] >= 400:
                if not response["url"].endswith("/favicon.ico"):
                    self._note(f"Failed request: {response['url']} ({response['status']})")
            case "Network.loadingFinished" | "Network.loadingFailed":
                self._awaited.discard(fields["requestId"])
                url = self._requests.pop(fields["requestId"], None)
                if url and "errorText" in fields and not fields.get("canceled"):
                    cors = fields.get("corsErrorStatus", {}).get("corsError")
                    reason = f"CORS: {cors}" if cors else fields.get("blockedReason") or fields["errorText"]
                    self._note(f"Failed request: {url} ({self._reason(url, reason)})")

    def _reason(self, url: str, error: str) -> str:
        if "SOCKS" not in error:
            return error
        parts = urlsplit(url)
        place = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
        return self._proxy.faults.get(place) or "its host is not approved, or it leads to one that is not"

    def _note(self, text: str) -> None:
        text = text[:_MAX_CHARS]
        self.problems[
            text if text in self.problems or len(self.problems) < _MAX_KINDS else "And others."
        ] += 1


def _is_reportable(entry: Fields) -> bool:
    """A request that fails is reported by itself."""
    return entry["level"] == "error" and "networkRequestId" not in entry


def _console_message(call: Fields) -> str:
    first, *rest = [_shown(one) for one in call["args"]] or [""]

    def filled(slot: re.Match[str]) -> str:
        value = rest.pop(0) if rest else slot[0]
        return "" if slot[0] == "%c" else value

    return " ".join([re.sub("%[sdifoOc]", filled, first), *rest])


def _exception_message(details: Fields) -> str:
    """A syntax error has no stack to say where it is."""
    words = _shown(details["exception"]) if "exception" in details else details["text"]
    if (url := details.get("url")) and url not in words:
        return f"{words} ({url}:{details['lineNumber'] + 1})"
    return words


def _shown(value: Fields) -> str:
    if "preview" in value and value.get("subtype") in (None, "array"):
        members = (
            f"{one['name']}: {one.get('value', one['type'])}" for one in value["preview"]["properties"]
        )
        return f"{{{', '.join(members)}}}"
    return str(value.get("value", value.get("description", value["type"])))
