"""The permission gate: it gathers the facts and the policy, and hands both to the pure decision."""

import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ..errors import UsageError, did_you_mean
from ..git.client import Git
from ..processes.table import ProcessTable
from ..sandbox.brokered import judges_hosts
from ..sandbox.folders import SandboxDirs
from ..sandbox.rights import resolve_paths
from ..sandbox.sandbox import Sandbox
from ..settings.hosts import is_this_machine, ports_of
from ..settings.layers import variables_for_outside, variables_in
from ..settings.loader import Configuration
from ..settings.schema import Settings
from ..settings.validation import Unused
from ..tool_names.aliases import ALIASES
from ..tool_names.builtin import TOOL_NAMES
from ..tool_names.mcp import MCP
from ..workspace.credentials import Credentials
from ..workspace.paths import Mirror, Workspace, with_folder
from .facts import has_own_hooks, with_git_configuration
from .grants import Grants
from .restrictions import unreadable
from .rules import ANY_NETWORK_TOOL, OUTSIDE, Rule, as_ignore_line, read_rules
from .types import Confinement, Effects, Facts, Policy

if TYPE_CHECKING:
    from .path_facts import PathFacts


class Gate(msgspec.Struct, frozen=True):
    rules: list[Rule]
    grants: Grants
    credentials: Credentials
    sandbox: Sandbox
    git: Git
    paths: Callable[[], "PathFacts"]
    # From a project's `env` and from hooks. Only commands get them, and none of bosun's own programs.
    variables: dict[str, str] = msgspec.field(default_factory=dict)
    outside_variables: dict[str, str] = msgspec.field(default_factory=dict)  # Those that are safe there.

    def in_worktree(self, mirror: Mirror) -> "Gate":
        """A rule about the project's files holds for their copies too."""
        replace = msgspec.structs.replace
        rules = [replace(rule, mirrors=(*rule.mirrors, mirror)) for rule in self.rules]
        return replace(self, rules=rules, git=replace(self.git, folder=mirror.forth(self.git.folder)))

    def replace_rules(self, rules: list[Rule]) -> None:
        """In place, for the subagents that share this gate."""
        self.rules[:] = rules

    async def policy(self, settings: Settings, workspace: Workspace) -> Policy:
        backend = await self.sandbox.backend(settings, workspace)
        shims = await self.sandbox.brokers.shims(backend, workspace)
        is_judged = not judges_hosts(settings) or bool(
            backend and await self.sandbox.brokers.can_judge_hosts(backend)
        )
        confinement = Confinement(
            brokered=frozenset(shims.paths if shims else ()),
            leaves_hosts_unjudged=not is_judged and settings.sandbox != "off",
            is_on=backend is not None,
            is_required=settings.sandbox == "require",
            can_mask=bool(backend and backend.has_mounts),
            has_only_loopback=bool(backend and backend.has_mounts) and not settings.sandbox_network,
            can_guard=bool(backend and backend.can_guard),
            writable=tuple(map(Path, resolve_paths(settings.sandbox_write))),
            opened=tuple(
                resolve_paths([*settings.sandbox_read, *settings.sandbox_write, *settings.sandbox_sockets])
            ),
        )
        self.credentials.scan()
        visibility = self.sandbox.visibility
        if not backend:
            await visibility.look(workspace)
        home, *temporary = _real("~", "/tmp", self.git.env.get("TMPDIR") or "/tmp")
        grants = self.grants.in_force
        has_no_boundary = settings.permission == "sandboxed" and not (backend and is_judged)
        return Policy(
            "accept-edits" if has_no_boundary else settings.permission,
            workspace,
            self.rules,
            grants,
            self.credentials,
            confinement,
            home,
            tuple(temporary),
            visibility.view(workspace, settings, has_mounts=confinement.can_mask),
            is_disposable=settings.disposable,
        )

    async def facts(self, tool: str, effects: Effects, names: tuple[Path, ...], policy: Policy) -> Facts:
        facts = await self._facts(tool, effects, names, policy)
        return await self.paths().add_to(facts, policy, self.sandbox.visibility, self.git)

    async def _facts(self, tool: str, effects: Effects, names: tuple[Path, ...], policy: Policy) -> Facts:
        if effects.command is None and effects.typed is None:
            return Facts(tool, effects, names, is_own_port=await self._is_own_port(effects, policy))
        from ..shell_analysis.analysis import (
            inspect_command,
        )  # Slow to import, so not before the first request.

        text = effects.typed[1].replace("\r", "\n") if effects.typed else effects.command or ""
        script = inspect_command(text, policy.workspace.root, {**self.git.env, **self.variables})
        if effects.typed:
            return Facts(tool, effects, names, typed=script)
        if not policy.trusts_the_sandbox:
            script = await with_git_configuration(script, self.git)
        absent = frozenset(
            path for part in script.parts for path in part.destroys if not os.path.lexists(path)
        )
        return Facts(
            tool,
            effects,
            names,
            script,
            (),
            absent,
            policy.confinement.is_on and await has_own_hooks(script, self.git),
        )

    async def _is_own_port(self, effects: Effects, policy: Policy) -> bool:
        if not ((host := effects.host) and policy.mode == "sandboxed" and is_this_machine(host)):
            return False
        if policy.confinement.has_only_loopback and not effects.is_visited_by_user:
            return True
        ports = self.sandbox.brokers.ports_for(policy.workspace)
        return not any([ports.is_the_machines(await ports.on_the_machine(port)) for port in ports_of(host)])

    def guard(self) -> Callable[[Path], bool]:
        """Tells whether a path's content reaches a model only with a user's approval."""
        closed = unreadable(self.rules, "read_file")
        return lambda path: self.credentials.is_sensitive(path) or any(r.matches_path(path) for r in closed)

    def withheld_from(self, tool: str, roots: tuple[Path, ...]) -> tuple[str, ...]:
        """What a search must skip, in the syntax of .gitignore."""
        rules = [r for r in unreadable(self.rules, tool) if not any(map(r.matches_path, roots))]
        ruled = [line for rule in rules for line in rule.ignore_lines()]
        homes = [h for h in self.sandbox.visibility.home.folders if any(r in Path(h).parents for r in roots)]
        above = () if any(Path(h).is_relative_to(self.git.folder) for h in homes) else homes
        return (*self.credentials.ignore_lines(roots), *ruled, *map(as_ignore_line, above))

    def withheld_below(self, top: Path) -> list[str]:
        """The same, with paths that start from this folder."""
        start, lines = as_ignore_line(str(top)), list[str]()
        for line in self.withheld_from("read_file", (top,)):
            above, anywhere, rest = line.partition("**/")
            if not line.startswith("/") or line.startswith(f"{start}/"):
                lines.append(line.removeprefix(start))
            elif anywhere and start.startswith(above):
                lines.append(anywhere + rest)
        return lines


