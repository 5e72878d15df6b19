"""`init`, `login`, `providers` and `doctor`: the supervisor's set-up, with no session and no screen."""

import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import msgspec
import trio

from ..protocol.events import Notice, Question
from ..protocol.interaction import Table
from ..protocol.requests import Answer, Open
from ..protocol.system.keys import take_environment
from ..protocol.text import printable, valid_text
from ..supervisor.errors import UserError, first_cause
from ..supervisor.link import Link
from ..supervisor.processes.environment import command_environment
from ..supervisor.processes.table import ProcessTable
from ..supervisor.providers.base import without_password
from ..supervisor.providers.endpoints import configured_provider
from ..supervisor.providers.keys import KeyStore
from ..supervisor.providers.presets import PRESETS
from ..supervisor.settings.layers import home_folder
from ..supervisor.settings.loading import Configuration, load_configuration
from ..supervisor.settings.schema import provider_at
from ..supervisor.setup.dialog import Dialog
from ..supervisor.setup.discovery import look_around
from ..supervisor.setup.doctor import Check, examine
from ..supervisor.setup.first_time import set_up
from ..supervisor.setup.key_question import MAX_KEY_CHARS
from ..supervisor.setup.login import log_in, log_in_with
from .headless.json_lines import json_line
from .text.asking import ask_by_line
from .text.keyboard import Keyboard
from .text.lines import Line, Style
from .text.outlet import Outlet
from .text.progress import Progress

_STYLES: dict[str, Style] = {"ok": "plain", "warn": "yellow", "fail": "red"}


class Errand:
    """What one of these commands works with."""

    def __init__(self, opening: Open, inherited: Mapping[str, str], as_json: bool) -> None:
        self.opening, self.as_json = opening, as_json
        self._inherited, self._keyboard = inherited, Keyboard()
        self.stdout, stderr = Outlet(1), Outlet(2)
        self.progress = Progress(self.stdout, stderr)
        link = Link.to(self.progress.show)
        self.dialog = Dialog(link.emit, self._ask)
        self.keys = KeyStore(home_folder(inherited), inherited, link.redactor)
        self.processes = ProcessTable()

    def take_address_for_what_it_is(self) -> None:
        """A new address without --provider is a new server, and must not inherit the saved provider's key."""
        given = self.opening.overrides
        if "base_url" in given and "provider" not in given:
            given["provider"] = provider_at(given["base_url"])

    async def configuration(self, *, warns: bool = True) -> Configuration:
        configuration = await load_configuration(self.opening, self._inherited, None, [])
        for warning in configuration.warnings * warns:
            await self.dialog.emit(Notice(valid_text(warning)))
        return configuration

    def environment(self, configuration: Configuration) -> dict[str, str]:
        passed = configuration.settings.shell_env_passthrough
        return command_environment(self._inherited, configuration.folder, passed)

    async def _ask(self, question: Question) -> Answer:
        await self.progress.show(question)
        return await ask_by_line(question, self._keyboard, self.progress.print) or Answer(question.id)


def run(work: Callable[[Errand], Awaitable[int]], opening: dict[str, Any], *, as_json: bool = False) -> int:
    async def main() -> int:
        errand, code = Errand(Open(**opening), take_environment(), as_json), 1
        async with trio.open_nursery() as nursery:
            nursery.start_soon(errand.progress.animate)
            try:
                code = await work(errand)
            finally:
                nursery.cancel_scope.cancel()
                with trio.move_on_after(1, shield=True):
                    await errand.progress.print([])
        return code

    try:
        return trio.run(main)
    except BaseExceptionGroup as group:
        raise first_cause(group) from None


async def init(errand: Errand) -> int:
    errand.take_address_for_what_it_is()
    configuration, is_named = await errand.configuration(), "provider" in errand.opening.overrides
    env = errand.environment(configuration)
    await set_up(configuration, errand.keys, errand.dialog, env, errand.processes, starts_over=not is_named)
    await errand.dialog.say('Ready. Start with `bosun`, or `bosun run "<task>"`.')
    return 0


async def login(errand: Errand) -> int:
    errand.take_address_for_what_it_is()
    settings = (await errand.configuration()).settings
    if sys.stdin is None or sys.stdin.isatty():
        await log_in(settings, errand.keys, errand.dialog)
    else:
        piped = await trio.to_thread.run_sync(
            sys.stdin.buffer.read, 2 * MAX_KEY_CHARS, abandon_on_cancel=True
        )
        await log_in_with(piped.decode("utf-8-sig", "replace").strip(), settings, errand.keys, errand.dialog)
    return 0


async def providers(errand: Errand) -> int:
    settings = (await errand.configuration()).settings
    seen, in_use = await look_around(settings, errand.keys), configured_provider(settings)
    if errand.as_json:
        for one in seen:
            fields = {
                "name": one.provider,
                "base_url": without_password(one.base_url),
                "state": one.state,
                "models": one.models,
            }
            flags = {"ready": one.is_ready, "in_use": one.provider == in_use}
            await errand.stdout.write(json_line({"type": "provider", **fields, **flags}))
    else:
        rows = (
            ("*" * (one.provider == in_use), one.provider, PRESETS[one.provider].label, one.state)
            for one in seen
        )
        await errand.dialog.emit(Table("Providers (* is in use; `bosun init` chooses one)", tuple(rows)))
    return 0


async def doctor(errand: Errand) -> int:
    try:
        configuration = await errand.configuration(warns=False)
    except UserError as error:
        checks = [Check("settings", "fail", str(error))]
    else:
        checks = await examine(
            configuration, errand.keys, errand.environment(configuration), errand.processes
        )
    report = Progress(errand.stdout, errand.stdout)
    for check in checks:
        message = valid_text(check.message)
        if errand.as_json:
            fields = msgspec.structs.asdict(check) | {"message": message}
            await errand.stdout.write(json_line({"type": "check", **fields}))
        else:
            indented = printable(message).replace("\n", "\n" + " " * 12)
            await report.print([Line(f"{check.mark} {check.name:<9} {indented}", _STYLES[check.status])])
    return int(any(check.status == "fail" for check in checks))
