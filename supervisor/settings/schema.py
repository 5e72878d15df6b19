"""Every setting, with its type and default."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from ...protocol.interaction import Notify, Theme

# Both run from the tightest to the loosest.
Permission = Literal["readonly", "ask", "accept-edits", "auto"]
SandboxMode = Literal["require", "auto", "off"]
Seconds = Annotated[float, Meta(gt=0)]

CLAUDE_PERMISSIONS: dict[str, Permission] = {
    "default": "ask",
    "acceptEdits": "accept-edits",
    "plan": "readonly",
    "dontAsk": "readonly",
    "bypassPermissions": "auto",
}


class RuleLists(msgspec.Struct, frozen=True):
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class HostLists(msgspec.Struct, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    context_tokens: Annotated[int, Meta(ge=1024)] | None = None
    first_byte_timeout_secs: Seconds = 900
    idle_timeout_secs: Seconds = 300
    max_steps: Annotated[int, Meta(ge=1)] = 500

    permission: Permission = "ask"
    permissions: RuleLists = RuleLists()
    network: HostLists = HostLists()
    allowed_commands: tuple[str, ...] = ()
    project_allowed: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)

    sandbox: SandboxMode = "auto"
    sandbox_network: bool = True
    sandbox_read: tuple[str, ...] = ()
    sandbox_write: tuple[str, ...] = ()
    sandbox_sockets: tuple[str, ...] = ()
    shell_env_passthrough: tuple[str, ...] = ()

    theme: Theme = "auto"
    notify: Notify = "auto"
