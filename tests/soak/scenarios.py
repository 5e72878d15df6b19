"""The table of scenarios, and what each needs in its project."""

import contextlib
import os
import socket
import sys
from collections.abc import Callable
from dataclasses import dataclass

from support import mcp_server
from support.site import Site

from . import landing, steps, tasks
from .drivers import Conversation, Detached, Driver, Headless


@dataclass(frozen=True)
class Scenario:
    name: str
    driver: type[Driver]
    prepare: Callable | None  # Furnishes the round's project, and gives the steps.
    faults: int = 8  # In a round.
    requests: int = 1  # That a step takes. Its fault comes after any of them, or before the first.
    program: tuple[str, int] | None = None  # Many faults come during one of its first so many runs.
    sandboxes: tuple[str, ...] = ("bubblewrap", "bubblewrap", "landlock", "off")
    has_own_git: bool = False  # Its commands run git, and not only bosun does.
    worktree: str | None = None
    play: Callable = tasks.play

    @property
    def flags(self):
        return ["--worktree", self.worktree] if self.worktree else []


def _files(round_):
    chosen = round_.chance.sample(steps.FILES, len(steps.FILES))
    if round_.chance.random() < 0.1:  # It takes longer to start than all the rest.
        round_.project.configure(mcp_servers={"own": mcp_server.definition()})
        chosen.insert(round_.chance.randrange(len(chosen)), steps.MCP)
    return chosen


def _git(round_):
    """The hook takes a while, during which git holds the index's lock."""
    hook = "#!/bin/sh\ngit diff --cached --stat && sleep 0.2\n"
    round_.project.write(".git/hooks/pre-commit", hook).chmod(0o755)
    return steps.GIT


def _network(round_):
    site, forbidden = (round_.enter_context(contextlib.closing(Site())) for _ in range(2))
    round_.forbidden_sites.append(forbidden)
    site.serve("/big", steps.VERSIONS[0])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    project = round_.project
    project.env |= {"SITE": site.host, "PORT": str(port), "PYTHON": os.path.realpath(sys.executable)}
    project.write("forbidden.sh", f"curl -s http://{forbidden.host}/; true\n")
    project.configure(permission="sandboxed", network={"allow": [site.host], "deny": [forbidden.host]})
    return steps.NETWORK


def _overlays(round_):
    for name in ("index.js", "version"):
        round_.project.write(f"node_modules/pad/{name}", "1\n")
    return steps.OVERLAYS


_CONFINED = ("bubblewrap", "bubblewrap", "landlock")
SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("files", Conversation, _files),
        Scenario("git", Headless, _git, program=("git", 3), has_own_git=True),
        Scenario("network", Conversation, _network, program=("curl", 1), sandboxes=_CONFINED),
        Scenario("landing", Headless, None, faults=6, requests=0, program=("git", 30), play=landing.play),
        Scenario("detached", Detached, _files),
        Scenario("overlays", Conversation, _overlays, worktree="side", has_own_git=True),
        Scenario("helpers", Headless, lambda _: steps.HELPERS, faults=4, requests=4),
        Scenario("headless", Headless, _files),
        Scenario("git-in-a-conversation", Conversation, _git, program=("git", 3), has_own_git=True),
        Scenario("detached-helpers", Detached, lambda _: steps.HELPERS, faults=4, requests=4),
    )
}
