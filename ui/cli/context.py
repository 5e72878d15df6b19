"""Running a subcommand that needs the supervisor's parts, but no session and no screen."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

import trio

from ...protocol.events import Notice, Question
from ...protocol.requests import Answer, Open
from ...protocol.system.clock import AwakeClock
from ...protocol.system.keys import take_environment
from ...protocol.text import valid_text
from ...supervisor.errors import plain_nursery
from ...supervisor.frontend import Frontend
from ...supervisor.mcp.registry import McpServers, servers_alone
from ...supervisor.processes.environment import command_environment
from ...supervisor.processes.table import ProcessTable
from ...supervisor.providers.keys import KeyStore
from ...supervisor.settings.layers import home_folder
from ...supervisor.settings.loader import Configuration, load_configuration
from ...supervisor.settings.schema import provider_at
from ...supervisor.setup.dialog import Dialog
from ...supervisor.shell_analysis.executed_files import files_run_by
from ..console.keyboard import Keyboard
from ..console.progress import Progress
from ..console.questions import ask_by_line
from ..console.writer import Outlet


class CliContext:
    """What one of these commands works with."""

    def __init__(self, opening: Open, inherited: Mapping[str, str], as_json: bool) -> None:
        self.opening, self.as_json = opening, as_json
        self.inherited, self._keyboard = inherited, Keyboard()
        self.stdout, stderr = Outlet(1), Outlet(2)
        self.progress = Progress(self.stdout, stderr)
        link = Frontend.to(self.progress.show)
        self.dialog = Dialog(link.emit, self._ask)
        self.keys = KeyStore(home_folder(inherited), inherited, link.redactor)
        self.processes, self.redactor = ProcessTable(), link.redactor

    async def start_log(self) -> None:
        if self.opening.debug:
            from ...supervisor.server.debug_log import start_log

            await self.dialog.warn(start_log(home_folder(self.inherited), self.redactor, self.inherited))

    def take_address_for_what_it_is(self) -> None:
        """A new address without --provider is a new server, and must not inherit the saved provider's key."""
        given = self.opening.overrides
        if "base_url" in given and "provider" not in given:
            given["provider"] = provider_at(given["base_url"])

    async def configuration(self, *, warns: bool = True) -> Configuration:
        configuration = await load_configuration(self.opening, self.inherited, None, [], files_run_by)
        for warning in configuration.warnings if warns else ():
            await self.dialog.emit(Notice(valid_text(warning)))
        return configuration

    def environment(self, configuration: Configuration) -> dict[str, str]:
        passed = configuration.settings.shell_env_passthrough
        return command_environment(self.inherited, configuration.folder, passed)

    def servers(
        self, configuration: Configuration, warnings: list[str]
    ) -> AbstractAsyncContextManager[McpServers]:
        env = self.environment(configuration)
        return servers_alone(configuration, env, self.inherited, self.processes, self.redactor, warnings)

    async def _ask(self, question: Question) -> Answer:
        await self.progress.show(question)
        return await ask_by_line(question, self._keyboard, self.progress.print) or Answer(question.id)


def run(
    work: Callable[[CliContext], Awaitable[int]], opening: dict[str, Any], *, as_json: bool = False
) -> int:
    async def main() -> int:
        errand, code = CliContext(Open(**opening), take_environment(), as_json), 1
        async with plain_nursery() as nursery:
            nursery.start_soon(errand.progress.animate)
            try:
                await errand.start_log()
                code = await work(errand)
            finally:
                nursery.cancel_scope.cancel()
                with trio.move_on_after(1, shield=True):
                    await errand.progress.print([])
        return code

    return trio.run(main, clock=AwakeClock())
