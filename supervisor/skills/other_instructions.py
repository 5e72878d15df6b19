"""Cursor's and Copilot's rule files, and the files that opencode.json lists, as instructions."""

import glob
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from ..errors import UserError, describe
from ..settings.other_agents import OPENCODE_CONFIGS
from ..settings.sources import MAX_FILES
from ..settings.validation import Unused, read_small_file
from .instruction_files import MAX_FILE_BYTES, Instruction, InstructionReader

_PATTERNS = {"rules": ("**/*.mdc", "**/*.md"), "instructions": ("**/*.instructions.md",)}
_EVERYWHERE = {"**", "**/*", "*"}


def instructions_in(
    path: Path, folder: Path, within: Path | None, reader: InstructionReader
) -> Iterator[Instruction]:
    if path.name in OPENCODE_CONFIGS:
        yield from _listed_in(path, within, reader)
    elif os.path.isfile(path):
        yield from reader.read([path], within)
    else:
        found = (one for pattern in _PATTERNS.get(path.name, ()) for one in sorted(path.glob(pattern)))
        files = (one for one in found if os.path.isfile(one) and one.name.lower() != "readme.md")
        for file in itertools.islice(files, MAX_FILES):
            yield from _rule(file, folder, within, reader)


def _rule(path: Path, folder: Path, within: Path | None, reader: InstructionReader) -> Iterator[Instruction]:
    """It holds always, for some files, when the model finds it relevant, or when the user attaches it."""
    from ..settings.frontmatter import FrontmatterError, flag_of, names_in, prose_of, split

    if not (content := reader.content_of(path, within)):
        return
    name = reader.show(path)
    try:
        fields, body = split(content.decode("utf-8-sig", "replace").encode())  # It may end amid a character.
        written = [*(names_in(fields, "globs") or ()), *(names_in(fields, "applyTo") or ())]
        patterns = tuple(filter(None, (one.strip("[]\"'") for one in written)))
        is_always = flag_of(fields, "alwaysApply") or bool(_EVERYWHERE.intersection(patterns))
    except FrontmatterError as error:
        reader.unused.append(Unused(str(path), "", f"It {error}."))
        return
    if is_always or patterns:
        cut = f"\n[Cut here. The rest is in {name}.]" * (len(content) > MAX_FILE_BYTES)
        yield Instruction(name, f"{body}{cut}".encode(), path, () if is_always else patterns, folder)
    elif description := prose_of(fields, "description"):
        yield Instruction(name, f"Read this file before work that it is about: {description}".encode(), path)
    else:
        reader.unused.append(Unused(str(path), "", "It does not say when it applies. Attach it with @."))


def _listed_in(config: Path, within: Path | None, reader: InstructionReader) -> Iterator[Instruction]:
    from ..settings.opencode import instructions_of

    try:
        entries = instructions_of(read_small_file(config) or b"", config)
    except (UserError, OSError) as error:
        reader.unused.append(Unused(str(config), "", describe(error)))
        return
    for entry in entries:
        key = f"instructions: {entry}"
        if "://" in entry:
            reader.unused.append(Unused(str(config), key, "bosun fetches no instructions."))
            continue
        paths = itertools.islice(_matches(os.path.expanduser(entry), config.parent), MAX_FILES)
        allowed = (path for path in paths if reader.allows(path, within, config, key))
        yield from reader.read(allowed, within, hops=1)


def _matches(pattern: str, folder: Path) -> Iterator[Path]:
    """A repository could otherwise have the whole disk searched."""
    is_local = not os.path.isabs(pattern) and ".." not in Path(pattern).parts
    if is_local and "**" in pattern:
        from wcmatch import glob as without_links

        names = without_links.glob(pattern, root_dir=folder, flags=without_links.GLOBSTAR)
    else:
        names = glob.glob(pattern, root_dir=folder)
    return (folder / name for name in sorted(names) if os.path.isfile(folder / name))
