"""Switching the main agent to another role."""

from collections.abc import Sequence

from ..errors import UsageError, did_you_mean
from ..journal.entries import AgentChosen, Noted
from ..journal.journal import Journal
from ..permissions.roles import AGENT_ALIASES, AGENTS, CHAT, Role, RoleRegistry, role_name
from ..remedies import CHOOSE_AGENT
from .state import Agent


def available_agents(roles: RoleRegistry) -> dict[str, Role]:
    return AGENTS | {name: role for name, role in roles.by_name.items() if role.path}


def find_agent(written: str, roles: RoleRegistry, skipped: Sequence[str] = ()) -> Role:
    known, name = available_agents(roles), role_name(written)
    if not (role := known.get(AGENT_ALIASES.get(name, name))):
        words = f"No agent is called {written!r}.{did_you_mean(name, known)} Agents: {', '.join(known)}."
        raise UsageError("\n".join([words, *skipped]))
    return role


def switch_agent(role: Role, journal: Journal) -> None:
    """The next request begins a new prefix."""
    if role.name != journal.history.agent:
        journal.append(AgentChosen(role.name))
        if journal.history.messages:
            journal.append(
                Noted(f"The user has made you the agent {role.name}. Use only the tools now in your list.")
            )


def select_at_start(agent: Agent, wanted: str | None, warnings: list[str]) -> None:
    if wanted is not None:
        switch_agent(find_agent(wanted, agent.permissions.known_roles), agent.journal)
    elif (name := agent.journal.history.agent) != agent.permissions.role.name:
        advice = agent.frontend.audience.advise(CHOOSE_AGENT)
        warnings.append(f"The agent {name} is gone, so this is {CHAT.name}, which changes nothing. {advice}")
