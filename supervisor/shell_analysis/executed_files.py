"""The script and recipe files that a command would run, such as a hook's guard.sh or a Makefile."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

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


def files_run_by(command: str, folder: Path, env: Mapping[str, str]) -> Iterator[Path]:
    """Not a log that it writes, nor data that it reads: those change all the time."""
    from .analysis import inspect_command  # The parser is slow to import, and most projects have no hooks.

    script = inspect_command(command, folder, env)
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
