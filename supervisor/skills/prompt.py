"""What the model is told of a session's extensions, by topic. A topic is told again when its text changes."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from ...protocol.text import headline, valid_text
from ..agent.state import Session
from ..journal.entries import Switched
from ..settings.sources import SKILL_FILE
from .types import SkillOrRule, Traced

_LISTING_CHARS = 8000
_GUIDE = "guide "
_WITHDRAWN = {
    "instructions": "The instructions from files that you were given no longer apply.",
    "skills": "There are no skills any more.",
    "mcp": "There are no MCP servers any more.",
}


def prompt_sections(session: Session, may_call: Callable[[str], bool]) -> dict[str, str]:
    extensions, switches = session.extensions, session.journal.history.switches
    told = {
        "instructions": extensions.instructions,
        **{
            valid_text(f"folder {one}"): extensions.folders_seen.get(one, "")
            for one in session.workspace.added
        },
        "hooks": extensions.opening_context,
        "skills": _listing(session) if may_call("load_skill") else "",
        "mcp": extensions.servers.summary(may_call) if extensions.servers else "",
        **{
            _GUIDE + name: text_of(guide, session)
            for name, guide in extensions.guides.items()
            if switches.get(name) != "read" and is_active(guide, session)
        },
    }
    return {topic: session.redactor.text(text) for topic, text in told.items() if text}


def withdrawals(session: Session) -> dict[str, str]:
    """For the topics that have been told, should they be gone now."""
    history = session.journal.history
    names = [topic.removeprefix(_GUIDE) for topic in history.told if topic.startswith(_GUIDE)]
    names += (name for name, state in history.switches.items() if state == "off")
    gone = (name for name in names if history.switches.get(name) != "read")
    return {topic: text for topic, text in _WITHDRAWN.items() if topic in history.told} | {
        _GUIDE + name: f"The rule or skill {name} no longer applies." for name in gone
    }


def applies(guide: SkillOrRule, session: Session) -> bool:
    return not guide.agents or session.role.name in guide.agents


def is_active(guide: SkillOrRule, session: Session) -> bool:
    if state := session.journal.history.switches.get(guide.name):
        return state != "off"
    is_off = session.main.journal.history.switches.get(guide.name) == "off"
    return guide.kind == "rule" and not guide.paths and applies(guide, session) and not is_off


def switch_on(guide: SkillOrRule, session: Session, why: str, *, is_read: bool = False) -> None:
    session.journal.append(Switched(guide.name, "read" if is_read else "on"))
    session.trace(Traced(guide.kind, guide.name, why))


def text_of(guide: SkillOrRule, session: Session) -> str:
    body = guide.body if guide.origin != "bundled" else guide.path.read_text(encoding="utf-8")
    folder = valid_text(str(in_reach(guide.path.parent, session)))
    for name, value in {
        "CLAUDE_SKILL_DIR": folder,
        "SKILL_DIR": folder,
        "BOSUN_PYTHON": sys.executable,
    }.items():
        body = body.replace(f"${{{name}}}", value)
    where = f" Its files are in {folder}." if guide.path.name == SKILL_FILE else ""
    scope = f" for {', '.join(guide.paths)}" if guide.paths else ""
    return f"Follow the {guide.kind} {guide.name}{scope}.{where}\n{body}"


def in_reach(path: Path, session: Session) -> Path:
    """An isolated helper has its own copy of the project's."""
    for mirror in session.workspace.isolations:
        path = mirror.forth(path)
    return path


def skills_for(session: Session) -> Iterable[SkillOrRule]:
    guides = session.extensions.guides.values()
    return (
        guide for guide in guides if guide.kind == "skill" and guide.is_listed and applies(guide, session)
    )


def _listing(session: Session) -> str:
    """The more there are, the less is said of each."""
    skills = list(skills_for(session))
    room = min(_LISTING_CHARS // max(len(skills), 1), 500)
    lines = [
        f"\n- {one.name}" + (f": {headline(one.description, room)}" if room >= 30 else "") for one in skills
    ]
    return "Skills for load_skill:" + "".join(lines) if skills else ""
