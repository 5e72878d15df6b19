"""The settings schema: every setting, with its type and default."""

import re
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from ...protocol.interaction import Effort, Images, Notify, Theme

MAX_HELPERS = 64
RULE = re.compile(r"([\w.*?|-]+)(?:\((.+)\))?", re.DOTALL)  # A tool, and perhaps a pattern.
GLOB_PREFIX = "glob:"  # Before a rule's path, it gives wildcards the meaning that they have in .gitignore.

# Both run from the tightest to the loosest.
Permission = Literal["readonly", "ask", "accept-edits", "sandboxed", "auto"]
SandboxMode = Literal["require", "auto", "off"]
CacheTtl = Literal["5m", "1h"]
HookEvent = Literal[
    "SessionStart", "SessionEnd", "UserPromptSubmit", "PrePrompt", "PreToolUse", "PermissionRequest",
    "PostToolUse", "PostResponse", "OnError", "Stop", "SubagentStop", "PreCompact", "Notification",
]  # fmt: skip
Seconds = Annotated[float, Meta(gt=0)]
VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]

CLAUDE_PERMISSIONS: dict[str, Permission] = {
    "default": "ask",
    "manual": "ask",
    "acceptEdits": "accept-edits",
    "plan": "readonly",
    "dontAsk": "ask",
    "bypassPermissions": "auto",
}


class RuleLists(msgspec.Struct, frozen=True):
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class HostLists(msgspec.Struct, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class Rates(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """For a million tokens. Without rates of their own, cached tokens cost what input does."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    endpoints: dict[str, str] = msgspec.field(default_factory=dict)  # Each provider's last address.
    api_key_command: str | None = None
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    context_tokens: Annotated[int, Meta(ge=1024)] | None = None
    reasoning_effort: Effort | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    vision: bool | None = None
    prompt_cache_ttl: CacheTtl = "5m"
    fallback_models: tuple[Annotated[str, Meta(pattern=r"\S")], ...] = ()
    max_retries: Annotated[int, Meta(ge=0, le=10_000)] | None = None
    first_byte_timeout_secs: Seconds = 900
    idle_timeout_secs: Seconds = 300

    max_steps: Annotated[int, Meta(ge=1)] = 500
    max_budget_usd: Dollars | None = None
    token_budget: Annotated[int, Meta(ge=0)] = 0
    prices: dict[str, Rates] = msgspec.field(default_factory=dict)

    check_command: str | None = None
    find_checks: bool = True
    check_timeout_secs: Seconds = 600
    verify: bool = False

    max_parallel_helpers: Annotated[int, Meta(ge=1, le=MAX_HELPERS)] | None = None
    max_concurrent_workflows: Annotated[int, Meta(ge=1, le=MAX_HELPERS)] = 2
    worktree_include: tuple[str, ...] = ()
    worktree_setup: str | None = None

    permission: Permission = "ask"
    permissions: RuleLists = RuleLists()
    network: HostLists = HostLists()
    allowed_commands: tuple[str, ...] = ()
    additional_directories: tuple[str, ...] = ()
    project_allowed: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)

    disposable: bool = False
    sandbox: SandboxMode = "auto"
    sandbox_network: bool = True
    sandbox_read: tuple[str, ...] = ()
    sandbox_write: tuple[str, ...] = ()
    sandbox_sockets: tuple[str, ...] = ()
    shell_env_passthrough: tuple[str, ...] = ()
    env: dict[VariableName, str] = msgspec.field(default_factory=dict)
    max_command_memory_mb: Annotated[int, Meta(ge=1, le=2**40)] | None = None
    max_command_processes: Annotated[int, Meta(ge=1, le=2**40)] = 4096

    instruction_files: tuple[str, ...] = ("AGENTS.md", "CLAUDE.md")
    project_system_prompt: Literal["append", "replace"] = "append"
    skill_dirs: tuple[str, ...] = ()
    project_skills_override: bool = False
    other_agents_files: bool = True
    plugins: dict[str, bool] = msgspec.field(default_factory=dict)
    # Their entries are checked one by one, so that a broken one fails alone.
    hooks: dict[str, Any] = msgspec.field(default_factory=dict)
    mcp_servers: dict[str, Any] = msgspec.field(default_factory=dict)
    project_mcp_servers: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)  # By folder.

    pa_servers: tuple[str, ...] = ()

    theme: Theme = "auto"
    notify: Notify = "auto"
    idle_notify_secs: Annotated[float, Meta(ge=0)] = 60
    images: Images = "auto"

    on_hangup: Literal["stop", "detach"] = "stop"
    detached_idle_secs: Annotated[float, Meta(gt=0, le=1e9)] = 3600

    auto_update: Literal["off", "check", "install", "install-any"] = "off"
    max_storage_mb: Annotated[int, Meta(ge=1, le=2**40)] = 20_480

    search_url: str = "https://lite.duckduckgo.com/lite/?q={query}"
    search_headers: dict[str, str] = msgspec.field(default_factory=dict)


def provider_at(base_url: str) -> str:
    """What an address means when no provider is named."""
    return "ollama" if base_url.strip().rstrip("/").endswith(":11434") else "custom"


def tightest(*permissions: Permission) -> Permission:
    return min(permissions, key=get_args(Permission).index)
