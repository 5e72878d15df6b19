"""Building the gate and the sandbox from a configuration."""

import os
from collections.abc import Mapping
from pathlib import Path

from ..added_folders import with_folder
from ..credentials import Credentials
from ..errors import did_you_mean
from ..git import Git
from ..processes.sandbox.folders import OwnFolders
from ..processes.sandbox.sandbox import Sandbox
from ..processes.table import ProcessTable
from ..settings.loading import Configuration
from ..tools.aliases import ALIASES, MCP
from ..tools.catalog import TOOLS
from ..workspace import Workspace
from .grants import Grants
from .keeper import Gate
from .rules import ANY_NETWORK_TOOL, OUTSIDE, Rule, read_rules

_KNOWN = {*TOOLS, *ALIASES, OUTSIDE, ANY_NETWORK_TOOL}


def make_gate(
    configuration: Configuration,
    session_folder: Path,
    env: Mapping[str, str],
    processes: ProcessTable,
    warnings: list[str],
) -> Gate:
    home, root = configuration.home, configuration.folder
    own, credentials = OwnFolders(home, root, session_folder), Credentials(env, home)
    credentials.ordinary += [
        Path(own.spool),
        Path(own.cache),
        Path(own.tmp),
        home / "worktrees",
        *([root] if home in root.parents else []),
    ]
    rules, grants = read_rules(configuration.layers, root), Grants(home, root, configuration.settings)
    warnings += filter(None, map(_fault_of, rules))
    if grants.ignored:
        warnings.append(
            f"Ignored saved approvals that would allow anything: {', '.join(grants.ignored)}. "
            "Such programs are approved one exact command at a time."
        )
    return Gate(
        rules, grants, credentials, Sandbox(env, credentials, own, processes), Git(processes, root, env)
    )


def make_workspace(root: Path, added: tuple[bytes, ...], credentials: Credentials) -> Workspace:
    workspace = Workspace(root)
    for name in added:
        workspace = with_folder(workspace, os.fsdecode(name), credentials)
    return workspace


def _fault_of(rule: Rule) -> str | None:
    if rule.action == "allow" and OUTSIDE in rule.tools and not rule.is_users:
        return f"Ignored {rule}: only your own settings can allow leaving the sandbox."
    for tool in set(rule.tools) - _KNOWN:
        if {"*", "?"} & set(tool) or tool.startswith(MCP):
            continue
        # With a capital, it may be one of Claude Code's tools that bosun lacks, so nothing is let through.
        is_lost = rule.action != "allow" and not tool[:1].isupper()
        if (hint := did_you_mean(tool, _KNOWN, cutoff=0.75)) or is_lost:
            return f"No tool is called {tool}, so {rule} does nothing.{hint}"
    return None