@functools.cache
def _real(*names: str) -> list[Path]:
    return [Path(path) for path in resolve_paths(names)]


_KNOWN = {*TOOL_NAMES, *ALIASES, OUTSIDE, ANY_NETWORK_TOOL}


def make_gate(
    configuration: Configuration,
    session_folder: Path,
    env: Mapping[str, str],
    processes: ProcessTable,
    warnings: list[str],
) -> Gate:
    home, root = configuration.home, configuration.folder
    own, credentials = SandboxDirs(home, root, session_folder), Credentials(env, home)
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

    @functools.cache
    def paths() -> "PathFacts":
        from .path_facts import PathFacts  # Not before the first request.

        return PathFacts(Path(own.spool))

    sandbox, git = Sandbox(env, credentials, own, processes), Git(processes, root, env)
    variables = variables_in(configuration.layers, of_projects=True)
    outside = variables_for_outside(configuration.layers)
    return Gate(rules, grants, credentials, sandbox, git, paths, variables, outside)


def make_workspace(root: Path, added: tuple[bytes, ...], credentials: Credentials) -> Workspace:
    workspace = Workspace(root)
    for name in added:
        workspace = with_folder(workspace, os.fsdecode(name), credentials)
    return workspace


def with_additional_directories(
    workspace: Workspace, configuration: Configuration, credentials: Credentials
) -> tuple[Workspace, list[Unused]]:
    """With those that cannot be added. A shared file often names a checkout that only some people have."""
    unused: list[Unused] = []
    for layer in configuration.layers:
        for name in layer.values.get("additional_directories", ()):
            path = os.path.normpath((layer.project or configuration.folder) / os.path.expanduser(name))
            try:
                if Path(os.path.realpath(path)) in _real("/tmp"):  # It holds sockets, such as ssh-agent's.
                    raise UsageError("The sandbox has a /tmp of its own. --add-dir /tmp opens yours.")
                if layer.project and (fault := _why_not_a_projects(path)):
                    raise UsageError(f"Cannot add {name}: {fault}. Pass it with --add-dir.")
                if not Path(path).is_relative_to(configuration.folder):
                    workspace = with_folder(workspace, path, credentials)
            except UsageError as error:
                is_claudes = Path(layer.source).parent.name == ".claude"
                key = "permissions.additionalDirectories" if is_claudes else "additional_directories"
                unused.append(Unused(layer.source, key, str(error)))
    return workspace, unused


def _why_not_a_projects(path: str) -> str:
    real, home = os.path.realpath(path), os.path.expanduser("~")
    real_home = os.path.realpath(home)
    if real.startswith(f"{real_home}/."):
        return "it is one of your hidden folders"
    is_as_shown = real in (path, real_home + path.removeprefix(home))
    return "" if is_as_shown else f"it leads to {real}, which the trust screen does not show"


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
