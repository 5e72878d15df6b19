"""The commands that switch the mode: /mode, /plan, /build and /brainstorm."""

from typing import get_args

from ...protocol.events import Error, Option
from ...protocol.interaction import Info, Mode
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..errors import UsageError, UserError
from ..journal.entries import ModeChosen
from ..permissions.modes import MODE_SPECS
from .base import one_of

MODES: tuple[Mode, ...] = get_args(Mode)


async def mode(agent: Agent, name: str) -> None:
    """Show or change the mode (also: Shift+Tab)."""
    options = (Option(one, one, MODE_SPECS[one].meaning) for one in MODES)
    current = agent.journal.history.mode
    chosen = one_of(name.lower() or await agent.frontend.pick("Mode", options, current) or current, MODES)
    await _enter(agent, chosen, "")


async def plan(agent: Agent, task: str) -> TurnRequest | None:
    """Plan first, and build once you approve."""
    return await _enter(agent, "plan", task)


async def build(agent: Agent, task: str) -> TurnRequest | None:
    """Edit files and run commands."""
    return await _enter(agent, "build", task)


async def brainstorm(agent: Agent, task: str) -> TurnRequest | None:
    """Read and talk, and change nothing."""
    return await _enter(agent, "brainstorm", task)


async def next_mode(agent: Agent, to: Mode | None) -> None:
    try:
        _switch(agent, to or MODES[(MODES.index(agent.journal.history.mode) + 1) % len(MODES)])
    except UserError as error:
        await agent.frontend.emit(Error(str(error)))
    await agent.frontend.publish_status()


async def _enter(agent: Agent, chosen: Mode, task: str) -> TurnRequest | None:
    _switch(agent, chosen)
    await agent.frontend.emit(Info(f"The mode is {chosen}: {MODE_SPECS[chosen].meaning}."))
    return TurnRequest(task) if task else None


def _switch(agent: Agent, chosen: Mode) -> None:
    if agent.permissions.turn_mode:
        raise UsageError(f"The mode can change once /{agent.permissions.turn_mode} has ended. Esc stops it.")
    if chosen != agent.journal.history.mode:
        agent.journal.append(ModeChosen(chosen))
