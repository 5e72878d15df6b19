"""The hooks that a session has, and what an agent gives them to run with."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ..conversation.state import Conversation
from ..execution.executor import Executor
from ..frontend import Frontend, InterruptScopes
from ..permissions.state import Permissions
from ..settings.loader import Configuration
from ..settings.sources import Source

if TYPE_CHECKING:
    from ..settings.hooks import Hook


class HookRegistry:
    """One for a session and all its agents."""

    def __init__(self) -> None:
        self.by_event: dict[str, list[Hook]] = {}
        self.pins: dict[Path, set[str]] = {}  # Each file's trusted digests.
        self.opening_context = ""  # From SessionStart hooks.
        self.unawaited = InterruptScopes()  # Those that run beside a turn or after it. Esc ends them too.

    def define(self, files: Configuration, sources: Sequence[Source], warnings: list[str]) -> None:
        self.by_event = {}
        scripts = [one for one in sources if one.source_dir.kind == "hook"]
        if scripts or files.settings.hooks:
            from ..settings.hooks import hooks_of

            self.by_event = hooks_of(files.layers, scripts, warnings)
            self.pins = {
                folder / name: {digest}
                for folder, trust in files.trust.items()
                for name, digest in trust.files.items()
            }

    def trust(self, path: Path, digest: str) -> None:
        self.pins.setdefault(path, set()).add(digest)

    def set_opening_context(self, context: str) -> None:
        self.opening_context = context


class HookContext(msgspec.Struct, frozen=True):
    registry: HookRegistry
    conversation: Conversation
    executor: Executor
    permissions: Permissions

    @property
    def frontend(self) -> Frontend:
        return self.conversation.frontend
