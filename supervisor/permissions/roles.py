"""What a helper or the conversation can be: a few roles that are built in, and one for each agent file."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from ..settings.schema import Permission
from ..settings.sources import Source
from ..shell_analysis.script import Script
from ..tool_names.aliases import is_among
from ..tool_names.mcp import MCP
from .restrictions import restricting
from .rules import Rule
from .types import Facts, Finding, Level, Policy, Verdict


class Role(msgspec.Struct, frozen=True):
    name: str
    description: str
    instructions: str
    is_read_only: bool = False
    tools: frozenset[str] | None = None  # None is all that its parent has.
    withheld: frozenset[str] = frozenset()
    model: str | None = None
    path: Path | None = None
    unknown_tools: tuple[str, ...] = ()
    permission: Permission = "auto"  # At most.
    commands: tuple[str, ...] | None = None  # All that its shell may run.
    servers: tuple[str, ...] | None = None  # The MCP servers that it has, besides those in `tools`.

    def allows(self, tool: str) -> bool:
        if is_among(tool, self.withheld):
            return False
        if self.servers is not None and tool.startswith(MCP):
            return is_among(tool, [*(MCP + name for name in self.servers), *(self.tools or ())])
        return self.tools is None or is_among(tool, self.tools)

    def has_server(self, name: str) -> bool:
        return self.servers is None or name in self.servers

    @property
    def at_most(self) -> Permission:
        return "readonly" if self.is_read_only else self.permission


ENGINEER = Role(
    "engineer",
    "Changes files and runs commands",
    "Carry the task out in full, and run what shows that it works.",
)
RESEARCHER = Role(
    "researcher",
    "Reads and searches, and changes nothing",
    "Find out what is asked. Give the evidence as path:line, and say what you could not establish.",
    is_read_only=True,
)
BUILT_IN = {role.name: role for role in (ENGINEER, RESEARCHER)}
# What other agents call them.
OTHER_NAMES = {"general-purpose": ENGINEER, "explore": RESEARCHER, "plan": RESEARCHER}

_READING = frozenset({
    "read_file", "read_many_files", "list_dir", "grep_files", "find_files", "todo_write", "load_skill",
    "load_tools", "fetch_url", "web_search", "headless_browser", "screenshot_url", "open_browser",
})  # fmt: skip
CODE = Role("code", "Edits files and runs commands", "")
CHAT = Role(
    "chat",
    "Reads and answers, and changes nothing",
    "You read, and answer. If the user wants a change, say how to make it, and that /code lets you.",
    is_read_only=True,
    tools=_READING | {"run_command", "read_server_log", "stop_server", "team_start"},
)
PA = Role(
    "pa",
    "Keeps notes, and uses the web and the servers in pa_servers",
    "You are now a personal assistant: look things up, keep notes with scratchpad and save_memory, and act "
    "through your MCP tools. Before you send or publish anything for the user, show them the words.",
    tools=_READING | {"save_memory", "mcp_resource"},
)
AGENTS = {role.name: role for role in (CODE, CHAT, PA)}  # Only the conversation wears these.
AGENT_ALIASES = {"dev": CODE.name, "ai": CHAT.name, "assistant": PA.name}


def role_name(written: str) -> str:
    """It becomes part of the names of folders and branches."""
    return "-".join(re.findall(r"\w+", written.lower()))[:48]


def load_roles(sources: Iterable[Source], warnings: list[str]) -> dict[str, Role]:
    """Of two with one name, the project's wins over the user's, and bosun's folder over Claude Code's."""
    files = [(source.path, source.content) for source in sources if source.shelf.kind == "agent"]
    if not files:
        return BUILT_IN
    from ..skills.agent_files import roles_in  # YAML is slow to import.

    return BUILT_IN | {role.name: role for role in roles_in(files, warnings)}


# MERGED The gate's verdict on starting a helper, on a role's commands, and on what isolation forbids.

_SHARED = {
    "git stash": "The stash is shared with the user and with other helpers. To set changes aside, commit "
    "them, or save them with `git diff > file` and take them back with `git apply -R file`.",
    "git worktree": "The list of worktrees is the user's. Work in the one that you have.",
}


def judge_role(role: str, tool: str, policy: Policy) -> Finding | None:
    def applies(rule: Rule) -> bool:
        name = role_name(rule.pattern or "")
        meant = (name, OTHER_NAMES[name].name) if name in OTHER_NAMES else (name,)
        return rule.is_for(tool) and (role in meant or rule.matches_command(role))

    return restricting(role, policy, applies)


def against_roles(facts: Facts, roles: Iterable[Role]) -> Verdict | None:
    """Where a role lists its commands, every part must begin with one of them, and nothing may be hidden."""
    if not (script := facts.script or facts.typed):
        return None
    for role in (role for role in roles if role.commands is not None):
        patterns = (one if one.endswith("*") else f"{one} *" for one in role.commands or ())
        rules = [Rule("allow", "", "", (), pattern.replace(":*", " *")) for pattern in patterns]
        strays = (
            p.text for p in script.parts if p.unresolved or not any(r.matches_command(p.text) for r in rules)
        )
        if stray := script.command if script.unparsed else next(strays, None):
            reason = f"The agent {role.name} may run only: {', '.join(role.commands or ()) or 'nothing'}."
            return Verdict((Finding(stray, Level.DENY, f"{reason} `{stray[:200]}` is none of these."),))
    return None


def against_isolation(facts: Facts, policy: Policy) -> str | None:
    """Of a path in the parent's tree, the sandbox would only say that there is no such file."""
    if not policy.workspace.isolations:
        return None
    paths = list(facts.effects.reads)
    if script := facts.script:
        if shared := _shared_state_in(script):
            return shared
        paths += [*script.visits, *(path for part in script.parts for path in (*part.named, *part.destroys))]
        paths += [part.git.folder for part in script.parts if part.git and part.git.folder]
        for tree in (
            () if policy.confinement.is_on else policy.workspace.hidden
        ):  # Nothing else would stop it.
            paths += map(
                Path, re.findall(rf"{re.escape(str(tree))}(?:/[^\s'\";&|)]*|(?![\w.-]))", script.command)
            )
    return next(filter(None, map(policy.workspace.redirection, paths)), None)


def _shared_state_in(script: Script) -> str | None:
    writing = (part for part in script.parts if part.not_a_read)
    starts = {" ".join(form.split()[:2]) for part in writing for form in (part.text, *part.spellings)}
    return next((why for start, why in _SHARED.items() if start in starts), None)
