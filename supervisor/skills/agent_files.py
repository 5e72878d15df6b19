"""Reading an agent file, bosun's or Claude Code's."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast, get_args

from ...protocol.text import valid_text
from ..errors import did_you_mean
from ..permissions.roles import AGENT_ALIASES, AGENTS, Role, role_name
from ..settings.frontmatter import FrontmatterError, flag_of, names_in, split, text_of
from ..settings.schema import CLAUDE_PERMISSIONS, Permission
from ..tool_names.aliases import ALIASES, canonical_name, tools_named
from ..tool_names.builtin import READ_ONLY_TOOLS, TOOL_NAMES, is_tool

_LIMITED_SHELL = re.compile(r"(?:Bash|run_command)\((.+)\)")
_RUN_COMMANDS = {"check_work", "run_with_secrets", "start_server", "send_input"}


def roles_in(files: Iterable[tuple[Path, bytes]], warnings: list[str]) -> Iterator[Role]:
    for path, content in files:
        try:
            yield (role := parse_role(path, content))
            if split(content)[0].get("hooks"):
                warnings.append(f"{path}: an agent's own hooks are not run. Move them to your settings.")
            slips = [(name, did_you_mean(name, [*ALIASES, *TOOL_NAMES], 0.75)) for name in role.unknown_tools]
            warnings += (
                f"{path}: no tool is called {name}.{hint}" for name, hint in slips if hint and name.isalpha()
            )
        except FrontmatterError as error:
            warnings.append(f"Skipped {path}, which {error}.")


def parse_role(path: Path, content: bytes) -> Role:
    fields, body = split(content)
    if not (name := role_name(text_of(fields, "name") or path.stem)):
        raise FrontmatterError("needs a name with a letter or a digit in it")
    if name in AGENTS or name in AGENT_ALIASES:
        raise FrontmatterError(f"has the name {name}, which is reserved. Give it another")
    listed, barred = names_in(fields, "tools"), names_in(fields, "disallowedTools") or []
    commands = _commands_in(fields, listed or [])
    # Another name with a pattern never gives the whole tool, but does withhold it.
    plain = [one for one in listed or () if not _LIMITED_SHELL.fullmatch(one)]
    given = [*map(canonical_name, plain), *(["run_command"] if commands else [])]
    tools = None if listed is None or listed == ["*"] else _known(given)
    withheld = _known(tool for name in barred for tool in tools_named(name.partition("(")[0]))
    servers = names_in(fields, "mcp_servers")
    only_reads = tools is not None and not servers and tools <= set(READ_ONLY_TOOLS)
    permission, model = permission_in(fields), valid_text(text_of(fields, "model"))
    return Role(
        name,
        valid_text(text_of(fields, "description")),
        body,
        flag_of(fields, "read_only") or only_reads or permission == "readonly",
        tools,
        withheld | (_RUN_COMMANDS if "run_command" in withheld else set[str]()),
        None if model in ("", "inherit") else model,
        path,
        tuple(name for name in plain if name != "*" and not is_tool(name)),
        permission,
        commands,
        None if servers is None else tuple(servers),
    )


def permission_in(fields: dict[str, Any]) -> Permission:
    """Of Claude Code's modes, only `plan` is meant as a limit."""
    written = text_of(fields, "permission") or ("plan" if fields.get("permissionMode") == "plan" else "auto")
    if (permission := CLAUDE_PERMISSIONS.get(written, written)) not in get_args(Permission):
        raise FrontmatterError(f"must give permission as one of {', '.join(get_args(Permission))}")
    return cast(Permission, permission)


def _commands_in(fields: dict[str, Any], tools: list[str]) -> tuple[str, ...] | None:
    written = fields.get("commands", "")
    own = written.split(",") if isinstance(written, str) else written
    if not (isinstance(own, list) and all(isinstance(one, str) for one in own)):
        raise FrontmatterError("must give commands as a list, such as [git log, pytest]")
    is_whole = "run_command" in map(canonical_name, tools)
    of_tools = [] if is_whole else [found[1] for name in tools if (found := _LIMITED_SHELL.fullmatch(name))]
    commands = tuple(valid_text(one.strip()) for one in (*own, *of_tools) if one.strip())
    return commands if commands or written != "" else None


def _known(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name in names if is_tool(name)) - {"load_tools"}
