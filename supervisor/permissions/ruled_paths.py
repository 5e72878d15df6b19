"""Finding the files that path rules cover, since a sandbox takes paths and no patterns."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..workspace.home import Home
from ..workspace.index import Search, name_index
from .rules import Rule


class RuledPaths:
    """Asked again for each command, so that files made since the last are found."""

    def __init__(self) -> None:
        self._searches: dict[Rule, Search] = {}

    async def find(self, rules: Iterable[Rule], visible: list[Path], home: Home) -> list[Path]:
        """As they are named. A pattern that starts from all of a home is tried in the visible folders."""
        found: list[Path] = []
        for rule in rules:
            folders: list[Path] = []
            for start in rule.starts():
                if rule.matches_path(start):
                    found.append(start)
                elif home.is_too_wide(str(start)) and not any(map(start.is_relative_to, visible)):
                    folders += [folder for folder in visible if folder.is_relative_to(start)]
                    found += [folder for folder in folders if rule.matches_path(folder)]
                else:
                    folders.append(start)
            found += await name_index.find(self._search(rule), folders)
        return [path for path in dict.fromkeys(found) if os.path.exists(path)]

    def _search(self, rule: Rule) -> Search:
        if rule not in self._searches:
            matches = rule.path_matcher()
            self._searches[rule] = Search(lambda entry: bool(matches(entry.path)))
        return self._searches[rule]


def outermost(paths: Iterable[Path]) -> tuple[str, ...]:
    """Resolved, and without those that another holds."""
    kept: list[str] = []
    for path in sorted({f"{os.path.realpath(path)}/" for path in paths}):
        if not (kept and path.startswith(kept[-1])):
            kept.append(path)
    return tuple(path.rstrip("/") or "/" for path in kept)
