"""File system queries for the analysis: links and globs. Nothing here opens a file, and nothing raises."""

import fnmatch
import os
from collections.abc import Sequence
from typing import NamedTuple

from .limits import MAX_EXPANSIONS, Budget


class Component(NamedTuple):
    """What a pattern has between two slashes."""

    text: str
    pattern: str | None  # For `fnmatch`; None if the text stands for itself.


def is_folder(path: str) -> bool:
    return os.path.isdir(path)


def resolve(path: str) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError, RecursionError):
        return os.path.normpath(path)


def resolve_folder_of(path: str) -> str:
    """Resolve all but the last name, as a program does that acts on a link itself."""
    folder, name = os.path.split(path)
    return resolve(path) if name in ("", ".", "..") else os.path.join(resolve(folder), name)


def home_of(user: str) -> str | None:
    try:
        home = os.path.expanduser("~" + user)
    except ValueError:
        return None
    return None if home.startswith("~") else home


def glob(components: Sequence[Component], folder: str, budget: Budget) -> list[str] | None:
    """The matching paths, spelt as bash spells them; None if there is too much to look through."""
    prefixes = [""]
    for component in components:
        matches: list[str] = []
        for prefix in prefixes:
            names = _matching(component, os.path.join(folder, prefix), budget)
            if budget.entries < 0 or len(matches) + len(names) > MAX_EXPANSIONS:
                return None
            matches += [f"{prefix}{name}/" for name in names]
        prefixes = matches
    return sorted(prefix[:-1] for prefix in prefixes if os.path.lexists(os.path.join(folder, prefix[:-1])))


def _matching(component: Component, folder: str, budget: Budget) -> list[str]:
    budget.entries -= 1
    if component.pattern is None:
        return [component.text]
    names: list[str] = []
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                budget.entries -= 1
                if budget.entries < 0:
                    break
                if component.text.startswith(".") or not entry.name.startswith("."):
                    names.append(entry.name)
    except (OSError, ValueError):
        return []
    return fnmatch.filter(names, component.pattern)
