"""The commands on checkpoints: /undo, /redo, /rewind and /checkpoints."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ..agent.state import Agent
from ..journal.branches import prompts_in
from ..journal.entries import Entry

if TYPE_CHECKING:
    from ..checkpoints.restore import Undoer
    from ..checkpoints.undo import Tell


async def undo(agent: Agent, scope: str) -> None:
    """Restore the files to how they were before the last turn."""
    from ..admin.undo import restore_branches
    from ..checkpoints import undo as history
    from .git.discard import discard_changes

    if scope == "git":
        await discard_changes(agent)
        return
    agent.executor.background.cancel_wakeups()
    try:
        await history.undo(undoer_of(agent), scope, teller_of(agent))
    finally:
        await restore_branches(agent.executor.git, agent.config.home, agent.frontend.emit)


async def redo(agent: Agent, _: str) -> None:
    """Bring back the changes that the last undo removed."""
    from ..checkpoints import undo as history

    await history.redo(undoer_of(agent), teller_of(agent))


async def checkpoints(agent: Agent, _: str) -> None:
    """List the checkpoints that can be undone."""
    from ..checkpoints import undo as history

    await history.list_checkpoints(undoer_of(agent))


async def rewind(agent: Agent, _: str) -> None:
    """Go back to an earlier prompt: code, conversation or both (also: Esc Esc)."""
    from .rewind import rewind_to_prompt

    await rewind_to_prompt(agent, undoer_of(agent))


def undoer_of(agent: Agent) -> "Undoer":
    from ..checkpoints.restore import Undoer

    return Undoer(
        agent.executor.checkpoints,
        agent.settings,
        agent.workspace,
        agent.permissions.gate.credentials,
        agent.frontend.emit,
        None if agent.frontend.attendance == "nobody" else agent.frontend.ask,
        agent.journal.header.id,
        frozenset(prompt.at for prompt in prompts_in(agent.journal.entries)),
    )


def teller_of(agent: Agent) -> "Tell":
    from ..admin.undo import tell_saved_sessions

    def tell(owners: Collection[str], entries: Sequence[Entry]) -> None:
        tell_saved_sessions(agent.config.home, set(owners) - {agent.journal.header.id}, entries)
        if agent.journal.history.messages:  # `bosun continue` must not find a session that only ran an undo.
            for entry in entries:
                agent.journal.append(entry)

    return tell
