"""The table of slash commands. A new one is a function and a row here."""

import functools
from typing import get_args

from msgspec.structs import replace

from ...protocol import PRIVACY
from ...protocol.interaction import Commands, Info, Table, Theme
from ...protocol.mcp import MCP_ACTIONS
from ...protocol.teams import TEAM_WORDS
from ..agent.state import Agent
from ..errors import UsageError, did_you_mean
from ..permissions.roles import AGENTS
from ..settings.presets import PRESETS
from ..settings.schema import Permission, SandboxMode
from ..tool_names.mcp import MCP
from . import (
    agents,
    conversation,
    extensions,
    goal,
    landing,
    memory,
    models,
    modes,
    permissions,
    processes,
    repository,
    sandbox,
    sessions,
    subagents,
    team,
    undo,
    usage,
    workflows,
)
from .base import SlashCommand
from .custom import custom_commands, refuse_if_untrusted, use_prompt

SHADOWED = "custom:"  # Before the name of a custom command that a built-in one has.

_KEYS = (
    ("Enter", "send; while the agent works, the message joins its next request"),
    ("Shift+Enter, Ctrl+J, \\ Enter", "new line"),
    ("Esc", "stop the turn and its commands"),
    ("Esc Esc", "rewind to an earlier prompt"),
    ("Shift+Tab", "switch between build, plan and brainstorm"),
    ("↑ ↓, Ctrl+R", "earlier messages; ↑ also takes back one that is waiting"),
    ("@name, @kb:name", "attach a file, an image, or a function or class"),
    ("!command", "run a command of your own"),
    ("Ctrl+B", "send the running command or subagents to the background"),
    ("Ctrl+O, click", "expand output and thinking"),
    ("Ctrl+T", "show the next subagent or teammate, and write to it"),
    ("Ctrl+V", "attach the image on the clipboard"),
    ("Ctrl+G", "write the message in $EDITOR"),
    ("PgUp, PgDn, wheel", "scroll; drag to select and copy"),
    ("Ctrl+D, Ctrl+C twice", "quit"),
)
_ANSWERS = (
    ("y", "allow it once"),
    ("s, a", "allow what the question names: for this session, or always in this project"),
    ("d [reason]", "refuse, and tell the model why"),
    ("Esc", "refuse, and stop the turn"),
)


async def help_(agent: Agent, _: str) -> None:
    """List the commands and keys."""
    frontend = agent.frontend
    for title, commands in (
        ("Commands", COMMANDS),
        ("Skills, and commands of your own", _custom(agent)),
    ):
        infos = (command.info for command in commands.values())
        await frontend.emit(Table(title, tuple((f"/{i.name} {i.usage}".strip(), i.summary) for i in infos)))
    await frontend.emit(Table("Keys", _KEYS))
    await frontend.emit(Table("Approvals: type the answer, then Enter", _ANSWERS))
    await frontend.emit(Info(PRIVACY))


