"""Running a slash command or a `!` command."""

from typing import Literal

from ...protocol.events import Error
from ...protocol.interaction import Info
from ...protocol.text import valid_text
from ..agent.state import Agent
from ..errors import ChecksFailError, RefusedError, UsageError, describe, first_cause
from .base import CommandResult
from .parse import SLASH


def is_in_table(name: str) -> bool:
    from .registry import COMMANDS  # A headless task starts sooner without them.

    return name in COMMANDS


def hide_key_in(text: str, agent: Agent) -> None:
    """`/login <key>` is refused, but is an easy thing to type. `/mcp add` may carry a token."""
    if not (match := SLASH.fullmatch(text.strip())) or not match[2]:
        return
    if match[1] == "login":
        agent.session.keys.hide(valid_text(match[2]))
    elif match[1] == "mcp":
        from ..settings.mcp import likely_secrets

        for secret in likely_secrets(match[2]):
            agent.conversation.redactor.add(secret)


async def run_command_line(
    agent: Agent, line: str, turn_is_running: bool
) -> tuple[Literal["success", "failed", "misused", "approval_blocked", "check_work_failed"], CommandResult]:
    from ..tools.user_command import run_user_command
    from .registry import COMMANDS, SHADOWED, find_command
    from .workflows import may_close, require_none_running

    try:
        if not (match := SLASH.fullmatch(line)):
            await run_user_command(agent.tool_context(), line[1:].strip())
            return "success", None
        command, argument = find_command(match[1], agent), match[2] or ""
        if command.name in COMMANDS and agent.session.skills.has_command(command.name):
            await agent.frontend.emit(
                Info(f"This is bosun's /{command.name}. Yours is /{SHADOWED}{command.name}.")
            )
        if argument and not command.usage:
            raise UsageError(f"/{command.name} takes no argument.")
        if command.needs_rest and turn_is_running:
            raise UsageError(f"/{command.name} has to wait for the turn to end. Esc stops it.")
        if command.changes_files:
            require_none_running(agent, command.name)
        if command.closes_session and not await may_close(agent):
            return "success", None
        run = command.run if turn_is_running else command.at_rest or command.run
        return "success", await run(agent, argument)
    except ChecksFailError as error:
        await agent.frontend.emit(Error(str(error)))
        return "check_work_failed", None
    except RefusedError as error:
        await agent.frontend.emit(Error(str(error)))
        return "approval_blocked", None
    except Exception as error:  # Whatever went wrong, the session goes on.
        await agent.frontend.emit(Error(valid_text(describe(error))))
        return "misused" if isinstance(first_cause(error), UsageError) else "failed", None
