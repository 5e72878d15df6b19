"""`undo`, `redo` and `checkpoints`: with no session, no model and no screen."""

import functools
import os
import sys
from pathlib import Path
from typing import Any, Literal

from ..protocol.events import Event
from ..supervisor.admin.undo import tell_saved_session, undoer_alone
from ..supervisor.checkpoints import undo
from ..supervisor.errors import UsageError
from .cli.context import CliContext, run
from .console.keyboard import Keyboard
from .headless.json_lines import JsonLines


def run_undo(
    action: Literal["undo", "redo", "list"], scope: str, opening: dict[str, Any], *, as_json: bool
) -> int:
    if scope == "git":
        raise UsageError("That is a session's command. Use `bosun run '/undo git'` on a terminal.")

    if name := opening.get("worktree"):
        from ..supervisor.worktrees.named import existing

        opening = opening | {"folder": os.fsencode(existing(name, Path(os.fsdecode(opening["folder"]))))}

    async def work(errand: CliContext) -> int:
        async def print_json(event: Event) -> None:
            await JsonLines(errand.stdout, errand.stdout).show(event)

        configuration = await errand.configuration(warns=False)
        emit = print_json if as_json else errand.dialog.emit
        ask = errand.dialog.ask if Keyboard.is_there() and not as_json else None
        tell = functools.partial(tell_saved_session, configuration.home)
        env = errand.environment(configuration)
        async with undoer_alone(configuration, env, errand.processes, emit, ask) as undoer:
            match action:
                case "undo":
                    await undo.undo(undoer, scope, tell)
                case "redo":
                    await undo.redo(undoer, tell)
                case "list":
                    await undo.list_checkpoints(undoer)
        return 0

    try:
        return run(work, opening, as_json=as_json)
    except KeyboardInterrupt:
        if action != "list":
            print(
                "\nStopped. If it had begun, `bosun undo` or `bosun redo` finishes it either way.",
                file=sys.stderr,
            )
        raise
