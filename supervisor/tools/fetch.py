"""Fetching a URL through the web worker. Each redirect passes the gate as if it had been asked for."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlsplit

import trio
from msgspec.structs import replace

from ...protocol.jobs import Content
from ...protocol.web import AwaitUrl, Fetch, Redirected
from ..errors import RefusedError, ToolError, UserError, plain_nursery, reworded
from ..execution.background import BackgroundJob
from ..execution.executor import Executor
from ..permissions.types import Effects
from ..processes.profile import Access, Profile
from ..processes.worker import WorkerError
from ..settings.hosts import host_of, is_this_machine, plain_url
from ..settings.mcp import likely_secrets
from ..settings.variables import with_variables
from .approval_prompt import request_approval
from .authorize import authorize
from .base import Result, ToolContext

SPARE_S = 45  # Beyond a job's own limit, for starting its worker and its browser.


async def profile_for(url: str, executor: Executor, store: Path | None = None) -> Profile | None:
    """Where commands have no network, this machine means the private loopback that their servers are on."""
    access = Access(store=store, needs_network=not is_this_machine(host_of(url) or ""))
    profile = await executor.profile(access)
    if profile is None and executor.settings.sandbox == "require":
        raise ToolError("The setting sandbox is require, and no sandbox works on this machine.")
    return profile


_MAX_REDIRECTS = 10
_LAST_CHANCE_S = 3  # A server that has exited may have started a container.
_STARTING_S, _POLL_S = 15, 0.2


async def with_patience(call: ToolContext, url: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
    """Tries again if the server is a job that had only just been started, and was not yet listening."""

    def is_served() -> bool:
        return any(_port_of(url) in job.listens_on() for job in background.running)

    def is_starting() -> bool:
        return any(trio.current_time() < job.began_at + _STARTING_S for job in background.running)

    background = call.executor.background
    if not (is_this_machine(host_of(url) or "") and is_starting()) or is_served():
        return await attempt()
    try:
        return await attempt()
    except ToolError:
        while not is_served():
            if not is_starting():
                raise
            await trio.sleep(_POLL_S)
    return await attempt()


async def fetch(call: ToolContext, tool: str, url: str, seconds: float, *, is_search: bool = False) -> Result:
    passed, first = {host_of(url)}, url
    for _ in range(_MAX_REDIRECTS + 1):
        began = trio.current_time()
        headers = _search_headers(call) if is_search and urlsplit(url)[:2] == urlsplit(first)[:2] else {}
        answer = await _ask(call, Fetch(url, max(seconds, 0.1), is_search, headers=headers))
        seconds -= trio.current_time() - began  # Not the time that a user takes to answer.
        if isinstance(answer, Content):
            remark = f"[Redirected to {url}]\n" if url != first else ""
            return Result(remark + answer.text, images=answer.pictures)
        if not (following := plain_url(answer.url) if "://" in answer.url else None):
            raise ToolError(f"{url} redirects to {answer.url[:200]}, which is no web address.")
        if (host := host_of(url := following)) not in passed:
            await _pass_the_gate(call, "fetch_url" if is_search else tool, url)
            passed.add(host)
    raise ToolError(f"{first} redirects more than {_MAX_REDIRECTS} times.")


def _search_headers(call: ToolContext) -> dict[str, str]:
    """The user's key goes only to an address that the user has named, never to a project's or the default."""
    named_by = [layer for layer in call.config.files.layers if "search_url" in layer.values]
    if not call.settings.search_headers or (named_by and named_by[-1].project):
        return {}
    if not named_by:
        raise ToolError("The setting search_headers needs a search_url to go with it. Tell the user.")
    headers: dict[str, str] = {}
    for name, written in call.settings.search_headers.items():
        try:
            headers[name] = value = with_variables(written, call.config.inherited).strip()
        except UserError as error:
            raise ToolError(f"The setting search_headers cannot be used: {error}. Tell the user.") from None
        if not ((name + value).isascii() and (name + value).isprintable()):
            raise ToolError(f"{name} in the setting search_headers is not plain ASCII. Tell the user.")
        for secret in likely_secrets(f"{name}={value}"):
            call.conversation.redactor.add(secret)
    return headers


async def await_url(call: ToolContext, url: str, seconds: float) -> str:
    """There is no point in waiting on for a server that has exited."""

    async def watch(job: BackgroundJob) -> None:
        await job.ended.wait()
        if not any(one.has_terminal for one in background.running):
            ended.append(job)
            nursery.cancel_scope.cancel()

    background, ended, outcome = call.executor.background, list[BackgroundJob](), None
    if background.ended_servers and not background.running and is_this_machine(host_of(url) or ""):
        seconds = min(seconds, _LAST_CHANCE_S)
    async with plain_nursery() as nursery:
        for job in (job for job in background.running if job.has_terminal):
            nursery.start_soon(watch, job)
        try:
            outcome = await _ask(call, AwaitUrl(url, seconds))
        except ToolError as error:
            outcome = error
        nursery.cancel_scope.cancel()
    if isinstance(outcome, Content):
        return outcome.text
    if isinstance(outcome, ToolError):
        gone = [f"{job.name} {job.ending}:\n{job.last_output}" for job in background.ended_servers]
        raise reworded(outcome, "\n".join([str(outcome), *gone[-3:]]))
    raise ToolError(
        "\n".join(f"{job.name} {job.ending} before {url} answered.\n{job.last_output}" for job in ended)
    )


def _port_of(url: str) -> int:
    parts = urlsplit(url)
    return parts.port or (443 if parts.scheme == "https" else 80)


async def _ask(call: ToolContext, job: Fetch | AwaitUrl) -> Content | Redirected:
    if is_this_machine(host_of(job.url) or ""):
        job = replace(job, port=await call.executor.ports.on_the_machine(_port_of(job.url)))
    async with call.executor.workers.lease("web", await profile_for(job.url, call.executor)) as worker:
        with trio.move_on_after(job.seconds + SPARE_S):
            await worker.send(job)
            return await worker.receive(Content, Redirected)
        raise WorkerError("web", "gave no answer")


async def _pass_the_gate(call: ToolContext, tool: str, url: str) -> None:
    authorization = await authorize(tool, Effects(host=host_of(url)), call)
    if reason := await request_approval(authorization, call, f"a redirect to {url}"):
        raise RefusedError(f"It redirects to {url}. {reason}")
