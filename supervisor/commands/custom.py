"""The commands that come from files and servers: prompts, scripts, skills and MCP prompts."""

import functools
import hashlib
import re
import shlex
from typing import NamedTuple

from ...protocol.conversation import ToolResult
from ...protocol.text import headline, valid_text
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from ..errors import InvalidCallError, RefusedError, ToolError, UsageError, UserError
from ..settings.config import Config
from ..skills.types import INLINE_COMMAND, CustomCommand, SkillOrRule, with_variables
from ..tools.builtin.shell import RunCommand
from .arguments import Arguments, words_of
from .base import SlashCommand

_INTERPRETERS = {".sh": "bash", ".bash": "bash", ".py": "python3"}


def custom_commands(agent: Agent) -> list[SlashCommand]:
    found: list[SlashCommand] = []
    servers = agent.session.mcp.loaded
    for name, skill in agent.session.skills.by_any_name.items():
        if skill.kind == "skill" and skill.is_command:
            run, runs = functools.partial(_use_skill, skill), bool(re.search(INLINE_COMMAND, skill.body))
            summary = headline(skill.description, 100)
            found.append(SlashCommand(name, run, skill.usage or "[task]", needs_rest=runs, summary=summary))
    for name, one in agent.session.skills.commands.items():
        run = functools.partial(_run_script if one.is_script else _expand, one)
        runs = one.is_script or bool(re.search(INLINE_COMMAND, one.body))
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
    arguments = Arguments.for_template(
        skill.body, argument, skill.argument_names, positions=skill.takes_positions
    )
    text, outputs, is_used = await _rendered(skill, arguments, agent)
    is_template = is_used or bool(outputs)
    agent.skills.switch_on(skill, "loaded by you", is_read=is_template)
    return TurnRequest(
        f"Use the skill {skill.name}" + (f": {argument}" if argument else "."),
        f"{agent.skills.heading_of(skill)}\n{text}\n\n{outputs}".strip() if is_template else "",
        rules=agent.skills.rules_of(skill.layer),
    )


async def _expand(command: CustomCommand, agent: Agent, argument: str) -> TurnRequest:
    """An @ in an output attaches nothing."""
    arguments = Arguments.for_template(
        command.body, argument, command.argument_names, positions=True, keywords=command.takes_keywords
    )
    text, outputs, is_used = await _rendered(command, arguments, agent)
    prompt = f"{text}\n\n{'' if is_used else argument}".strip()
    if command.layer.project or command.layer.plugin_variables:
        from ..tools.mentions import mentioned_in

        typed = {*mentioned_in([argument]), *words_of(argument)}
        agent.conversation.inbox.not_the_users.update(set(mentioned_in([prompt])) - typed)
    return TurnRequest(prompt or f"/{command.name}", outputs, rules=agent.skills.rules_of(command.layer))


class _Rendered(NamedTuple):
    text: str
    outputs: str  # Of its inline commands.
    is_used: bool  # Whether a placeholder was filled.


async def _rendered(template: SkillOrRule | CustomCommand, arguments: Arguments, agent: Agent) -> _Rendered:
    """What was typed is never read as a placeholder or a command."""
    body = with_variables(template.body, agent.skills.variables_for(template.path, template.layer))
    pieces, outputs, is_used = list[str](), list[str](), False
    for index, piece in enumerate(re.split(INLINE_COMMAND, body)):
        if piece is None:  # Of a command's two forms, the other.
            continue
        filled = arguments.fill_for_a_shell(piece) if index % 3 else arguments.fill(piece)
        is_used |= filled.replace("\\$", "$") != piece.replace("\\$", "$")
        pieces.append(f"`{filled}`" if index % 3 else filled)
        if index % 3 and (result := await _run(agent, filled, template)).status != "denied":
            outputs.append(f"`{filled}` gave:\n{result.content}")
    return _Rendered("".join(pieces), "\n\n".join(outputs), is_used)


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


async def _run(agent: Agent, line: str, command: SkillOrRule | CustomCommand) -> ToolResult:
    from ..tools.scheduler import run_internal

    with agent.permissions.under_rules(agent.skills.rules_of(command.layer)):
        return await run_internal(RunCommand(line), agent.tool_context(), f"/{command.name}")
