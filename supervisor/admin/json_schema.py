"""The JSON Schema of a settings file, for editors."""

from typing import Any

import msgspec

from ..settings.hooks import EVENTS, Handler
from ..settings.mcp import Definition
from ..settings.presets import PRESETS
from ..settings.schema import CLAUDE_PERMISSIONS, Settings

MEANINGS = {
    "provider": "The model provider.",
    "model": "The model's name, as its provider writes it.",
    "base_url": "The address of the model's API.",
    "endpoints": "Each provider's last address, used when no base_url or variable gives one.",
    "api_key_command": "A command that prints the provider's API key. It runs again after a 401 or 403.",
    "headers": "Sent with every request to the provider. A value may use ${VARIABLE}.",
    "context_tokens": "The size of the context window. By default, what the server reports.",
    "reasoning_effort": "How much the model thinks. By default, the model decides.",
    "temperature": "By default, the model's own.",
    "max_tokens": "The longest reply. By default, the model's own limit.",
    "vision": "Whether the model accepts images. By default, what the server reports.",
    "prompt_cache_ttl": "How long Claude's prompt cache outlasts a pause. Writing costs more with 1h.",
    "fallback_models": "Models to go on with, in order, when the one in use is not available.",
    "max_retries": "How many times a failed request is retried. By default 20 if the server is busy, else 3.",
    "first_byte_timeout_secs": "Seconds to wait for a reply to start.",
    "idle_timeout_secs": "Seconds that a reply may stall before it is retried.",
    "max_steps": "The most model requests in one turn.",
    "max_budget_usd": "Stop once this much is spent.",
    "token_budget": "Stop once this many tokens are used. 0 is no limit.",
    "prices": "Dollars for a million tokens, by model.",
    "check_command": "A command, such as your tests, that must pass after each turn that changes files.",
    "find_checks": "Without check_command, detect the project's tests and linters.",
    "check_timeout_secs": "The time limit for a check, in seconds.",
    "verify": "Have a subagent verify the changes before a turn ends.",
    "max_parallel_helpers": "How many subagents run at once. By default 3, or a local server's slots.",
    "max_concurrent_workflows": "How many runs of /schedule and /loop work at once.",
    "worktree_include": "Ignored files to copy to each new worktree.",
    "worktree_setup": "A command to run in each new worktree.",
    "permission": "The permission mode, which decides what runs without asking you.",
    "permissions": "Rules, such as run_command(npm test*), that allow, ask or deny.",
    "network": "Hosts that commands and the web tools reach without asking, or never.",
    "allowed_commands": "Saved approvals for every folder.",
    "additional_directories": "More folders to work in, as with --add-dir.",
    "project_allowed": "Saved approvals, by folder.",
    "disposable": "For a throwaway container. Only the flag or the environment variable can set it.",
    "sandbox": "Whether commands run in the sandbox. With require, none ever runs outside it.",
    "sandbox_network": "Whether sandboxed commands have a network.",
    "sandbox_read": "Paths in your home folder that sandboxed commands may read.",
    "sandbox_write": "More paths that sandboxed commands may write.",
    "sandbox_sockets": "Unix sockets that sandboxed commands may reach.",
    "shell_env_passthrough": "Secret environment variables that commands may use. Their values are redacted.",
    "env": "Environment variables for commands, hooks and MCP servers.",
    "max_command_memory_mb": "A command that uses more is ended. By default, three quarters of all memory.",
    "max_command_processes": "A command that has more processes at once is ended.",
    "instruction_files": "The names of instruction files. In each folder, the first that exists is read.",
    "project_system_prompt": "Whether a trusted project's system.md follows yours, or replaces it.",
    "skill_dirs": "More folders with skills.",
    "project_skills_override": "Whether a project's skill replaces yours of the same name.",
    "other_agents_files": "Whether the files of Cursor, Copilot, Codex and opencode are read.",
    "plugins": "Claude Code's plugins, by name@marketplace. true adds their hooks, servers and rules.",
    "hooks": "Programs to run at events such as PreToolUse.",
    "mcp_servers": "MCP servers, by name.",
    "project_mcp_servers": "MCP servers that you have in one project only, by its folder.",
    "pa_servers": "The MCP servers that the agent pa has.",
    "theme": "The colours of the terminal interface.",
    "notify": "When to raise a desktop notification.",
    "idle_notify_secs": "How long bosun waits for you before it tells the Notification hooks. 0 is never.",
    "images": "How the terminal shows images.",
    "on_hangup": "Whether a session ends when its terminal closes, or runs on detached.",
    "detached_idle_secs": "How long a detached session may be idle before its process exits.",
    "auto_update": "Look for an update once a day. install takes patch releases, and install-any all.",
    "max_storage_mb": "The disk space for all checkpoints, package caches, temporary files and logs.",
    "search_url": "Where web_search goes, with {query} for the words.",
    "search_headers": "Headers for search_url, such as an API key. ${NAME} stands for a variable.",
}


def settings_schema() -> str:
    (_, server, handler), parts = msgspec.json.schema_components([Settings, Definition, Handler])
    root = parts.pop("Settings")
    for part in parts.values():
        part.pop("description", None)  # Docstrings are written for bosun's own programmers.
    fields: dict[str, Any] = root["properties"]
    group = {
        "type": "object",
        "properties": {"matcher": {"type": "string"}, "hooks": {"type": "array", "items": handler}},
    }
    fields["hooks"]["properties"] = {event: {"type": "array", "items": group} for event in EVENTS}
    fields["mcp_servers"]["additionalProperties"] = server
    fields["permission"]["enum"] += CLAUDE_PERMISSIONS
    fields["provider"] = {"enum": [*PRESETS, None]}
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "bosun's settings",
        "type": "object",
        "properties": {name: {"description": MEANINGS[name], **field} for name, field in fields.items()},
        "patternProperties": {r"^(\$|//)": True},
        "additionalProperties": False,
        "$defs": parts,
    }
    return msgspec.json.format(msgspec.json.encode(schema)).decode() + "\n"
