"""Finding extension files: agents, commands, skills, rules, hooks, teams and the system prompt.

One that cannot be read is reported and skipped, unless it is a PreToolUse hook.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..errors import UsageError, UserError, describe
from .layers import Layer, claude_folder
from .validation import Unused, read_settings_file

SourceKind = Literal["agent", "command", "skill", "rule", "hook", "team", "system prompt"]

MAX_FILES = 500
SKILL_FILE = "SKILL.md"

_MARKDOWN = ("*.md", "*/*.md", "*/*/*.md")  # Collections are often sorted into subfolders.
_PATTERNS: dict[SourceKind, tuple[str, ...]] = {
    "agent": _MARKDOWN,
    "command": (*_MARKDOWN, "*.sh", "*.bash", "*.py"),
    "skill": ("*.md", f"*/{SKILL_FILE}", f"*/*/{SKILL_FILE}"),
    "rule": _MARKDOWN,
    "team": ("*.md",),
    "hook": ("[A-Z]*/*",),
    "system prompt": ("system.md",),
}
_WITH_SETTINGS = (b"hooks", b"allowed-tools", b"mcpServers")  # Other files need no parsing yet.
_LEFTOVERS = ("~", ".bak", ".orig", ".pyc", ".sample", ".disabled")


class SourceDir(msgspec.Struct, frozen=True):
    kind: SourceKind
    folder: Path
    origin: str  # As users are told of it.
    plugin: str = ""  # The name that goes before those of its files.
    plugin_variables: Mapping[str, str] = msgspec.field(default_factory=dict)
    pattern: str = ""  # In place of those of its kind.

    @property
    def is_claudes(self) -> bool:
        return self.origin == "claude" or bool(self.plugin)

    @property
    def is_other_agents(self) -> bool:
        return self.origin in ("codex", "opencode")


class Source(msgspec.Struct, frozen=True):
    source_dir: SourceDir
    path: Path
    content: bytes
    project: Path | None = None  # The folder that it belongs to. None for the user's own.
    settings: Mapping[str, Any] = msgspec.field(default_factory=dict)  # Those of its frontmatter.
    unused: tuple[Unused, ...] = ()
    is_limited: bool = False  # Some of those wait for the user's yes, and have been left out.
    key: str = ""  # Set if it is one entry of the file, and not all of it.

    @property
    def layer(self) -> Layer:
        return Layer(str(self.path), dict(self.settings), self.project, self.source_dir.plugin_variables)

    @property
    def is_projects(self) -> bool:
        return self.project is not None

    @property
    def name(self) -> str:
        return self.key or (self.path.parent.name if self.path.name == SKILL_FILE else self.path.stem)


def source_dirs(base: Path, own: Path, origin: str, skill_dirs: Iterable[Path] = ()) -> list[SourceDir]:
    """Those of a home or of a project. Of two files with one name, the later wins."""
    shared: tuple[SourceKind, ...] = ("agent", "command", "skill", "rule")
    claudes = claude_folder() if origin == "user" else base / ".claude"
    return [
        SourceDir("skill", base / ".agents/skills", "agents"),
        *(SourceDir(kind, claudes / f"{kind}s", "claude") for kind in shared),
        *(SourceDir("skill", folder, origin) for folder in skill_dirs),
        *(SourceDir(kind, own / f"{kind}s", origin) for kind in (*shared, "hook", "team")),
        SourceDir("system prompt", own, origin),
    ]


def find_sources(
    source_dirs: list[SourceDir], warnings: list[str], project: Path | None = None
) -> Iterator[Source]:
    for source_dir in source_dirs:
        for path in _paths_in(source_dir, warnings):
            try:
                if project and _links_outside(path, source_dir.kind, source_dirs, project):
                    raise UserError(f"{path} is a link out of its folder.")
                if (content := read_settings_file(path)) is not None:
                    yield _with_settings(Source(source_dir, path, content, project))
            except (UserError, OSError) as error:
                if source_dir.kind == "hook" and path.parent.name == "PreToolUse":
                    advice = "It guards tool calls, so mend it, or name it under hooks in settings.json."
                    raise UsageError(f"{describe(error)} {advice}") from None
                warnings.append(f"Skipped a file. {describe(error)}")


def _with_settings(source: Source) -> Source:
    """UserError if a guard would be lost: the file is then not used at all."""
    source_dir, kind = source.source_dir, source.source_dir.kind
    may_have_any = kind in ("agent", "command", "skill") and source.path.suffix == ".md"
    if not (may_have_any and any(field in source.content for field in _WITH_SETTINGS)):
        return source
    from .frontmatter import FrontmatterError, split  # YAML is slow to import.
    from .frontmatter_settings import hooks_in, rules_in, servers_in

    variables = {
        **source_dir.plugin_variables,
        **dict.fromkeys(("CLAUDE_SKILL_DIR", "SKILL_DIR"), str(source.path.parent)),
        **({"CLAUDE_PROJECT_DIR": str(source.project)} if source.project else {}),
    }
    has_own, unused = not (source_dir.plugin and kind == "agent"), list[Unused]()  # As in Claude Code.
    try:
        fields, _ = split(source.content)
        values = {
            "permissions": kind != "agent" and rules_in(fields, source.path, variables, unused),
            "hooks": has_own and kind != "command" and hooks_in(fields, is_claudes=source_dir.is_claudes),
            "mcp_servers": has_own and kind == "agent" and servers_in(fields),
        }
    except FrontmatterError as error:
        raise UserError(f"{source.path} {error}.") from None
    settings = {key: value for key, value in values.items() if value}
    return msgspec.structs.replace(source, settings=settings, unused=tuple(unused))


def _paths_in(source_dir: SourceDir, warnings: list[str]) -> list[Path]:
    if not os.path.isdir(source_dir.folder):
        return []
    patterns = [source_dir.pattern] if source_dir.pattern else _PATTERNS[source_dir.kind]
    found = (path for pattern in patterns for path in sorted(source_dir.folder.glob(pattern)))
    paths = [
        path
        for path in found
        if not (path.name.lower() == "readme.md" or path.name[0] == "." or path.name.endswith(_LEFTOVERS))
        and not os.path.isdir(path)
    ]
    if len(paths) > MAX_FILES:
        warnings.append(f"{source_dir.folder} has more than {MAX_FILES} files. The rest are skipped.")
    return paths[:MAX_FILES]


def _links_outside(path: Path, kind: SourceKind, source_dirs: list[SourceDir], project: Path) -> bool:
    """A repository could otherwise have any file of the user's sent to the model.

    Many keep one folder, such as skills/, for all agents, and link each agent's to it.
    """
    real = Path(os.path.realpath(path))
    if (
        real.suffix == ".md"
        and real.is_relative_to(project)
        and f"{kind}s" in real.relative_to(project).parts
    ):
        return False
    return not any(real.is_relative_to(os.path.normpath(source_dir.folder)) for source_dir in source_dirs)
