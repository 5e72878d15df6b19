"""Cursor's and Copilot's rule files, and finding the files that they and opencode.json stand for."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import UserError
from ..settings.sources import MAX_FILES

_RULE_PATTERNS = {"rules": ("**/*.mdc", "**/*.md"), "instructions": ("**/*.instructions.md",)}
_EVERYWHERE = {"**", "**/*", "*"}
_MAX_FOLDERS = 5000


def rule_files(folder: Path) -> list[Path]:
    patterns = _RULE_PATTERNS.get(folder.name, ())
    found = (path for pattern in patterns for path in files_matching(pattern, folder))
    return [path for path in found if path.name.lower() != "readme.md"]


def parse_rule(content: bytes) -> tuple[str, tuple[str, ...]]:
    """What the model is told, and the paths that it waits for. UserError if it has no effect by itself."""
    from ..settings.frontmatter import FrontmatterError, flag_of, names_in, prose_of, split

    try:
        fields, body = split(content.decode("utf-8-sig", "replace").encode())  # It may end amid a character.
        written = [*(names_in(fields, "globs") or ()), *(names_in(fields, "applyTo") or ())]
        patterns = tuple(filter(None, (one.strip("[]\"'") for one in written)))
        is_always = flag_of(fields, "alwaysApply") or bool(_EVERYWHERE.intersection(patterns))
    except FrontmatterError as error:
        raise UserError(f"It {error}.") from None
    if is_always or patterns:
        return body, () if is_always else patterns
    if description := prose_of(fields, "description"):
        return f"Read this file before work that it is about: {description}", ()
    raise UserError("It does not say when it applies. Attach it with @.")


def files_matching(pattern: str, folder: Path) -> list[Path]:
    """The search is bounded, since nobody has yet trusted the repository that it comes from."""
    names = Path(os.path.expanduser(pattern)).parts
    literal = list(itertools.takewhile(lambda name: not re.search(r"[*?[{]", name), names))
    start, rest = folder.joinpath(*literal), names[len(literal) :]
    if not rest or os.path.isfile(folder / pattern):
        return list(filter(os.path.isfile, [start.joinpath(*rest)]))
    from wcmatch import glob

    below = list(_names_below(start, rest))
    try:
        found = glob.globfilter(below, "/".join(rest), flags=glob.GLOBSTAR | glob.BRACE)
    except Exception:  # The library has no public name for its complaint about too many braces.
        return []
    return sorted(filter(os.path.isfile, (start / name for name in found)))[:MAX_FILES]


def _names_below(start: Path, pattern: tuple[str, ...]) -> Iterator[str]:
    """It follows no link to a folder."""
    for place, folders, files in itertools.islice(os.walk(start), _MAX_FOLDERS):
        above = Path(place).relative_to(start).parts
        is_deepest = "**" not in pattern and len(above) + 1 >= len(pattern)
        folders[:] = () if is_deepest else sorted(set(folders) - {".git", ".venv", "node_modules"})
        yield from ("/".join((*above, name)) for name in files)
