"""What the model is told. The system prompt is written once; what can change travels in notes."""

import datetime
import functools
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ...protocol.conversation import Note
from ...protocol.text import listed, valid_text
from ..journal.entries import ModelChosen, Prefix
from ..permissions.modes import BEARINGS
from ..settings.schema import Permission, Settings
from ..skills.memory import Memory
from ..skills.prompt import prompt_sections, withdrawals
from ..tools import offering, registry
from .project_overview import survey
from .state import Session

_UNATTENDED = (
    "Nobody can answer you in this run. Do not ask: make a reasonable choice, go on, and mention it."
)
_ATTENDED = "The user is here. Ask only when a wrong guess would waste real work."
_MAX_NAMED_SECRETS = 30
_PERMISSIONS: dict[Permission, str] = {
    "ask": "Edits, and commands that change something, need approval.",
    "accept-edits": "Edits run without approval. Deletions, and commands that change something, need it.",
    "auto": "Edits and commands run without approval.",
    "readonly": "This session is read-only: changes are refused.",
}


async def current_prefix(session: Session) -> Prefix:
    """The stored prefix, after recording a new one if there is none yet or the model has changed."""
    journal, origin = session.journal, session.model.endpoint.origin
    stored = journal.history.prefix
    record_model(session)
    if stored is None:
        journal.append(await prefix_to_be(session))
    elif not session.helper and stored.agent != session.role.name:
        journal.append(msgspec.structs.replace(await prefix_to_be(session), reason="agent"))
    elif (tools := offering.offer_after(stored.tools, session)) != stored.tools:
        journal.append(msgspec.structs.replace(stored, reason="tools", origin=origin, tools=tools))
    elif stored.origin != origin:
        journal.append(msgspec.structs.replace(stored, reason="model", origin=origin))
    assert journal.history.prefix
    return journal.history.prefix


def record_model(session: Session) -> ModelChosen:
    """Before a request, so that it is charged to the model in use."""
    if session.journal.history.model != (chosen := ModelChosen.of(session.model.endpoint)):
        session.journal.append(chosen)
    return chosen


async def prefix_to_be(session: Session) -> Prefix:
    now = _circumstances(session)
    system = await _system_prompt(session, now.values())
    return Prefix(
        "start", session.model.endpoint.origin, system, offering.first_offer(session), now, session.role.name
    )


def news_for_the_model(session: Session) -> list[Note]:
    return [*changed_circumstances(session), *map(Note, session.journal.history.untold)]


def changed_circumstances(session: Session) -> list[Note]:
    history = session.journal.history
    now = _circumstances(session) if history.prefix else {}  # Or the system prompt is about to give them.
    if session.mode != "build" or "mode" in history.told:
        now["mode"] = BEARINGS[session.mode].note
    if history.prefix and "memory" in history.told:
        now.setdefault("memory", "Your saved notes have been deleted.")
    if history.prefix:
        now = withdrawals(session) | now
    return [Note(text, topic) for topic, text in now.items() if history.told.get(topic) != text]


def _circumstances(session: Session) -> dict[str, str]:
    secrets = session.secrets.names()[:_MAX_NAMED_SECRETS]
    notes = "".join(f"\n- {note}" for note in Memory(session.home, session.configuration.folder).notes())
    return {
        "workspace": valid_text(f"Workspace: {', and also '.join(map(str, session.workspace.folders))}"),
        "date": f"Date: {datetime.date.today()}",
        "permission": _PERMISSIONS[session.permission],
        "sandbox": _sandbox(session.settings),
        "attendance": _ATTENDED if session.can_ask else _UNATTENDED,
        **(
            {"roles": roles} if registry.may_call(session, "task") and (roles := session.crew.listing) else {}
        ),
        **({"workflows": results} if not session.helper and (results := session.crew.results) else {}),
        **({"secrets": f"Secrets for run_with_secrets: {', '.join(secrets)}"} if secrets else {}),
        **({"memory": session.redactor.text(f"Notes saved for this project:{notes}")} if notes else {}),
        **prompt_sections(session, functools.partial(registry.may_call, session)),
        **_of_teams(session),
    }


def _of_teams(session: Session) -> dict[str, str]:
    recipes = session.extensions.recipes if registry.may_call(session, "team_start") else {}
    told = {"recipes": f"More recipes for team_start: {listed(list(recipes), 30)}"} if recipes else {}
    if session.main.journal.history.team:
        from ..teams.prompt import status_for

        told |= {"team": status} if (status := status_for(session)) else {}
    return told


def _sandbox(settings: Settings) -> str:
    if settings.sandbox == "off":
        return "Commands are not sandboxed."
    return (
        f"Commands run in a sandbox{' with no network' * (not settings.sandbox_network)}: only the workspace "
        "and a private /tmp are writable. Give git commands that change the repository a call of their own."
    )


async def _system_prompt(session: Session, circumstances: Iterable[str]) -> str:
    system = os.uname()
    sections = [
        Path(__file__).with_name("system.md").read_text(encoding="utf-8"),
        *(
            [session.helper.briefing(session.workspace)]
            if session.helper
            else filter(None, [session.role.instructions])
        ),
        f"Platform: {system.sysname} {system.machine}",
        *circumstances,
        await survey(session.workspace.root, session.processes, session.env),
    ]
    return valid_text("\n".join(sections))
