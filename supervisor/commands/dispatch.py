"""Telling a command from a message, and running it."""

import os
import re
from typing import Literal, get_args

from ...protocol.events import Error
from ...protocol.interaction import Info
from ...protocol.text import valid_text
from ..agent.state import Session
from ..errors import RefusedError, UsageError, describe, first_cause
from ..settings.schema import Permission
from ..skills.types import Extensions
from .base import CommandResult

_SLASH = re.compile(r"/(\w[\w:.-]*)(?:\s+(.*))?", re.DOTALL)
_LIKE_A_COMMAND = re.compile(r"[A-Za-z][\w:-]*")


def as_command(text: str, is_typed: bool, extensions: Extensions | None = None) -> str | None:
    """None for a message. Only a person's typing can run a shell command or loosen the mode in passing."""
    line = text.strip()
    if match := _SLASH.fullmatch(line):
        from .registry import COMMANDS  # A headless task starts sooner without them.

        name = match[1]
        if name in COMMANDS or (extensions and (name in extensions.commands or name in extensions.guides)):
            return line
        is_a_path = os.path.exists(f"/{name}")  # As in "/tmp is full".
        return line if _LIKE_A_COMMAND.fullmatch(name) and not is_a_path else None
    if is_typed and line.removeprefix("use ") in get_args(Permission) and line.startswith("use "):
        return f"/permissions {line.removeprefix('use ')}"
    return line if is_typed and line.startswith("!") else None


def hide_key_in(text: str, session: Session) -> None:
    """`/login <key>` is refused, but is an easy thing to type. `/mcp add` may carry a token."""
    if not (match := _SLASH.fullmatch(text.strip())) or not match[2]:
        return
    if match[1] == "login":
        session.keys.hide(valid_text(match[2]))
    elif match[1] == "mcp":
        from ..settings.mcp import likely_secrets

        for secret in likely_secrets(match[2]):
            session.redactor.add(secret)


async def run_command_line(
    session: Session, line: str, turn_is_running: bool
) -> tuple[Literal["success", "failed", "misused", "approval_blocked"], CommandResult]:
    from ..tools.user_command import run_own_command
    from .custom import SHADOWED
    from .registry import COMMANDS, find_command
    from .workflows import may_close, require_none_running

    try:
        if not (match := _SLASH.fullmatch(line)):
            await run_own_command(session, line[1:].strip())
            return "success", None
        command, argument = find_command(match[1], session), match[2] or ""
        if command.name in COMMANDS and (
            command.name in session.extensions.commands or command.name in session.extensions.guides
        ):
            await session.emit(Info(f"This is bosun's /{command.name}. Yours is /{SHADOWED}{command.name}."))
        if argument and not command.usage:
            raise UsageError(f"/{command.name} takes no argument.")
        if command.needs_rest and turn_is_running:
            raise UsageError(f"/{command.name} has to wait for the turn to end. Esc stops it.")
        if command.changes_files:
            require_none_running(session, command.name)
        if command.closes_session and not await may_close(session):
            return "success", None
        return "success", await command.run(session, argument)
    except RefusedError as error:
        await session.emit(Error(str(error)))
        return "approval_blocked", None
    except Exception as error:  # Whatever went wrong, the session goes on.
        await session.emit(Error(valid_text(describe(error))))
        return "misused" if isinstance(first_cause(error), UsageError) else "failed", None
