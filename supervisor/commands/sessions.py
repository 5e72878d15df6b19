"""The commands on saved sessions: /resume, /fork, /rename, /export and /detach."""

import os

from ...protocol.events import Option
from ...protocol.interaction import Cleared, Info
from ...protocol.system.atomic import replace_file
from ...protocol.text import headline, valid_text
from ..agent.state import Agent
from ..errors import UsageError, UserError
from ..journal.entries import AgentChosen, ModeChosen, Named
from ..journal.journal import lock_session
from ..journal.picker import pick_session
from ..journal.reader import require_known_format
from ..journal.store import SessionStore
from ..journal.summary import summarise
from ..journal.team_entries import TeamEntry
from .base import Reopen


async def resume(agent: Agent, name: str) -> Reopen | None:
    """Go to a saved session."""
    frontend = agent.frontend
    store, current = SessionStore(agent.config.home), agent.journal.header.id
    if frontend.attendance != "present":
        raise UsageError("/resume needs a conversation. From a script, use `bosun resume <id> <task>`.")
    root = agent.workspace.root
    folder = store.find(name) if name else await pick_session(store, root, frontend.ask, but=current)
    if folder is None or folder.name == current:
        await frontend.emit(Info("This session goes on."))
        return None
    # While this one is still open, and can go on if that one cannot be.
    require_known_format(folder)
    with lock_session(folder):
        await frontend.emit(Cleared())
    return Reopen(folder.name)


async def fork(agent: Agent, name: str) -> Reopen:
    """Continue in a copy of this session, and leave this one as it is."""
    journal = agent.journal
    if not journal.history.messages:
        raise UsageError("There is nothing to fork yet.")
    name = headline(name) or f"{summarise(journal.saved).title} (fork)"
    history = journal.history
    state = [
        *filter(None, [history.model]),
        ModeChosen(history.mode),
        AgentChosen(history.agent),
        Named(name),
    ]
    line = [
        entry for entry in journal.branch if not isinstance(entry, TeamEntry)
    ]  # A team stays where it is.
    folder = SessionStore(agent.config.home).fork(journal, agent.workspace.root, [*line, *state])
    await agent.frontend.emit(Cleared())
    remark = f"This is {folder.name}, a fork of {journal.header.id}. The two share the files."
    return Reopen(folder.name, keeps_status=True, remark=remark)


async def rename(agent: Agent, name: str) -> None:
    """Name this session."""
    if not name:
        raise UsageError("Give the name, as in: /rename login bug")
    agent.journal.append(Named(headline(name)))
    await agent.frontend.emit(Info(f"This session is now called {headline(name)}."))


async def detach(agent: Agent, _: str) -> None:
    """Leave, and keep the session running in the background."""
    # A front end that can leave it running is answered by `server/control.py`, and never gets here.
    raise UsageError('/detach needs a terminal. From a script, use `bosun run --background "<task>"`.')


async def export(agent: Agent, name: str) -> None:
    """Save the conversation as Markdown."""
    from ..journal.export import as_markdown

    file_name = f"{agent.journal.header.id}.md"
    if name:
        path = agent.workspace.root / os.path.expanduser(name := name.strip("\"'"))
        path = path / file_name if path.is_dir() or name.endswith("/") else path
        if not path.parent.is_dir():
            raise UsageError(
                valid_text(f"There is no folder {path.parent}. Create it, or name another file.")
            )
        options = Option("y", "overwrite it"), Option("n", "no")
        if (
            os.path.lexists(path)
            and await agent.frontend.choose(f"{name} exists.", *options, default="n") != "y"
        ):
            raise UsageError(f"{name} exists, and is left as it is. Name another file.")
    else:
        (path := agent.config.home / "exports" / file_name).parent.mkdir(mode=0o700, exist_ok=True)
    try:
        replace_file(path, as_markdown(agent.journal.saved).encode())
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
    await agent.frontend.emit(Info(valid_text(f"Saved the conversation in {path}")))
