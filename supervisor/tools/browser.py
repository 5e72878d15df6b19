"""Visiting a page in the browser. Nobody is asked about other hosts that it tries: there can be dozens."""

import os
from collections.abc import Sequence
from typing import Literal

import trio
from msgspec.structs import replace

from ...protocol.jobs import Content
from ...protocol.text import listed
from ...protocol.web import Action, MayReach, Reach, Visit
from ..errors import RefusedError, ToolError, reworded
from ..permissions.hosts import judge_host
from ..permissions.types import Level, Policy
from ..processes.find_browser import HOW_TO_INSTALL, find_browser
from ..processes.worker import JobFailedError, WorkerError
from ..settings.hosts import host_of, is_this_machine
from .base import Result, ToolContext
from .fetch import SPARE_S, profile_for


def may_reach(host: str, tool: str, policy: Policy, is_own_port: bool = False) -> bool:
    """A page chooses its hosts itself, so any but this machine must have been named."""
    if not is_this_machine(host):
        naming = [rule for rule in policy.rules if rule.pattern or rule.action != "allow"]
        policy = replace(policy, mode="ask", rules=naming)
    return judge_host(host, tool, policy, is_own_port=is_own_port).level == Level.ALLOW


async def visit(
    call: ToolContext,
    tool: str,
    url: str,
    wants: Literal["text", "view", "page"],
    size: tuple[int, int],
    actions: Sequence[Action],
    seconds: float,
) -> Result:
    own_host = host_of(url) or ""
    if not (program := find_browser(call.executor.env)):
        raise ToolError(f"No Chrome, Chromium or Edge was found. {HOW_TO_INSTALL}")
    policy = await call.permissions.policy(call.workspace)
    was_asked_about = judge_host(own_host, tool, policy).level == Level.ASK
    named = was_asked_about or may_reach(own_host, tool, policy)
    if wants != "text" and not is_this_machine(own_host) and not named:
        raise RefusedError(f"Screenshots are of this machine's pages, unless network.allow names {own_host}.")
    profile = await profile_for(url, call.executor, folder := call.executor.sandbox.browser_folder)
    job = Visit(
        url, seconds, os.fsencode(program), os.fsencode(folder), bool(profile), wants, *size, tuple(actions)
    )
    refused: dict[str, None] = {}
    ports = call.executor.ports
    # For a page on another host the browser has the machine's network, and so the machine's ports.
    is_cut_off = policy.confinement.has_only_loopback and is_this_machine(own_host)

    async def verdict_on(question: MayReach) -> Reach:
        name = f"[{question.name}]" if ":" in question.name else question.name
        spellings = {host_of(f"{scheme}://{name}:{question.port}") or "" for scheme in ("http", "https")}
        host = min(spellings, key=len)
        port, is_own_port = question.port, False
        if is_this_machine(host):
            port = await ports.on_the_machine(port)
            is_own_port = policy.mode == "sandboxed" and (is_cut_off or not ports.is_the_machines(port))
        if not (
            is_allowed := own_host in spellings or (bool(host) and may_reach(host, tool, policy, is_own_port))
        ):
            refused[host or name] = None
        return Reach(is_allowed, port)

    try:
        async with call.executor.workers.lease("browser", profile) as worker:
            with trio.move_on_after(seconds + SPARE_S):
                await worker.send(job)
                while isinstance(report := await worker.receive(Content, MayReach), MayReach):
                    await worker.send(await verdict_on(report))
                heading, _, rest = report.text.partition("\n")
                return Result("\n".join([heading, *_about(list(refused)), rest]), images=report.pictures)
            raise WorkerError("browser", "gave no answer")
    except JobFailedError as error:
        raise reworded(error, "\n".join([str(error), *_about(list(refused))])) from None


def _about(refused: list[str]) -> list[str]:
    advice = "The user can add a host to network.allow."
    return [f"Refused, as not approved: {listed(refused, 20)}. {advice}"] if refused else []
