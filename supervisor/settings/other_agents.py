"""Where other agents keep their files. The files themselves are parsed in `codex.py` and `opencode.py`."""

import os
from collections.abc import Iterator
from pathlib import Path

from .layers import claude_folder
from .sources import SourceDir
from .validation import Unused

CODEX_CONFIG = "config.toml"
OPENCODE_CONFIGS = ("opencode.json", "opencode.jsonc")
PROJECT_CONFIGS = (f".codex/{CODEX_CONFIG}", *OPENCODE_CONFIGS)

_SERVERS = "Add the servers to .mcp.json, or with `bosun mcp add`."
_COMMANDS = "Copy the prompts to a commands folder in .bosun."
_AGENTS = "Write the agents as bosun's agent files."
_SKILLS = "Add the folder to the setting skill_dirs."
_HOOKS = "Add the hooks to bosun's setting hooks."
_NO_FEATURE = "bosun has no such feature."
_UNREAD = {
    ".claude/output-styles": _NO_FEATURE,
    ".cursor/mcp.json": _SERVERS,
    ".cursor/commands": _COMMANDS,
    ".cursor/skills": _SKILLS,
    ".cursor/hooks.json": _HOOKS,
    ".cursorignore": "To keep files from the model, add Read rules to permissions.deny.",
    ".vscode/mcp.json": _SERVERS,
    ".github/prompts": _COMMANDS,
    ".github/agents": _AGENTS,
    ".github/skills": _SKILLS,
    ".github/hooks": _HOOKS,
    ".codex/hooks.json": _HOOKS,
    ".codex/rules": "Add the rules to bosun's setting permissions.",
    ".opencode/agent": _AGENTS,
    ".opencode/agents": _AGENTS,
    ".opencode/plugin": _NO_FEATURE,
    ".opencode/plugins": _NO_FEATURE,
}


def codex_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"))


def opencode_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("XDG_CONFIG_HOME") or "~/.config"), "opencode")


def users_configs() -> dict[str, list[Path]]:
    """What `bosun import` reads, by its argument."""
    state = (claude_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
    return {
        "claude": [claude_folder() / "settings.json", state],
        "codex": [codex_folder() / CODEX_CONFIG],
        "opencode": [opencode_folder() / name for name in OPENCODE_CONFIGS],
    }


def agents_in_use(*, with_others: bool) -> list[str]:
    """Those for which the user has settings."""
    found = (name for name, paths in users_configs().items() if any(map(os.path.exists, paths)))
    return [name for name in found if with_others or name == "claude"]


def other_source_dirs(project: Path | None) -> list[SourceDir]:
    """A project's, or else the user's."""
    codex = project / ".codex" if project else codex_folder()
    opencode = project / ".opencode" if project else opencode_folder()
    return [
        SourceDir("command", codex / "prompts", "codex", pattern="*.md"),
        SourceDir("skill", codex / "skills", "codex", pattern="*/SKILL.md"),
        *(SourceDir("command", opencode / name, "opencode") for name in ("command", "commands")),
        *(SourceDir("skill", opencode / name, "opencode") for name in ("skill", "skills")),
    ]


def unread_in(folder: Path) -> Iterator[Unused]:
    tops = {top for top in {name.partition("/")[0] for name in _UNREAD} if os.path.exists(f"{folder}/{top}")}
    for name, advice in _UNREAD.items():
        if name.partition("/")[0] in tops and os.path.exists(path := f"{folder}/{name}"):
            yield Unused(path, "", advice)
