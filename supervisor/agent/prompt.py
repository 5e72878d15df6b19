"""What the model is told. The system prompt is written once; what can change travels in notes."""

import datetime
import os
from pathlib import Path

from ...protocol.conversation import Note
from ...protocol.text import valid_text
from ..session import Session
from ..sessions.entries import Prefix
from ..settings.schema import Permission
from ..tools import catalog
from .survey import survey

_UNATTENDED = (
    "Nobody can answer you in this run. Do not ask: make a reasonable choice, go on, and mention it."
)
_PERMISSIONS: dict[Permission, str] = {
    "ask": "Edits, and commands that change something, need approval.",
    "auto": "Edits and commands run without approval.",
    "readonly": "This session is read-only: changes are refused.",
}


async def current_prefix(session: Session) -> Prefix:
    """The stored prefix, after recording a new one if there is none yet or the model has changed."""
    journal, origin = session.journal, session.model.endpoint.origin
    stored = journal.history.prefix
    if stored is None:
        journal.append(Prefix("start", origin, await _system_prompt(session), catalog.first_offer()))
    elif stored.origin != origin:
        journal.append(Prefix("model", origin, stored.system, stored.tools))
    assert journal.history.prefix
    return journal.history.prefix


def changed_circumstances(session: Session) -> list[Note]:
    now = {
        "date": f"Today is {datetime.date.today()}.",
        "permission": f"{_PERMISSIONS[session.settings.permission]} {_UNATTENDED}",
    }
    told = session.journal.history.told
    return [Note(text, topic) for topic, text in now.items() if told.get(topic) != text]


async def _system_prompt(session: Session) -> str:
    system = os.uname()
    sections = [
        Path(__file__).with_name("system.md").read_text(encoding="utf-8"),
        f"Workspace: {session.workspace.root}",
        f"Platform: {system.sysname} {system.machine}",
        await survey(session.workspace.root, session.processes, session.env),
    ]
    return valid_text("\n".join(sections))
