"""`init`, `login`, `providers` and `doctor`: the supervisor's set-up, with no session and no screen."""

import sys

import msgspec
import trio

from ..protocol.interaction import Table
from ..protocol.text import printable, valid_text
from ..supervisor.admin.doctor import Check, examine, examine_files, examine_servers
from ..supervisor.admin.init import set_up
from ..supervisor.errors import UserError
from ..supervisor.providers.endpoints import configured_provider
from ..supervisor.settings.hosts import without_password
from ..supervisor.settings.presets import PRESETS
from ..supervisor.setup.discovery import look_around
from ..supervisor.setup.wizard import MAX_KEY_CHARS, log_in, log_in_with
from .cli.context import CliContext
from .console.lines import Line, Style
from .console.progress import Progress
from .headless.json_lines import json_line

_STYLES: dict[str, Style] = {"ok": "plain", "warn": "yellow", "fail": "red"}


async def init(errand: CliContext) -> int:
    errand.take_address_for_what_it_is()
    configuration, is_named = await errand.configuration(), "provider" in errand.opening.overrides
    env = errand.environment(configuration)
    await set_up(configuration, errand.keys, errand.dialog, env, errand.processes, starts_over=not is_named)
    await errand.dialog.say('Ready. Start with `bosun`, or `bosun run "<task>"`.')
    return 0


async def login(errand: CliContext) -> int:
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


async def providers(errand: CliContext) -> int:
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
            ("*" if one.provider == in_use else "", one.provider, PRESETS[one.provider].label, one.state)
            for one in seen
        )
        await errand.dialog.emit(Table("Providers (* is in use; `bosun init` chooses one)", tuple(rows)))
    return 0


async def doctor(errand: CliContext) -> int:
    try:
        configuration = await errand.configuration(warns=False)
    except UserError as error:
        checks = [Check("settings", "fail", str(error))]
    else:
        env = errand.environment(configuration)
        checks = await examine(configuration, errand.keys, env, errand.processes)
        async with errand.servers(configuration, []) as servers:
            checks += [*examine_files(configuration), *await examine_servers(servers)]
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
