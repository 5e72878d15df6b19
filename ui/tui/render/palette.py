"""The colours of each theme."""

import functools
import os
from typing import Literal, NamedTuple

from rich.style import Style

from ....protocol.interaction import Theme

PaletteName = Literal["dark", "light", "ansi", "none"]
Role = Literal["dim", "accent", "good", "warning", "bad", "code", "keyword", "string", "number"]


class Palette(NamedTuple):
    page: Style
    dim: Style
    rule: Style
    accent: Style
    good: Style
    warning: Style
    bad: Style
    code: Style
    keyword: Style
    string: Style
    number: Style
    raised: Style  # The background of the user's messages.
    selected: Style
    added: Style
    added_span: Style
    removed: Style
    removed_span: Style

    def of(self, role: Role) -> Style:
        return self[self._fields.index(role)]


_STYLES: dict[PaletteName, tuple[str, ...]] = {
    "dark": (
        "#d9dde3 on #15181d", "#8d96a3", "#3a414c", "#6cb6ff", "#6fcf8f", "#e3b65c", "#f58a82",
        "#8fd3d0", "#c9a4f5", "#a9d68e", "#eeb082",
        "on #242a33", "on #2f4d73", "on #16301f", "on #1f5130", "on #3a1d20", "on #66292d",
    ),
    "light": (
        "#1f242b on #ffffff", "#565f6a", "#c5cbd3", "#0a58b8", "#13692d", "#7d5200", "#b31d28",
        "#0b6468", "#7038bd", "#1d6619", "#964207",
        "on #eef1f5", "on #cfe3fd", "on #e6f9ea", "on #bdf0c8", "on #ffeeed", "on #ffd3d0",
    ),
    "ansi": (
        "", "dim", "dim", "blue", "green", "yellow", "red", "cyan", "magenta", "green", "yellow",
        "bold", "reverse", "green", "bold underline", "red", "bold underline",
    ),
    "none": (
        "", "dim", "dim", "bold", "", "bold", "bold", "", "bold", "", "",
        "bold", "reverse", "", "underline", "", "underline",
    ),
}  # fmt: skip


def has_light_background() -> bool:
    """A guess, until the terminal has said."""
    return os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")


def palette_for(theme: Theme, is_light: bool) -> Palette:
    name: PaletteName = theme if theme != "auto" else "light" if is_light else "dark"
    return palette_named("none" if os.environ.get("NO_COLOR") else name, paints_page=theme != "auto")


@functools.cache
def palette_named(name: PaletteName, *, paints_page: bool) -> Palette:
    """A theme that was picked to match the terminal leaves the terminal's own page alone."""
    palette = Palette(*map(Style.parse, _STYLES[name]))
    return palette if paints_page else palette._replace(page=Style())
