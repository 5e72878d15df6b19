"""The context of a subcommand that has no session: settings, API keys, processes and a dialog."""

from collections.abc import Mapping

from ...protocol.requests import Open
from ..frontend import Ask, Emit, Frontend
from ..processes.environment import command_environment
from ..processes.table import ProcessTable
from ..providers.keys import KeyStore
from ..settings.layers import home_folder, variables_in
from ..settings.loader import Configuration, load_configuration
from ..setup.dialog import Dialog
from ..setup.startup import prepare_keys
from ..shell_analysis.executed_files import files_run_by


class AdminContext:
    def __init__(self, request: Open, inherited: Mapping[str, str], show: Emit, ask: Ask) -> None:
        frontend = Frontend.to(show)
        self.request, self.inherited = request, inherited
        self.home, self.redactor = home_folder(inherited), frontend.redactor
        self.dialog = Dialog(frontend.emit, ask)
        self.processes = ProcessTable()
        self.keys = KeyStore(self.home, inherited, frontend, self.processes, files_run_by)

    async def configuration(self, *, warns: bool = True) -> Configuration:
        configuration = await load_configuration(self.request, self.inherited, None, [], files_run_by)
        prepare_keys(configuration, self.keys)
        for warning in configuration.warnings if warns else ():
            await self.dialog.warn(warning)
        return configuration

    def environment(self, configuration: Configuration) -> dict[str, str]:
        """For the commands and workers that it starts."""
        passed = configuration.settings.shell_env_passthrough
        own = {**self.inherited, **variables_in(configuration.layers, of_projects=False)}
        return command_environment(own, configuration.folder, passed)