_TABLE = (
    SlashCommand("help", help_),
    SlashCommand(
        "undo",
        undo.undo,
        "[latest|all|git|<id>]",
        ("latest", "all", "git"),
        needs_rest=True,
        changes_files=True,
    ),
    SlashCommand("redo", undo.redo, needs_rest=True, changes_files=True),
    SlashCommand("rewind", undo.rewind, needs_rest=True, changes_files=True),
    SlashCommand("checkpoints", undo.checkpoints),
    SlashCommand("diff", repository.diff, "[turn|<ref>] [path]", ("turn",)),
    SlashCommand("mode", modes.mode, "[build|plan|brainstorm]", modes.MODES),
    SlashCommand("plan", modes.plan, "[task]"),
    SlashCommand("build", modes.build, "[task]"),
    SlashCommand("brainstorm", modes.brainstorm, "[question]"),
    SlashCommand("goal", goal.goal, "[<condition>|pause|resume|clear]", goal.ACTIONS),
    SlashCommand(
        "review",
        repository.review,
        "[--base <ref>|--staged] [focus]",
        ("--base", "--staged"),
        needs_rest=True,
    ),
    SlashCommand("commit", repository.commit, "[what to say]", needs_rest=True),
    SlashCommand("pr", repository.pr, "[base]", needs_rest=True),
    SlashCommand("init", repository.init, "[agents-md]", ("agents-md",), needs_rest=True),
    SlashCommand("agent", agents.agent_, "[name]", tuple(AGENTS), needs_rest=True),
    *agents.SHORTCUTS,
    SlashCommand("team", team.team, "[<recipe> [task]|pause|resume|stop|tell <name> <text>]", TEAM_WORDS),
    SlashCommand("agents", subagents.agents),
    SlashCommand("helpers", subagents.helpers, "[<name>|stop <name>|tell <name> <text>]", ("stop", "tell")),
    SlashCommand("attempts", subagents.attempts, "<n> <task>", needs_rest=True),
    SlashCommand("apply", subagents.apply, "[branch]", needs_rest=True),
    SlashCommand("land", landing.land, "[<name>|--all]", ("--all",), needs_rest=True, changes_files=True),
    SlashCommand("schedule", workflows.schedule, "<delay> <task>"),
    SlashCommand("loop", workflows.loop, "<interval> <task>"),
    SlashCommand("workflows", workflows.workflows, "[i<id>|c<id>]"),
    SlashCommand("ps", processes.ps, "[kill [pid]]", ("kill",)),
    SlashCommand("model", models.model, "[provider|address] [model]", tuple(PRESETS), needs_rest=True),
    SlashCommand("effort", models.effort, "[level]", models.EFFORTS),
    SlashCommand("login", models.login, needs_rest=True),
    SlashCommand("local", models.local),
    SlashCommand("cost", usage.cost),
    SlashCommand("context", usage.context),
    SlashCommand("compact", usage.compact, "[what to keep]", needs_rest=True),
    SlashCommand(
        "permissions",
        permissions.permissions,
        "[mode|default <mode>|list|remove <entry>|reset]",
        (*get_args(Permission), *permissions.ACTIONS),
    ),
    SlashCommand("sandbox", sandbox.sandbox, "[auto|require|off|status]", (*get_args(SandboxMode), "status")),
    SlashCommand("add-dir", sandbox.add_dir, "[path]"),
    SlashCommand("btw", conversation.btw, "<note>"),
    SlashCommand("ask", conversation.ask, "<question>", needs_rest=True),
    SlashCommand("memory", memory.memory, "[add <note>|edit <n>|remove <n>|clear]", memory.ACTIONS),
    SlashCommand("skills", extensions.skills),
    SlashCommand("skill", extensions.skill, "load|unload <name>", extensions.SWITCHES),
    SlashCommand("mcp", extensions.mcp, "[name|add|remove|login|logout|reload]", MCP_ACTIONS),
    SlashCommand("config", extensions.config, "<what to change>", needs_rest=True),
    SlashCommand("reload", extensions.reload, needs_rest=True),
    SlashCommand("trace", extensions.trace),
    SlashCommand("copy", conversation.copy),
    SlashCommand("clear", conversation.clear, needs_rest=True),
    SlashCommand("new", conversation.new, needs_rest=True, closes_session=True),
    SlashCommand("resume", sessions.resume, "[id|name]", needs_rest=True, closes_session=True),
    SlashCommand("fork", sessions.fork, "[name]", needs_rest=True, closes_session=True),
    SlashCommand("rename", sessions.rename, "<name>"),
    SlashCommand("export", sessions.export, "[file]"),
    SlashCommand("theme", conversation.theme, "[auto|dark|light|ansi]", get_args(Theme)),
    SlashCommand("doctor", models.doctor),
    SlashCommand("detach", sessions.detach),
    SlashCommand("quit", conversation.quit_, closes_session=True, at_rest=landing.quit_),
)
COMMANDS = {command.name: command for command in _TABLE}
_OTHER_NAMES = {
    "exit": "quit",
    "permission": "permissions",
    "models": "model",
    "usage": "cost",
    "subagents": "helpers",
}


def is_built_in(name: str) -> bool:
    return name in COMMANDS or name in _OTHER_NAMES


def _custom(agent: Agent) -> dict[str, SlashCommand]:
    named = {SHADOWED * is_built_in(one.name) + one.name: one for one in custom_commands(agent)}
    return {name: replace(one, name=name) for name, one in named.items()}


async def publish_commands(agent: Agent) -> None:
    await agent.frontend.emit(Commands(tuple(one.info for one in (COMMANDS | _custom(agent)).values())))


def find_command(name: str, agent: Agent | None = None) -> SlashCommand:
    commands = COMMANDS | (_custom(agent) if agent else {})
    if command := commands.get(_OTHER_NAMES.get(name, name)):
        return command
    if name.startswith(MCP):  # Its server may not have connected yet.
        return SlashCommand(name, functools.partial(use_prompt, name), "[arguments]")
    if agent:
        refuse_if_untrusted(name, agent.config)
    hint = did_you_mean(f"/{name}", (f"/{known}" for known in commands))
    raise UsageError(f"There is no command /{name}.{hint or ' /help lists them.'}")
