"""The commands on the conversation and its screen: /btw, /ask, /copy, /clear, /new, /theme and /quit."""

from typing import get_args

from ...protocol.conversation import Assistant
from ...protocol.events import Option
from ...protocol.interaction import Cleared, Copy, Info, Quit, Theme
from ..agent.state import Agent
from ..errors import UsageError
from ..settings.files import save_setting
from ..teams.state import running_team
from .base import Reopen, one_of


async def btw(agent: Agent, note: str) -> None:
    """Add a note to your next message."""
    if not note:
        raise UsageError("Give the note, as in: /btw the tests need a database.")
    agent.conversation.inbox.add_note(f"The user adds: {note}", lasts=True)
    await agent.frontend.emit(Info("Noted for the next request."))


async def ask(agent: Agent, question: str) -> None:
    """Ask a side question, which is not added to the conversation."""
    from ..agent.side_request import answer_side_question

    if not question:
        raise UsageError("Give the question, as in: /ask why did that test fail?")
    await agent.hooks.require_accepted(question)
    await answer_side_question(agent, question)


async def copy(agent: Agent, _: str) -> None:
    """Copy the last answer."""
    replies = (one.text for one in reversed(agent.journal.since_clearing()) if isinstance(one, Assistant))
    if not (answer := next(filter(str.strip, replies), None)):
        raise UsageError("There is no answer to copy yet.")
    await agent.frontend.emit(Copy(answer))


async def clear(agent: Agent, _: str) -> None:
    """Forget the conversation; keep the mode, folders and jobs."""
    if agent.journal.saved.is_used:
        agent.journal.append(Cleared())
    agent.conversation.inbox.take_all()
    agent.executor.background.cancel_wakeups()
    if team := running_team(agent):
        team.asker.deny_all()
    agent.conversation.window.set_used(0)
    agent.conversation.window.forget_overflow()
    await agent.frontend.emit(Cleared())
    if context := await agent.hooks.restart_session("clear"):
        agent.conversation.inbox.add_note(context)


async def new(agent: Agent, _: str) -> Reopen:
    """End this session and start a new one."""
    await agent.frontend.emit(Cleared())
    return Reopen()


_THEMES = (
    Option("auto", "auto", "follows the terminal's background"),
    Option("dark", "dark"),
    Option("light", "light"),
    Option("ansi", "ansi", "the terminal's own sixteen colours"),
)


async def theme(agent: Agent, name: str) -> None:
    """Choose the colours, and save the choice."""
    if chosen := name or await agent.frontend.pick("Theme", _THEMES, agent.settings.theme):
        agent.config.change(theme=one_of(chosen, get_args(Theme)))
        save_setting(agent.config.home, "theme", chosen)
    await agent.frontend.emit(Info(f"The theme is {agent.settings.theme}."))


async def quit_(agent: Agent, _: str) -> None:
    """Leave. The session is saved."""
    await agent.frontend.emit(Quit())
