"""Rescuing the work of isolated subagents whose bosun has died. Most starts find none, and import no more."""

from pathlib import Path

from ..errors import UserError
from ..git.client import Git, find_repository


async def rescued_work(home: Path, git: Git) -> list[str]:
    """Gives what the user should know."""
    if not (next(home.glob("worktrees/*/*.lock"), None) and (repository := find_repository(git.folder))):
        return []
    from .isolation import rescue

    try:
        return await rescue(home, git, repository)
    except UserError as error:
        return [f"The work of a subagent that was cut off could not be saved. {error}"]
