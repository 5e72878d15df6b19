"""Lookalike file names, which differ only in Unicode form or invisible characters."""

import os
import unicodedata
from pathlib import Path

from .paths import Workspace

_PLAIN = str.maketrans("\u2018\u2019\u2010\u2011", "''--", "\u00ad\u200b\u200e\u200f\u2060\ufeff")


def appearance(name: str) -> str:
    """Equal for names that differ only in Unicode form, kinds of space, quote or hyphen, or hidden marks."""
    if name.isascii():
        return name
    letters = unicodedata.normalize("NFC", name.translate(_PLAIN))
    return "".join(" " if unicodedata.category(letter) == "Zs" else letter for letter in letters)


def lookalike_of(path: Path) -> Path | None:
    """Another entry of the same folder that could be taken for this one."""
    try:
        names = os.listdir(path.parent)
    except OSError:
        return None
    wanted = appearance(path.name)
    return next(
        (path.parent / name for name in names if name != path.name and appearance(name) == wanted), None
    )


def difference(path: Path, lookalike: Path, workspace: Workspace) -> str:
    import json  # Most workers never need it.

    existing, given = (json.dumps(workspace.show(one)) for one in (lookalike, path))
    return (
        f"There is a name that only looks the same: in JSON it is {existing}, and you wrote {given}. "
        "Use the existing name, with those escapes."
    )
