"""Leaving a worktree for good: it is removed once the session's processes have ended."""

import functools

from msgspec.structs import replace

from ....protocol.events import Option
from ...agent.state import Agent
from ...worktrees.cleanup import discard, retire
from ...worktrees.listing import entry_of
from ...worktrees.records import Records
from .plugin import Departure, Removal
from .steps import session_git

_CHOICES = (
    Option("l", "land", "merge, check, and move its base forward"),
    Option("k", "keep", "to go on later"),
    Option("d", "discard"),
)


async def ask_what_becomes_of_it(agent: Agent, name: str) -> str:
    """The key of a choice. Nobody is asked about a worktree with nothing new."""
    entry = await entry_of(name, await session_git(agent), agent.config.home)
    if not entry.has_work:
        return "k"
    title = f"What becomes of the worktree {name}?"
    return await agent.frontend.choose(title, *_CHOICES, default="k", body=entry.summary) or "k"


async def remove_on_closing(agent: Agent, words: str, *, discards: bool, quits: bool) -> None:
    git = replace(await session_git(agent), scratch=None)  # The session's folder may be gone by then.
    records = Records(agent.config.home, git.repository)
    if discards:
        remove = functools.partial(discard, git, records, agent.permissions.gate.credentials)
    else:
        remove = functools.partial(retire, git, records)
    agent.session.state_of(Departure).removal = Removal(git.repository.top, remove, words, quits)
