"""Reading an agent file, bosun's or Claude Code's."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, cast, get_args

import msgspec

from ...protocol.text import valid_text
from ..errors import did_you_mean
from ..permissions.roles import AGENT_ALIASES, AGENTS, Role, role_name
from ..settings.frontmatter import FrontmatterError, flag_of, names_in, split, text_of
from ..settings.schema import CLAUDE_PERMISSIONS, Effort, Permission
from ..settings.sources import Source
from ..settings.validation import Unused
from ..tool_names.aliases import ALIASES, canonical_name, tools_named
from ..tool_names.builtin import READ_ONLY_TOOLS, TOOL_NAMES, is_tool
from ..tool_names.mcp import MCP
from .types import NO_SUCH_FIELD, with_variables

_LIMITED_SHELL = re.compile(r"(?:Bash|run_command)\((.+)\)")
_RUN_COMMANDS = {"check_work", "run_with_secrets", "start_server", "send_input"}
_MODEL_ALIASES = {"": None, "inherit": None, "default": None, "best": "opus", "opusplan": "sonnet"}
_UNSUPPORTED = ("memory", "initialPrompt", "color", "allowed-tools")


def roles_in(sources: Iterable[Source], warnings: list[str]) -> Iterator[Role]:
    for source in sources:
        path = source.path
        try:
            yield (role := parse_role(source))
            slips = [(name, did_you_mean(name, [*ALIASES, *TOOL_NAMES], 0.75)) for name in role.unknown_tools]
            warnings += (
                f"{path}: no tool is called {name}.{hint}" for name, hint in slips if hint and name.isalpha()
            )
        except FrontmatterError as error:
            warnings.append(f"Skipped {path}, which {error}.")


def parse_role(source: Source) -> Role:
    path, (fields, body), plugin = source.path, split(source.content), source.source_dir.plugin
    if not (name := role_name(text_of(fields, "name") or path.stem)):
        raise FrontmatterError("needs a name with a letter or a digit in it")
    name = role_name(f"{plugin}:{name}")
    if name in AGENTS or name in AGENT_ALIASES:
        raise FrontmatterError(f"has the name {name}, which is reserved. Give it another")
    listed, barred = names_in(fields, "tools"), names_in(fields, "disallowedTools") or []
    commands = _commands_in(fields, listed or [])
    # Another name with a pattern never gives the whole tool, but does withhold it.
    plain = [one for one in listed or () if not _LIMITED_SHELL.fullmatch(one)]
    given = [*map(canonical_name, plain), *(["run_command"] if commands else [])]
    named_servers = tuple(_servers_in(fields, source))
    given += (MCP + server for server in named_servers)
    tools = None if listed is None or listed == ["*"] else _known(given)
    withheld = _known(tool for name in barred for tool in tools_named(name.partition("(")[0]))
    servers = names_in(fields, "mcp_servers")
    only_reads = tools is not None and not servers and tools <= set(READ_ONLY_TOOLS)
    permission, model = permission_in(fields), valid_text(text_of(fields, "model")).removesuffix("[1m]")
    return Role(
        name,
        valid_text(text_of(fields, "description")),
        with_variables(body, source.source_dir.plugin_variables),
        flag_of(fields, "read_only") or only_reads or permission == "readonly",
        tools,
        withheld | (_RUN_COMMANDS if "run_command" in withheld else set[str]()),
        _MODEL_ALIASES.get(model, model),
        path,
        tuple(name for name in plain if name != "*" and not is_tool(name)),
        permission,
        commands,
        None if servers is None else tuple(servers),
        max_steps=_typed(fields, "maxTurns", Annotated[int, msgspec.Meta(ge=1)], "a whole number above 0"),
        effort=cast(Effort, effort) if (effort := fields.get("effort")) in get_args(Effort) else None,
        skills=tuple(names_in(fields, "skills") or ()),
        is_isolated=fields.get("isolation") == "worktree",
        is_background=flag_of(fields, "background"),
        named_servers=named_servers,
        layer=source.layer,
        unused=tuple(Unused(str(path), key, reason) for key, reason in _unused_fields(fields, bool(plugin))),
    )


def _typed(fields: dict[str, Any], name: str, kind: Any, what: str) -> Any:
    try:
        return msgspec.convert(fields[name], kind, strict=False) if fields.get(name) else None
    except msgspec.ValidationError:
        raise FrontmatterError(f"must give {name} as {what}") from None


def _servers_in(fields: dict[str, Any], source: Source) -> list[str]:
    """Claude Code's mcpServers adds to its tools, where mcp_servers limits them."""
    written = [] if source.source_dir.plugin else fields.get("mcpServers", [])
    entries = written if isinstance(written, list) else [written]
    named = (name for entry in entries if isinstance(entry, str) for name in entry.replace(",", " ").split())
    return [*named, *source.settings.get("mcp_servers", ())]


def _unused_fields(fields: dict[str, Any], is_plugins: bool) -> Iterator[tuple[str, str]]:
    yield from ((key, NO_SUCH_FIELD) for key in _UNSUPPORTED if fields.get(key))
    for key in ("hooks", "mcpServers") if is_plugins else ():
        if fields.get(key):
            yield key, "As in Claude Code, a plugin's agent has no hooks or servers of its own."
    if fields.get("permissionMode", "") not in ("", "plan", "default", "manual"):
        yield "permissionMode", "An agent file can only tighten your permission mode."
    if fields.get("effort", "") not in ("", *get_args(Effort)):
        yield "effort", f"It must be one of {', '.join(get_args(Effort))}."
    if fields.get("isolation", "") not in ("", "worktree"):
        yield "isolation", "It must be worktree."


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
