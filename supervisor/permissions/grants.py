"""Remembered approvals: what the user has answered "this session" or "always" to."""

from collections.abc import Iterable
from pathlib import Path

from ..settings.files import edit_json
from ..settings.layers import FILE_NAMES
from ..settings.schema import Settings


class Grants:
    def __init__(self, home: Path, project: Path, settings: Settings) -> None:
        self._file, self._project = home / FILE_NAMES[0], str(project)
        self.for_session: list[str] = []
        self.for_project = list(settings.project_allowed.get(self._project, ()))
        self.ignored = _too_wide([*settings.allowed_commands, *self.for_project])
        self.everywhere = list(settings.allowed_commands)

    @property
    def in_force(self) -> frozenset[str]:
        return frozenset([*self.for_session, *self.for_project, *self.everywhere]) - set(self.ignored)

    def add_for_session(self, grants: Iterable[str]) -> None:
        self.for_session += grants

    def save(self, grants: Iterable[str]) -> None:
        with edit_json(self._file) as values:
            saved = values["project_allowed"] = values.get("project_allowed") or {}
            self.for_project = saved[self._project] = [
                *dict.fromkeys([*saved.get(self._project, ()), *grants])
            ]

    def forget(self, grants: list[str], *, everywhere: bool = True) -> None:
        with edit_json(self._file) as values:
            saved = values.get("project_allowed") or {}
            for kept in (saved.get(self._project, []), (everywhere and values.get("allowed_commands")) or []):
                kept[:] = [grant for grant in kept if grant not in grants]
            if not saved.get(self._project):
                saved.pop(self._project, None)
        for kept in (
            self.for_session,
            self.for_project,
            *([self.everywhere, self.ignored] if everywhere else []),
        ):
            kept[:] = [grant for grant in kept if grant not in grants]


def _too_wide(grants: list[str]) -> list[str]:
    """A shell or an interpreter by name alone would allow anything."""
    if not grants:
        return []
    from ..shell_analysis.families import is_remembered_exactly

    return [grant for grant in grants if len(grant.split()) == 1 and is_remembered_exactly(grant)]
