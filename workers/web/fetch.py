"""HTTP requests for fetch_url, web_search and wait_for_url, bounded in bytes and in time."""

import contextlib
import io
import re
import time

import httpx

from ...protocol import __version__
from ...protocol.jobs import Content
from ...protocol.system.network import proxy_for, tls_context
from ...protocol.web import AwaitUrl, Fetch, Redirected
from ..media.kinds import kind_of
from ..runtime import JobError, time_limit
from .results import as_results, is_challenge

_MAX_TEXT_BYTES = 2 * 2**20
_MAX_FILE_BYTES = 20 * 2**20  # A PDF or an image is of no use in part.
_MAX_PDF_TEXT_BYTES = 400_000
_RETRY_S = 0.1
_HEADERS = {
    "user-agent": f"Mozilla/5.0 (compatible; bosun/{__version__})",
    "accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "accept-encoding": "gzip",
}
_SEARCH_FAILED = (
    "The search failed. Tell the user, who can name another search engine in the setting search_url, "
    "and its API key in search_headers."
)
_FAULTS = (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError)


def handle(job: Fetch | AwaitUrl) -> Content | Redirected:
    try:
        return _request(job)
    except JobError as error:
        if isinstance(job, Fetch) and job.is_search:
            raise JobError(f"{_SEARCH_FAILED}\n{error}") from None
        raise


def _request(job: Fetch | AwaitUrl) -> Content | Redirected:
    try:
        transport = httpx.HTTPTransport(verify=tls_context(job.url), proxy=proxy_for(job.url))
        with httpx.Client(transport=transport, headers=_HEADERS, timeout=None, trust_env=False) as client:
            return _fetch(job, client) if isinstance(job, Fetch) else _await(job, client)
    except _FAULTS as error:
        raise JobError(
            f"Cannot fetch {job.url}: {_reason(error)}. Check the address, and that its server runs."
        ) from None


def _fetch(job: Fetch, client: httpx.Client) -> Content | Redirected:
    with time_limit(
        job.seconds, f"{job.url} was not read in the time allowed. Raise timeout_secs if needed."
    ):
        with _get(client, job) as response:
            if response.has_redirect_location:
                return Redirected(str(httpx.URL(job.url).join(response.headers["location"])))
            body, is_cut = _body_of(response)
        if not response.is_error:
            return _content_of(body, response, job, is_cut=is_cut)
        words = ""
        with contextlib.suppress(JobError):
            words = _content_of(body, response, job, is_cut=is_cut).text[:2000]
    raise JobError(f"{job.url} answered {response.status_code} {response.reason_phrase}.\n{words}")


def _get(
    client: httpx.Client, job: Fetch | AwaitUrl, seconds: float | None = None
) -> contextlib.AbstractContextManager[httpx.Response]:
    """Browsers take any name below localhost for this machine, and not every resolver does."""
    named = httpx.URL(job.url)
    reached = named.copy_with(host="localhost") if named.host.endswith(".localhost") else named
    reached = reached.copy_with(port=job.port or named.port)
    headers = (job.headers if isinstance(job, Fetch) else {}) | {"host": named.netloc.decode()}
    return client.stream("GET", reached, headers=headers, timeout=seconds)


def _body_of(response: httpx.Response) -> tuple[bytes, bool]:
    # One read of gzip grows a thousandfold at most. These have no such bound.
    if re.search(r",|\bbr\b|zstd", encoding := response.headers.get("content-encoding", "").lower()):
        raise ValueError(f"it is compressed as {encoding[:40]}, which was not asked for")
    body = bytearray()
    for data in response.iter_bytes():
        body += data
        if len(body) > (limit := _MAX_FILE_BYTES if kind_of(bytes(body[:16])) else _MAX_TEXT_BYTES):
            return bytes(body[:limit]), True
    return bytes(body), False


def _content_of(body: bytes, response: httpx.Response, job: Fetch, *, is_cut: bool) -> Content:
    """Each library is slow to import."""
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if (kind := kind_of(body[:16])) and is_cut:
        raise JobError(f"{job.url} is over {_MAX_FILE_BYTES // 2**20} MiB. Download it with a command.")
    if kind == "pdf":
        from ..media.pdfs import pdf_text

        return Content(pdf_text(io.BytesIO(body), job.url, min_bytes=_MAX_PDF_TEXT_BYTES))
    if kind == "image":
        from ..media.images import read_image

        text, image = read_image(io.BytesIO(body), job.url)
        return Content(text, pictures=(image,))
    if "html" in media_type or (not media_type and body.lstrip()[:1] == b"<"):
        from .markdown import as_markdown

        text = as_markdown(body, response.charset_encoding, job.url)
    elif "\0" in (text := body.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")):
        raise JobError(f"{job.url} is not text ({media_type or 'no type'}). Download it with a command.")
    if job.is_search:
        text = as_results(text)
        # DuckDuckGo sends its CAPTCHA as 202 Accepted.
        if response.status_code == httpx.codes.ACCEPTED or is_challenge(body, text, job.url):
            raise JobError(f"{job.url} answered with a CAPTCHA or another check for bots, and no results.")
        if not text.strip():
            raise JobError(f"{job.url} answered with an empty page.")
    return Content(
        (text.strip() or "(no text)") + (f"\n[Cut at {_MAX_TEXT_BYTES // 2**20} MiB.]" if is_cut else "")
    )


def _await(job: AwaitUrl, client: httpx.Client) -> Content:
    """A gateway's error means that what is behind it is still starting. Any other status is an answer."""
    deadline, last = time.monotonic() + job.seconds, "no answer"
    while (left_s := deadline - time.monotonic()) > 0:
        try:
            with _get(client, job, left_s) as response:
                last = f"{response.status_code} {response.reason_phrase}"
            if response.status_code not in (502, 503, 504):
                return Content(f"{job.url} answers: {last}")
        except httpx.TransportError as error:
            last = _reason(error)
        time.sleep(_RETRY_S)
    raise JobError(f"{job.url} was not ready in {job.seconds:g} s ({last}). See read_server_log.")


def _reason(error: Exception) -> str:
    return str(error).removesuffix(".") or type(error).__name__
