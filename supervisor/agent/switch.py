"""Which agent the conversation wears."""

from collections.abc import Sequence

from ..errors import UsageError, did_you_mean
from ..journal.entries import AgentChosen, Noted
from ..permissions.roles import AGENT_ALIASES, AGENTS, CHAT, Role, role_name
from .state import Session


def available_agents(session: Session) -> dict[str, Role]:
    return AGENTS | {name: role for name, role in session.crew.roles.items() if role.path}


def agent_called(written: str, session: Session, skipped: Sequence[str] = ()) -> Role:
    known, name = available_agents(session), role_name(written)
    if not (role := known.get(AGENT_ALIASES.get(name, name))):
        words = f"No agent is called {written!r}.{did_you_mean(name, known)} Agents: {', '.join(known)}."
        raise UsageError("\n".join([words, *skipped]))
    return role


def switch_agent(role: Role, session: Session) -> None:
    """The next request begins a new prefix."""
    journal = session.journal
    if role.name != journal.history.agent:
        journal.append(AgentChosen(role.name))
        session.workers.is_short = True
        if journal.history.messages:
            journal.append(
                Noted(f"The user has made you the agent {role.name}. Use only the tools now in your list.")
            )


def wear_at_start(session: Session, wanted: str | None, warnings: list[str]) -> None:
    if wanted is not None:
        switch_agent(agent_called(wanted, session), session)
    elif (name := session.journal.history.agent) != session.role.name:
        warnings.append(
            f"The agent {name} is gone, so this is {CHAT.name}, which changes nothing. /agent switches."
        )
