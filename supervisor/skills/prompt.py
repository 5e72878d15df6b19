"""The system prompt's sections on skills and rules. A topic is told again when its text changes."""

from collections.abc import Sequence

from ...protocol.text import headline
from ..journal.history import History
from .state import Skills
from .types import SkillOrRule

_LISTING_CHARS = 8000
_TOPIC_PREFIX = "guide "
_WITHDRAWN = {
    "instructions": "The instructions from files that you were given no longer apply.",
    "skills": "There are no skills any more.",
    "mcp": "There are no MCP servers any more.",
}


def active_sections(skills: Skills) -> dict[str, str]:
    """Less those that the model has read in a call's result."""
    switches = skills.conversation.journal.history.switches
    return {
        _TOPIC_PREFIX + name: skills.text_of(skill)
        for name, skill in skills.registry.by_name.items()
        if switches.get(name) != "read" and skills.is_active(skill)
    }


def withdrawals(history: History) -> dict[str, str]:
    """For the topics that have been told, should they be gone now."""
    names = [topic.removeprefix(_TOPIC_PREFIX) for topic in history.told if topic.startswith(_TOPIC_PREFIX)]
    names += (name for name, state in history.switches.items() if state == "off")
    gone = (name for name in names if history.switches.get(name) != "read")
    return {topic: text for topic, text in _WITHDRAWN.items() if topic in history.told} | {
        _TOPIC_PREFIX + name: f"The rule or skill {name} no longer applies." for name in gone
    }


def skill_listing(skills: Sequence[SkillOrRule]) -> str:
    """The more there are, the less is said of each."""
    room = min(_LISTING_CHARS // max(len(skills), 1), 500)
    lines = [
        f"\n- {one.name}" + (f": {headline(one.description, room)}" if room >= 30 else "") for one in skills
    ]
    return "Skills for load_skill:" + "".join(lines) if skills else ""
