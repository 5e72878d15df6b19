from typing import get_args

from ...protocol.events import Option
from ...protocol.interaction import Info, Quit, Theme
from ..session import Session
from ..settings.saving import save_setting
from .base import change, one_of, pick

_THEMES = (
    Option("auto", "auto", "follows the terminal's background"),
    Option("dark", "dark"),
    Option("light", "light"),
    Option("ansi", "ansi", "the terminal's own sixteen colours"),
)


async def theme(session: Session, name: str) -> None:
    """Choose the colours, and save the choice."""
    if chosen := name or await pick(session, "Theme", _THEMES, session.settings.theme):
        change(session, theme=one_of(chosen, get_args(Theme)))
        save_setting(session.home, "theme", chosen)
    await session.emit(Info(f"The theme is {session.settings.theme}."))


async def quit_(session: Session, _: str) -> None:
    """Leave. The session is saved."""
    await session.emit(Quit())
