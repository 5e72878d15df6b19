"""Review, grant and revoke trust in a project's settings: `bosun trust`."""

from collections.abc import Mapping
from pathlib import Path

from ..frontend import Ask
from ..permissions.caveats import caveat_of
from ..settings.layers import home_folder, merge, user_layers
from ..settings.project import read_project
from ..settings.trust import ask_for_trust, flags_that_trust, folders_of, withdraw_trust
from ..shell_analysis.executed_files import files_run_by


class ProjectTrust:
    def __init__(self, directory: Path, env: Mapping[str, str]) -> None:
        self.warnings: list[str] = []
        self._home = home_folder(env)
        settings = merge(user_layers(self._home, self.warnings))
        self._project = read_project(directory, self._home, settings, self.warnings, files_run_by)
        self.name = folders_of(self._project)
        self.is_one_directory = len(self._project.scopes) == 1
        self.is_needed = self._project.needs_trust

    def report(self) -> str:
        """What the settings ask for."""
        return self._project.report(caveat_of)

    def flags(self) -> str:
        """The options that trust the project for one run."""
        return flags_that_trust(self._project)

    async def confirm(self, ask: Ask) -> bool:
        """A no also revokes an earlier yes."""
        if await ask_for_trust(self._project, self._home, ask, caveat_of):
            return True
        self.revoke()
        return False

    def revoke(self) -> bool:
        """Whether it was trusted."""
        return withdraw_trust(self._project, self._home)
