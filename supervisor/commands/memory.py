"""The /memory command."""

from ...protocol.events import Question
from ...protocol.interaction import Info, Table
from ...protocol.text import counted, valid_text
from ..agent.state import Agent
from ..errors import UsageError
from ..frontend import Frontend
from ..skills.memory import Memory
from .base import one_of

ACTIONS = ("add", "edit", "remove", "clear")


async def memory(agent: Agent, argument: str) -> None:
    """Show or change the notes that every session here starts with."""
    frontend = agent.frontend
    store = Memory(agent.config.home, agent.config.files.folder)
    action, _, rest = agent.conversation.redactor.text(argument).partition(" ")
    match action and one_of(action, ACTIONS):
        case "add" if not rest.strip():
            raise UsageError("Give the note, as in: /memory add the tests need a database")
        case "add":
            store.change(lambda notes: [*notes, rest])
        case "edit":
            number, _, text = rest.strip().partition(" ")
            old = _numbered(store, number)
            new = text or await _edited(frontend, old)
            store.change(lambda notes: [new if note == old else note for note in notes])
        case "remove":
            old = _numbered(store, rest.strip())
            store.change(lambda notes: [note for note in notes if note != old])
        case "clear":
            await _show(frontend, store, "Deleted")  # So that a slip loses nothing.
            store.change(lambda _: [])
            return
    await _show(frontend, store, "Memory:")
    if not action:
        await frontend.emit(Info(valid_text(f"/memory add, edit, remove and clear change {store.path}")))


async def _show(frontend: Frontend, store: Memory, title: str) -> None:
    rows = tuple((str(number), note) for number, note in enumerate(store.notes(), 1))
    await frontend.emit(
        Table(f"{title} {counted(len(rows), 'note')}", rows) if rows else Info("No notes are saved.")
    )


def _numbered(store: Memory, number: str) -> str:
    notes = {str(number): note for number, note in enumerate(store.notes(), 1)}
    if number not in notes:
        raise UsageError("Give the number of a note. /memory lists them.")
    return notes[number]


async def _edited(frontend: Frontend, note: str) -> str:
    if frontend.attendance == "nobody":
        raise UsageError("Give the new text after the number.")
    return (await frontend.ask(Question("line", "The note", (), default=note, prefill=note))).text or note
