"""The commands that come from files and servers: prompts, scripts, skills and MCP prompts."""

import functools
import hashlib
import re
import shlex
from collections.abc import Callable

from ...protocol.conversation import ToolResult
from ...protocol.text import headline, valid_text
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..errors import InvalidCallError, RefusedError, ToolError, UsageError, UserError
from ..settings.config import Config
from ..skills.types import CustomCommand, SkillOrRule
from ..tools.builtin.shell import RunCommand
from .base import SlashCommand

_PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d)\]|\$ARGUMENTS|\$([1-9])(?!\d)")
_INLINE = re.compile(r"(?<![\w`])!`([^`\n]+)`")
_QUOTED = re.compile(r"""('[^']*'|"[^"]*")""")
_INTERPRETERS = {".sh": "bash", ".bash": "bash", ".py": "python3"}


def custom_commands(agent: Agent) -> list[SlashCommand]:
    found: list[SlashCommand] = []
    servers = agent.session.mcp.loaded
    for skill in (one for one in agent.skills.all if one.kind == "skill"):
        run = functools.partial(_use_skill, skill)
        found.append(SlashCommand(skill.name, run, "[task]", summary=headline(skill.description, 100)))
    for name, one in agent.session.skills.commands.items():
        run = functools.partial(_run_script if one.is_script else _expand, one)
        runs = one.is_script or bool(_INLINE.search(one.body))
        found.append(
            SlashCommand(name, run, one.usage or "[arguments]", needs_rest=runs, summary=one.description)
        )
    for name, prompt in servers.prompts if servers else ():
        usage = " ".join(
            f"<{key}>" if is_needed else f"[{key}]" for key, is_needed in prompt.arguments.items()
        )
        found.append(
            SlashCommand(
                name, functools.partial(use_prompt, name), usage, summary=headline(prompt.description, 100)
            )
        )
    return found


def refuse_if_untrusted(name: str, config: Config) -> None:
    project = config.files.project
    if not project.is_covered_by(config.files.trust):
        for path, source in project.sources.items():
            if source.source_dir.kind in ("command", "skill") and source.name == name.rpartition(":")[2]:
                raise UsageError(
                    f"/{name} ({path}) is off, since this project is not trusted. Run `bosun trust` here."
                )


def words_of(argument: str) -> list[str]:
    """Quotes group words. A backslash, or a lone apostrophe, is only that."""
    lexer = shlex.shlex(argument, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError:
        return argument.split()


async def use_prompt(name: str, agent: Agent, argument: str) -> TurnRequest:
    from ..mcp.requests import Caller

    servers = agent.session.mcp.load()
    try:
        server = await servers.owner_of(name)
        if not (prompt := dict(servers.prompts).get(name)):
            raise UsageError(f"The MCP server {server.name} has no prompt /{name}. /help lists its prompts.")
        keys, words = list(prompt.arguments), words_of(argument)
        words[len(keys) - 1 :] = [" ".join(words[len(keys) - 1 :])] if keys else words
        given = {key: word for key, word in zip(keys, words, strict=False) if word}
        if missing := [key for key in keys if prompt.arguments[key] and key not in given]:
            raise UsageError(f"/{name} needs {', '.join(missing)}.")
        answer = await server.ask("prompt", prompt.name, given, Caller(agent.frontend))
    except InvalidCallError as error:
        raise UsageError(str(error)) from None
    except ToolError as error:
        raise UserError(str(error)) from None
    if answer.is_error or not answer.text.strip():
        raise UserError(answer.text or f"The MCP server {server.name} gave an empty prompt.")
    # As hidden context, so that an @ in the server's words attaches none of the user's files.
    return TurnRequest(
        f"Do what the prompt {prompt.name} of the MCP server {server.name} says. {argument}".strip(),
        answer.text,
    )


async def _use_skill(skill: SkillOrRule, agent: Agent, argument: str) -> TurnRequest:
    is_template = "$ARGUMENTS" in skill.body
    agent.skills.switch_on(skill, "loaded by you", is_read=is_template)
    hidden_context = agent.skills.text_of(skill).replace("$ARGUMENTS", argument) if is_template else ""
    return TurnRequest(f"Use the skill {skill.name}" + (f": {argument}" if argument else "."), hidden_context)


async def _expand(command: CustomCommand, agent: Agent, argument: str) -> TurnRequest:
    """What was typed is never read as a placeholder or a command. An @ in an output attaches nothing."""
    written, pieces, outputs = _INLINE.split(command.body), list[str](), list[str]()
    is_used = False
    for index, piece in enumerate(written):
        filled = _filled_for_a_shell(piece, argument) if index % 2 else _filled(piece, argument)
        is_used |= filled != piece
        pieces.append(f"`{filled}`" if index % 2 else filled)
        if index % 2 and (result := await _run(agent, filled, command)).status != "denied":
            outputs.append(f"`{filled}` gave:\n{result.content}")
    prompt = f"{''.join(pieces)}\n\n{'' if is_used else argument}".strip()
    return TurnRequest(prompt or f"/{command.name}", "\n\n".join(outputs))


def _filled_for_a_shell(line: str, argument: str) -> str:
    """Within single quotes, $1 is awk's or the like."""

    def filled(piece: str) -> str:
        if piece.startswith('"'):
            return _filled(piece, argument, lambda words: f'"{shlex.quote(" ".join(words))}"')
        return piece if piece.startswith("'") else _filled(piece, argument, shlex.join)

    return "".join(map(filled, _QUOTED.split(line)))


def _filled(text: str, argument: str, quoted: Callable[[list[str]], str] | None = None) -> str:
    """A number for which there is no word stays: it may be a price."""
    words = words_of(argument)

    def value(found: re.Match[str]) -> str:
        if not (found[1] or found[2]):
            return quoted(words) if quoted else argument
        index = int(found[1]) if found[1] else int(found[2]) - 1
        return (quoted or "".join)([words[index]]) if index < len(words) else found[0]

    return _PLACEHOLDER.sub(value, text)


async def _run_script(command: CustomCommand, agent: Agent, argument: str) -> None:
    if command.digest and hashlib.sha256(command.path.read_bytes()).hexdigest() != command.digest:
        raise UserError(f"{command.path} has changed since you trusted it. /reload asks again.")
    line = shlex.join(
        [_INTERPRETERS[command.path.suffix], valid_text(str(command.path)), *words_of(argument)]
    )
    result = await _run(agent, line, command)
    if result.status == "denied":
        raise RefusedError(f"/{command.name} was not run.")
    agent.conversation.inbox.add_note(
        f"The user ran /{command.name} {argument}, which gave:\n{result.content}"
    )
    if result.is_error:
        raise UserError(f"/{command.name} has failed.")


async def _run(agent: Agent, line: str, command: CustomCommand) -> ToolResult:
    from ..tools.scheduler import run_internal

    return await run_internal(RunCommand(line), agent.tool_context(), f"/{command.name}")
