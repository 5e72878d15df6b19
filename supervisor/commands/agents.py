"""The commands that switch the main agent: /agent, /code, /chat and the like."""

import functools

from ...protocol.interaction import Info, Table
from ...protocol.text import headline
from ..agent.state import Agent
from ..agent.switch import available_agents, find_agent, switch_agent
from ..permissions.roles import AGENT_ALIASES, AGENTS
from .base import SlashCommand
from .team import end_team


async def agent_(agent: Agent, name: str) -> None:
    """List the agents, or switch to another one."""
    if not name:
        roles = available_agents(agent.permissions.known_roles).values()
        rows = (
            (
                f"{'*' if one.name == agent.permissions.role.name else ' '} {one.name}",
                headline(one.description, 100),
            )
            for one in roles
        )
        await agent.frontend.emit(Table("Agents", tuple(rows)))
        return
    if (role := find_agent(name, agent.permissions.known_roles)).name != agent.permissions.role.name:
        await end_team(agent, "the agent was switched")
    switch_agent(role, agent.journal)
    caveat = f" Its model, {role.model}, is for subagents; /model changes yours." if role.model else ""
    await agent.frontend.emit(
        Info(f"The agent is {role.name}: {headline(role.description, 100).removesuffix('.')}.{caveat}")
    )


async def _switch_to(name: str, agent: Agent, _: str) -> None:
    await agent_(agent, name)


def _summary(name: str) -> str:
    if name in AGENT_ALIASES:
        return f"The same as /{AGENT_ALIASES[name]}"
    description = AGENTS[name].description
    return f"Switch to the agent that {description[0].lower()}{description[1:]}"


SHORTCUTS = [
    SlashCommand(
        name,
        functools.partial(_switch_to, name),
        needs_rest=True,
        summary=_summary(name),
    )
    for name in (*AGENTS, *AGENT_ALIASES)
]
