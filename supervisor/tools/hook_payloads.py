"""What hooks are told of a tool call. Each is shown the call under the names that it expects."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from ..errors import InvalidCallError, RefusedError
from ..hooks.dispatch import HookCall, run_hooks
from ..permissions.hook_decision import HookDecision, joined
from ..permissions.rules import rule_in
from ..permissions.types import Effects
from ..secrets.patterns import PLACEHOLDER
from ..settings.hooks import Hook
from ..tool_names.aliases import ALIASES, ARGUMENT_ALIASES, tools_named, translate_arguments
from ..tool_names.mcp import MCP
from .base import Result, Tool, ToolContext
from .parsing import parse_arguments
from .registry import find_tool

_SHELL = "run_command"
_MUST_BE_NAMED = ("finish", "exit_plan")  # A guard that refused these would leave a turn no way to end.
_CLAUDES_FIELDS = {
    "role": "subagent_type",
    "outside_sandbox": "dangerouslyDisableSandbox",
    "background": "run_in_background",
}


class PreToolResult(NamedTuple):
    tool: Tool  # As it now is.
    decision: HookDecision


async def before(
    event: Literal["PreToolUse", "PermissionRequest"], tool: Tool, call: ToolContext
) -> PreToolResult:
    """Where a hook changes the input, the others judge the call again as it has become."""
    hooks, files = call.hooks.hooks_for(event), _files_of(tool.effects(call.paths))
    hook_calls = list(_hook_calls(hooks, tool, call, files))
    decisions = await run_hooks(hook_calls, call.hooks)
    decision = _about_all_files(hook_calls, decisions, len(files))
    changer = next((index for index, one in enumerate(decisions) if one.updated_input), None)
    if changer is None or decision.denies or decision.halt:
        return PreToolResult(tool, decision)
    (hook, fields), change = hook_calls[changer], decisions[changer]
    tool = await _updated(tool, fields["tool_input"], change, call.tools).completed(call).prepared(call)
    guards = [one for one in call.hooks.hooks_for("PreToolUse") if one is not hook]
    files = _files_of(tool.effects(call.paths))
    hook_calls = list(_hook_calls(guards, tool, call, files))
    again = _about_all_files(hook_calls, await run_hooks(hook_calls, call.hooks), len(files))
    return PreToolResult(tool, joined([change, again]))


async def after(tool: Tool, effects: Effects, result: Result, call: ToolContext) -> HookDecision:
    """Claude Code's expect a call that has succeeded, and a file that is there."""
    files = list(effects.writes) or _files_of(effects)
    is_expected = not result.failed and (not effects.changed_paths or any(map(Path.is_file, files)))
    hooks = [one for one in call.hooks.hooks_for("PostToolUse") if is_expected or not one.is_claudes]
    response: dict[str, Any] = {
        "content": result.text,
        "is_error": result.failed,
        "success": not result.failed,
    }
    if effects.command is not None:
        response |= {"stdout": result.text, "stderr": "", "interrupted": False}
    hook_calls = [
        (hook, {**fields, "tool_response": response})
        for hook, fields in _hook_calls(hooks, tool, call, files)
    ]
    return joined(await run_hooks(hook_calls, call.hooks))


def _files_of(effects: Effects) -> list[Path]:
    return list(dict.fromkeys((*effects.removes, *effects.writes, *effects.reads)))


def _about_all_files(
    hook_calls: Sequence[HookCall], decisions: list[HookDecision], count: int
) -> HookDecision:
    """An allowance for one file of a call is none for the others."""
    allowed = {
        one["tool_input"].get("file_path")
        for (_, one), its in zip(hook_calls, decisions, strict=True)
        if its.action == "allow"
    }
    decision = joined(decisions)
    return replace(decision, action="") if decision.action == "allow" and len(allowed) < count else decision


def _hook_calls(
    hooks: Sequence[Hook], tool: Tool, call: ToolContext, files: list[Path]
) -> Iterator[HookCall]:
    effects, own = tool.effects(call.paths), tool.own_name()
    command = effects.typed[1] if effects.typed else effects.command
    names = _names_for(own, has_command=command is not None)
    ran: list[tuple[object, ...]] = []
    for hook in hooks:
        matched = [name for name in names if hook.matches(name)]
        if not matched or (hook.matches_all and own in _MUST_BE_NAMED):
            continue
        name = next((one for one in matched if one[0].isupper()), own) if hook.is_claudes else own
        for file in files or [None]:
            key = (hook.handler, hook.is_claudes, call.executor.local_folder(hook.project), file)
            if key in ran or not _meets_condition(hook, names, effects, file, call):
                continue
            ran.append(key)
            yield (
                hook,
                {"tool_name": name, "tool_input": _input_of(tool, command, file), "tool_use_id": call.id},
            )


def _names_for(tool: str, *, has_command: bool) -> list[str]:
    """Its own first, then those that mean it exactly, then those that cover it."""
    ours = [tool, _SHELL] if has_command and tool != _SHELL else [tool]
    exact = [name for name, alias in ALIASES.items() if alias.tool in ours]
    covering = [name for name in ALIASES if tool in tools_named(name)]
    return list(dict.fromkeys([*ours, *exact, *covering]))


def _meets_condition(
    hook: Hook, names: list[str], effects: Effects, file: Path | None, call: ToolContext
) -> bool:
    """In doubt, the hook runs."""
    rule = rule_in(
        hook.handler.condition, "ask", "a hook", (str(call.executor.local_folder(hook.project)), "/")
    )
    if rule is None or not rule.is_for(*names):
        return rule is None
    if subject := effects.query or effects.role or effects.skill:
        return rule.matches_command(subject) or rule.matches_command(subject.title())
    if effects.host:
        return rule.matches_host(effects.host)
    if (command := effects.typed[1] if effects.typed else effects.command) is None:
        return file is None or rule.matches_path(file) or rule.matches_command(file.name)
    from ..shell_analysis.analysis import inspect_command

    parts = inspect_command(command, call.workspace.root, call.executor.command_env).parts
    forms = [command, *(form for part in parts for form in (part.text, *part.spellings))]
    return not parts or any(map(rule.matches_command, forms))


def _input_of(tool: Tool, command: str | None, file: Path | None) -> dict[str, Any]:
    given = tool.as_input()
    if tool.own_name().startswith(MCP):
        return given
    theirs = {name: value for ours, name in _CLAUDES_FIELDS.items() if (value := getattr(tool, ours, None))}
    return (
        given
        | theirs
        | ({"command": command} if command is not None else {})
        | ({"file_path": str(file)} if file else {})
    )


def _updated(
    tool: Tool, shown: dict[str, Any], change: HookDecision, tools: Mapping[str, type[Tool]]
) -> Tool:
    """It was shown some values under two names, and the one that it has changed counts."""
    name, updated = tool.own_name(), change.updated_input or {}
    try:
        if PLACEHOLDER in str(updated) and PLACEHOLDER not in str(shown):
            raise InvalidCallError(f"It would put {PLACEHOLDER} in the place of a secret.")
        if name.startswith(MCP):
            return parse_arguments(name, updated, tools)
        named = {*updated, *(ARGUMENT_ALIASES.get(key) for key in updated)}
        kept = {key: value for key, value in tool.as_input().items() if key in named}
        changed = {key: value for key, value in updated.items() if shown.get(key) != value}
        return parse_arguments(
            name, kept | translate_arguments(changed, find_tool(tools, name).__struct_encode_fields__), tools
        )
    except InvalidCallError as error:
        raise RefusedError(
            f"The hook `{change.by}` changed the input to one that cannot be used. {error}"
        ) from None
