"""The project's files that a hook or a server runs. Trust is in their content too."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...protocol.text import valid_text
from ..shell_analysis.analysis import inspect_command
from .hooks import hooks_in, project_variables
from .mcp import command_line_of

_SCRIPTS = (
    "", ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl",
    ".php", ".lua", ".mk",
)  # fmt: skip
_AFTER_AN_EXPANSION = re.compile(r"""(?:[)}`]|\$\w+)["']?/["']?([\w./-]+)""")
_MODULE = re.compile(r"\s-m\s+([\w.]+)")
_RECIPES = {
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "bun", "bunx"), ("package.json",)),
    **dict.fromkeys(("make", "gmake"), ("Makefile", "makefile", "GNUmakefile")),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "deno": ("deno.json", "deno.jsonc"),
    "rake": ("Rakefile",),
    "composer": ("composer.json",),
    "pre-commit": (".pre-commit-config.yaml",),
    **dict.fromkeys(("uv", "poetry", "pdm", "hatch"), ("pyproject.toml",)),
}


def pins_of_settings(values: Mapping[str, Any], project: Path) -> dict[str, str]:
    commands = [
        *(hook.handler.command_line for hook in hooks_in(values.get("hooks", {}), "", []) if not hook.fault),
        *map(command_line_of, values.get("mcp_servers", {}).values()),
    ]
    return dict(pin for command in commands if command for pin in pins_of(command, project, project))


def changed_files(
    command: str, folder: Path, project: Path, trusted: Mapping[Path, set[str]]
) -> dict[str, str]:
    """With their digests as they are now."""
    pins = pins_of(command, folder, project) if command else ()
    return {name: digest for name, digest in pins if digest not in trusted.get(project / name, ())}


def pins_of(command: str, folder: Path, project: Path) -> Iterator[tuple[str, str]]:
    """Names and digests, if it starts in `folder`: the project, or its copy in a worktree."""
    for path in dict.fromkeys(_run_by(command, folder, project)):
        holder = next((one for one in (folder, project) if path.is_relative_to(one)), None)
        if holder and os.path.isfile(path):
            with contextlib.suppress(OSError), path.open("rb") as file:
                yield (
                    valid_text(str(path.relative_to(holder))),
                    hashlib.file_digest(file, "sha256").hexdigest(),
                )


def _run_by(command: str, folder: Path, project: Path) -> Iterator[Path]:
    """Not a log that it writes, nor data that it reads: those change all the time."""
    script = inspect_command(command, folder, project_variables(project))
    named = [path for part in script.parts for path in part.named]
    # Such as $(git rev-parse --show-toplevel)/guard.sh, which nearly always leads to the project.
    named += (folder / name for name in _AFTER_AN_EXPANSION.findall(command))
    for module in _MODULE.findall(command):
        stem = module.replace(".", "/").lstrip("/")
        named += (folder / f"{stem}{end}.py" for end in ("", "/__main__", "/__init__"))
    named = [path for path in named if not any(path in part.destroys for part in script.parts)]
    folders = [folder, *script.visits, *filter(os.path.isdir, named)]
    yield from (path for path in named if path.suffix in _SCRIPTS or os.access(path, os.X_OK))
    for program in sorted(script.mentions & _RECIPES.keys()):
        yield from (one / name for one in folders for name in _RECIPES[program])
    bare = (part.text.partition(" ")[0] for part in script.parts)
    yield from (folder / name for name in bare if name.isidentifier())  # PATH may hold the folder.
