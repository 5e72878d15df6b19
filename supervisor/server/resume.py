"""Resuming: which saved session is to be opened, and in which folder."""

import os
from pathlib import Path

from msgspec.structs import replace

from ...protocol.requests import Open
from ...protocol.text import one_line, valid_text
from ..agent.state import Agent
from ..errors import UsageError
from ..frontend import Ask
from ..journal.picker import pick_session
from ..journal.store import ListedSession, SessionStore
from ..worktrees.location import opening_in, workspace_for

_MAX_SUGGESTED = 3


async def resolve_resume(store: SessionStore, request: Open, ask: Ask | None) -> tuple[Open, str]:
    """The request with the session's whole id and its own folder, and a notice if that is another folder."""
    if not (request.resume_id or request.picks_session):
        return request, ""
    here = workspace_for(request)
    saved = store.find(request.resume_id) if request.resume_id else await pick_session(store, here, ask)
    request = replace(request, resume_id=saved.name if saved else None, picks_session=False)
    if (own := saved and store.workspace_of(saved)) is None or own == here:
        return request, ""
    added = (os.fsencode(here / os.path.expanduser(os.fsdecode(name))) for name in request.added_folders)
    notice = valid_text(f"This session belongs to {own}, so it works there and not in {here}.")
    return replace(opening_in(own, request), added_folders=tuple(added)), notice


def next_opening(opening: Open, agent: Agent, session_id: str | None) -> Open:
    """It keeps the model, which may no longer be the one that the command line named."""
    kept = ("provider", "model", "base_url", "reasoning_effort")
    in_use = {name: getattr(agent.settings, name) for name in kept}
    return replace(
        opening,
        overrides=opening.overrides | in_use,
        resume_latest=False,
        resume_id=session_id,
        budget_from=None,
        mode=None,
        agent=None if session_id else agent.permissions.role.name,
        approves_plans=False,
        is_on_screen=False,
    )


def saved_folder(store: SessionStore, root: Path, request: Open) -> Path | None:
    """None for a new session."""
    if request.resume_id:
        return store.find(request.resume_id)
    if not request.resume_latest:
        return None
    if folder := store.latest_in(root):
        return folder
    advice = f'No session was started in {root}. Start one with `bosun run "<task>"`.'
    raise UsageError(valid_text("\n".join([advice, *_suggestions(store, root)])))


def _suggestions(store: SessionStore, root: Path) -> list[str]:
    def is_unlike(one: ListedSession) -> bool:
        """A renamed folder keeps its parent, and a moved one its name."""
        old = Path(one.summary.cwd)
        return old.parent != root.parent and old.name != root.name

    lines = [
        one_line(f"  bosun resume {one.id}  # {one.summary.cwd}: {one.summary.title}")
        for one in sorted(store.orphans(), key=is_unlike)[:_MAX_SUGGESTED]
    ]
    return lines and ["If this folder was renamed or moved, resume its session by id:", *lines]
