"""The hooks that a session has, and what an agent gives them to run with."""

import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import trio

from ..conversation.state import Conversation
from ..execution.executor import Executor
from ..frontend import Frontend, InterruptScopes
from ..permissions.state import Permissions
from ..settings.layers import Layer
from ..settings.loader import Configuration
from ..settings.sources import Source

if TYPE_CHECKING:
    from ..settings.hooks import Hook
    from .output import HookOutput

# Takes the payload, the hook's own scripts and its timer. It needs the brokers, which are a layer above.
RunSandboxed = Callable[
    ["Hook", bytes, "HookContext", Sequence[Path], trio.CancelScope], Awaitable["HookOutput"]
]


class Opening(msgspec.Struct, frozen=True):
    """What SessionStart hooks have given. It outlasts a /clear."""

    context: str = ""
    variables: Mapping[str, str] = msgspec.field(default_factory=dict)
    outside_variables: Mapping[str, str] = msgspec.field(default_factory=dict)  # Those that are safe there.


class HookRegistry:
    """One for a session and all its agents."""

    def __init__(self) -> None:
        self.by_event: dict[str, list[Hook]] = {}
        self.of_files: dict[str, dict[str, list[Hook]]] = {}  # The same, for each skill and agent file.
        self.skill_files: dict[str, str] = {}  # By the skill's name.
        self.spent: list[Hook] = []  # Those that run once, and have.
        self.pins: dict[Path, set[str]] = {}  # Each file's trusted digests.
        self.began_ns = time.time_ns()
        self.opening = Opening()
        self.unawaited = InterruptScopes()  # Those that run beside a turn or after it. Esc ends them too.

    def define(
        self,
        files: Configuration,
        sources: Sequence[Source],
        skills: Mapping[str, Layer],
        warnings: list[str],
    ) -> None:
        self.by_event, self.of_files = {}, {}
        self.skill_files = {name: layer.source for name, layer in skills.items() if "hooks" in layer.values}
        scoped = [one.layer for one in sources if "hooks" in one.settings]
        scripts = [one for one in sources if one.source_dir.kind == "hook"]
        if scripts or scoped or files.settings.hooks:
            from ..settings.hooks import hooks_of

            self.by_event = hooks_of(files.layers, scripts, warnings)
            self.of_files = {layer.source: hooks_of([layer], (), warnings) for layer in scoped}
            self.pins = files.trusted_digests()

    def trust(self, path: Path, digest: str) -> None:
        self.pins.setdefault(path, set()).add(digest)


class HookContext(msgspec.Struct, frozen=True):
    registry: HookRegistry
    conversation: Conversation
    executor: Executor
    permissions: Permissions
    run_sandboxed: RunSandboxed
    env_file: Path | None = None  # Where SessionStart hooks can write the variables for commands.

    @property
    def frontend(self) -> Frontend:
        return self.conversation.frontend

    def export(self, given: Opening) -> None:
        """Gives commands its variables."""
        self.permissions.gate.variables.update(given.variables)
        self.permissions.gate.outside_variables.update(given.outside_variables)
        self.conversation.secret_scanner.scan_variables(given.variables)

    def hooks_for(self, event: str) -> "list[Hook]":
        """The session's, then those of this agent's file and of the skills that are loaded."""
        hooks = [*self.registry.by_event.get(event, ()), *self._scoped(event)]
        return [hook for hook in hooks if hook not in self.registry.spent]

    def _scoped(self, event: str) -> "Iterable[Hook]":
        if not (of_files := self.registry.of_files):
            return
        switches = (
            self.conversation.main.journal.history.switches | self.conversation.journal.history.switches
        )
        role, roles = self.permissions.role, self.permissions.roles
        loaded = (name for name in (*switches, *role.skills) if switches.get(name) != "off")
        files = [str(one.path) for one in roles]  # A guard holds for the helpers that its agent starts.
        files += (self.registry.skill_files.get(name, "") for name in loaded)
        for file in dict.fromkeys(files):
            yield from of_files.get(file, {}).get(event, ())
        if event == "SubagentStop":
            stops = of_files.get(str(role.path), {}).get("Stop", ())
            yield from (msgspec.structs.replace(hook, event="SubagentStop", matcher="") for hook in stops)
