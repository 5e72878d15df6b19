"""The findings for one part of a command. It is inspected once for each shell state, and they add up."""

from collections.abc import Sequence
from pathlib import Path

from .arguments import as_written, shown
from .script import GitUse, Need, Part


class Findings:
    """Of each kind of reason the first is kept. The dictionaries are sets that keep their order."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spellings: dict[str, None] = {text: None}
        self.named: dict[str, None] = {}
        self.destroys: dict[str, None] = {}
        self.sweeps: dict[str, None] = {}
        self.listed: dict[str, None] = {}
        self.urls: dict[str, None] = {}
        self.families: set[str | None] = set()
        self.tools: set[str | None] = set()
        self.not_a_read: str | None = None
        self.unresolved: str | None = None
        self.hazard: str | None = None
        self.reaches_beyond = False
        self.need: Need | None = None
        self.git: GitUse | None = None

    def spell(self, words: Sequence[str]) -> None:
        expanded = shown(" ".join(words))
        if expanded != self.text:
            self.spellings[" ".join(as_written(words))] = None
            self.spellings[expanded] = None

    def mark_not_read_only(self, reason: str) -> None:
        self.not_a_read = self.not_a_read or shown(reason)

    def mark_unresolved(self, reason: str) -> None:
        self.unresolved = self.unresolved or shown(reason)
        self.mark_not_read_only(reason)

    def mark_hazard(self, harm: str, *, reaches_beyond: bool = False) -> None:
        if not self.hazard or reaches_beyond > self.reaches_beyond:
            self.hazard, self.reaches_beyond = harm, reaches_beyond
        self.mark_not_read_only(f"it {harm}")

    def needs(self, need: Need) -> None:
        self.need = self.need or need

    def uses_git(self, use: GitUse) -> None:
        earlier = self.git or use
        folder = use.folder if use.folder == earlier.folder else None
        self.git = GitUse(folder)

    def part(self) -> Part:
        return Part(
            text=self.text,
            spellings=tuple(filter(None, self.spellings)),
            not_a_read=self.not_a_read,
            unresolved=self.unresolved,
            hazard=self.hazard,
            reaches_beyond=self.reaches_beyond,
            family=self._the_one(self.families),
            tool=self._the_one(self.tools),
            named=tuple(map(Path, self.named)),
            destroys=tuple(map(Path, self.destroys)),
            sweeps=tuple(map(Path, self.sweeps)),
            listed=tuple(map(Path, self.listed)),
            urls=tuple(self.urls),
            git=self.git,
            need=self.need,
        )

    def _the_one(self, families: set[str | None]) -> str | None:
        return next(iter(families)) if len(families) == 1 and not (self.hazard or self.unresolved) else None
