"""The system prompt. It is written once, for the cache's sake; what changes later travels in notes."""

import datetime
import functools
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...protocol.conversation import Note
from ...protocol.system.keys import is_key_variable
from ...protocol.text import valid_text
from ..journal.entries import Prefix
from ..permissions.modes import MODE_SPECS
from ..processes.environment import withheld_variables
from ..providers.keys import CUSTOM_VARIABLE
from ..settings.schema import Permission, Settings
from ..skills.memory import Memory
from ..skills.prompt import active_sections, skill_listing, withdrawals
from ..tools.offer import first_offer, offer_after, with_tools
from ..tools.registry import may_call
from .project_overview import joined_within, project_overview
from .state import Agent

_UNATTENDED = (
    "Nobody can answer you in this run. Do not ask: make a reasonable choice, go on, and mention it."
)
_ATTENDED = "The user is here. Ask only when a wrong guess would waste real work."
_MAX_NAMED_SECRETS = 30
_WITHHELD_BYTES = 400
_PERMISSIONS: dict[Permission, str] = {
    "ask": "Edits, and commands that change something, need approval.",
    "accept-edits": "Edits run without approval. Deletions, and commands that change something, need it.",
    "sandboxed": "Edits and commands run without approval. New hosts and leaving the sandbox need it.",
    "auto": "Edits and commands run without approval.",
    "readonly": "This session is read-only: changes are refused.",
}


async def current_prefix(agent: Agent) -> Prefix:
    """The stored prefix, after recording a new one if there is none yet or the model has changed."""
    journal, origin = agent.journal, agent.conversation.model.endpoint.origin
    stored = journal.history.prefix
    agent.conversation.record_model()
    if stored is None:
        journal.append(await prefix_to_be(agent))
    elif not agent.parent and stored.agent != agent.permissions.role.name:
        journal.append(msgspec.structs.replace(await prefix_to_be(agent), reason="agent"))
    elif (tools := offer_after(stored.tools, agent.tool_context())) != stored.tools:
        journal.append(with_tools(stored, tools, agent.conversation))
    elif stored.origin != origin:
        journal.append(msgspec.structs.replace(stored, reason="model", origin=origin, added={}))
    assert journal.history.prefix
    return journal.history.prefix


async def prefix_to_be(agent: Agent) -> Prefix:
    now = _sections(agent)
    system = await _system_prompt(agent, now.values())
    return Prefix(
        "start",
        agent.conversation.model.endpoint.origin,
        system,
        first_offer(agent.tool_context()),
        now,
        agent.permissions.role.name,
    )


def pending_notes(agent: Agent) -> list[Note]:
    untold = map(agent.conversation.redactor.text, agent.journal.history.untold)
    return [*_changed_sections(agent), *map(Note, untold)]


def _changed_sections(agent: Agent) -> list[Note]:
    history = agent.journal.history
    now = _sections(agent) if history.prefix else {}  # Or the system prompt is about to give them.
    if agent.permissions.mode != "build" or "mode" in history.told:
        now["mode"] = MODE_SPECS[agent.permissions.mode].note
    if history.prefix and "memory" in history.told:
        now.setdefault("memory", "Your saved notes have been deleted.")
    if history.prefix:
        now = withdrawals(history) | now
    return [Note(text, topic) for topic, text in now.items() if history.told.get(topic) != text]


def _sections(agent: Agent) -> dict[str, str]:
    secrets = agent.session.secrets.names()[:_MAX_NAMED_SECRETS]
    notes = "".join(f"\n- {note}" for note in Memory(agent.config.home, agent.config.files.folder).notes())
    sections = {
        "workspace": valid_text(f"Workspace: {', and also '.join(map(str, agent.workspace.folders))}"),
        "date": f"Date: {datetime.date.today()}",
        "permission": _PERMISSIONS[agent.permissions.permission],
        "sandbox": _sandbox(agent.settings),
        "attendance": _ATTENDED if agent.frontend.can_ask else _UNATTENDED,
        **_from_plugins(agent, come_last=False),
        **({"secrets": f"Secrets for run_with_secrets: {', '.join(secrets)}"} if secrets else {}),
        **({"variables": withheld} if (withheld := _withheld(agent)) else {}),
        **({"memory": f"Notes saved for this project:{notes}"} if notes else {}),
        **_from_extensions(agent),
        **_from_plugins(agent, come_last=True),
    }
    # As the journal will have them, or each would seem to have changed before every request.
    return {topic: agent.conversation.redactor.text(text) for topic, text in sections.items()}


def _withheld(agent: Agent) -> str:
    """API keys come last, since a task seldom needs one. That of bosun's own server is left out."""
    names = withheld_variables(agent.config.inherited, agent.executor.command_env)
    names = sorted((name for name in names if name != CUSTOM_VARIABLE), key=is_key_variable)
    shown = valid_text(joined_within(names, _WITHHELD_BYTES))
    return shown and f"Variables withheld from commands (see shell_env_passthrough): {shown}"


def _from_extensions(agent: Agent) -> dict[str, str]:
    instructions, servers = agent.session.instructions, agent.session.mcp.loaded
    has_tool = functools.partial(may_call, agent.tool_context())
    sections = {
        "instructions": instructions.text,
        **{
            valid_text(f"folder {one}"): instructions.of_folders.get(one, "") for one in agent.workspace.added
        },
        "hooks": agent.session.hooks.opening.context,
        "skills": skill_listing(agent.skills.loadable) if has_tool("load_skill") else "",
        "mcp": servers.summary(has_tool) if servers else "",
        **active_sections(agent.skills),
    }
    return {topic: text for topic, text in sections.items() if text}


def _from_plugins(agent: Agent, *, come_last: bool) -> dict[str, str]:
    plugins = (one for one in agent.session.plugins if one.notes_come_last == come_last)
    return {topic: text for plugin in plugins for topic, text in plugin.prompt_notes(agent).items() if text}


def _sandbox(settings: Settings) -> str:
    if settings.sandbox == "off":
        return "Commands are not sandboxed."
    return (
        f"Commands run in a sandbox{' with no network' * (not settings.sandbox_network)}: only the workspace "
        "and a private /tmp are writable. Give git commands that change the repository a call of their own."
    )


async def _system_prompt(agent: Agent, sections: Iterable[str]) -> str:
    system = os.uname()
    lines = [
        Path(__file__).with_name("system.md").read_text(encoding="utf-8"),
        *filter(
            None, [agent.delegation.briefing if agent.delegation else agent.permissions.role.instructions]
        ),
        f"Platform: {system.sysname} {system.machine}",
        *sections,
        await project_overview(agent.workspace.root, agent.executor.processes, agent.executor.env),
    ]
    return agent.conversation.redactor.text(valid_text("\n".join(lines)))
