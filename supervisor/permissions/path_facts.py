"""Looking up a call's paths for the gate and the sandbox: what is hidden, opened, masked and read-only."""

import os
from pathlib import Path

from msgspec.structs import replace

from ..git.client import Git
from ..processes.profile import PathRules, is_within
from ..sandbox.monorepo import monorepos_around
from ..sandbox.visibility import Visibility
from .hidden import is_hidden, opened_by
from .masked_git import MaskedGit
from .restrictions import path_rules
from .ruled_paths import RuledPaths, outermost
from .rules import Rule
from .types import Facts, Policy

_MAX_MOUNTS = 1000  # bubblewrap takes 9,000 arguments.


class PathFacts:
    def __init__(self, spool: Path) -> None:
        self._ruled, self._git = RuledPaths(), MaskedGit(spool / "git")

    async def add_to(self, facts: Facts, policy: Policy, visibility: Visibility, git: Git) -> Facts:
        facts = await self._with_hidden(facts, policy, visibility)
        has_rules = any(rule.action != "allow" and rule.pattern for rule in policy.rules)
        if facts.script and (has_rules or not policy.confinement.can_mask):
            facts = await self._with_rules(facts, policy, visibility, git)
        return facts

    async def _with_hidden(self, facts: Facts, policy: Policy, visibility: Visibility) -> Facts:
        home, workspace = visibility.home, policy.workspace
        # Not the rules about the workspace, where a command could put a link in the place of what they name.
        allowing = [
            rule
            for rule in path_rules(policy.rules, "allow", "read")
            if not any(workspace.holds(start) for start in rule.starts())
        ]
        allowed = [path for path in await self._ruled.find(allowing, [], home) if not workspace.holds(path)]
        written = [*facts.effects.reads, *facts.names, *_named_by_command(facts)]
        outside = [str(path) for path in dict.fromkeys([*written, *allowed]) if home.may_hold(str(path))]
        visibility.note_links(outside if not facts.script else [p for p in outside if os.path.exists(p)])
        real = dict.fromkeys(Path(os.path.realpath(path)) for path in written if "\0" not in str(path))
        opened = [
            path
            for path in (*opened_by(policy.grants), *outermost(allowed))
            if home.holds(path) and not policy.credentials.is_sensitive(Path(path))
        ]
        hidden = tuple(
            path
            for path in real
            if is_hidden(path, policy)
            and os.path.exists(path)
            and not any(is_within(str(path), one) for one in opened)
        )
        if not policy.confinement.is_on and facts.script:
            sweeps = [folder for part in facts.script.parts for folder in part.sweeps]
            homes = [Path(one) for one, right in policy.visible.items() if right == "none"]
            hidden += tuple(one for one in homes if any(folder in one.parents for folder in sweeps))
        wide = frozenset(path for path in hidden if home.is_too_wide(str(path)))
        return replace(facts, hidden=hidden, wide=wide, opened=tuple(opened))

    async def _with_rules(self, facts: Facts, policy: Policy, visibility: Visibility, git: Git) -> Facts:
        workspace, confinement = policy.workspace, policy.confinement
        tops = [repository.top for repository in visibility.repositories(workspace)]
        beside = [*visibility.pointed_to, *facts.opened, *facts.hidden, *confinement.opened]
        folders = list(map(Path, outermost([*workspace.folders, *tops, *map(Path, beside)])))

        async def covered_by(rules: list[Rule]) -> tuple[str, ...]:
            found = outermost(await self._ruled.find(rules, folders, visibility.home))
            # A link that a pattern happens to match may lead to the system's own files.
            return tuple(path for path in found if path.count("/") > 1 or workspace.holds(Path(path)))

        sweeps = (
            [str(folder) for part in facts.script.parts for folder in part.sweeps] if facts.script else []
        )
        masked = await covered_by(path_rules(policy.rules, "deny", "read"))
        asked = await covered_by(path_rules(policy.rules, "ask", "read")) if sweeps else ()
        is_confined = confinement.is_on and not facts.effects.outside_sandbox
        bare = (*(() if is_confined else (*masked, *policy.credentials.stores)), *asked)
        facts = replace(facts, swept=tuple(Path(p) for p in bare if any(is_within(p, one) for one in sweeps)))
        if not is_confined:
            return facts
        mounted = [rule for rule in policy.rules if rule.is_mounted]
        read_only = await covered_by([*path_rules(policy.rules, "deny", "write"), *mounted])
        rules = PathRules(masked[:_MAX_MOUNTS], read_only[:_MAX_MOUNTS])
        unguarded = [*masked[_MAX_MOUNTS:], *(() if facts.only_reads else read_only[_MAX_MOUNTS:])]
        if confinement.can_mask:
            rules = await self._git.complete(rules, git, [*workspace.folders, *tops])
        elif not (facts.only_reads or confinement.can_guard):
            roots = [monorepo.root for monorepo in monorepos_around(workspace.root, visibility.home)]
            writable = [*roots, *map(str, (*workspace.folders, *confinement.writable))]
            closed = (*masked, *read_only, *policy.credentials.stores)
            unguarded += [path for path in closed if any(is_within(path, folder) for folder in writable)]
        return replace(facts, rules=rules, unguarded=tuple(unguarded))


def _named_by_command(facts: Facts) -> list[Path]:
    if not (script := facts.script):
        return []
    named = [
        path for part in script.parts for path in (*part.named, *part.listed) if path not in part.destroys
    ]
    return [
        *named,
        *script.visits,
        *(part.git.folder for part in script.parts if part.git and part.git.folder),
    ]
