"""Instructions and rules that come in once the agent works where they apply."""

import functools
from collections.abc import Iterable
from pathlib import Path

from ..permissions.types import Effects
from ..shell_analysis.script import Script
from .agents_md import Instructions, rendered
from .state import Skills

_MAX_PATHS = 50


async def load_path_rules(
    skills: Skills, instructions: Instructions, effects: Effects, script: Script | None
) -> None:
    """For the paths that a tool call has touched."""
    conversation, workspace = skills.conversation, skills.executor.workspace
    root, history = workspace.root, conversation.journal.history
    paths = [*effects.reads, *effects.changed_paths]
    if script:
        paths += [*script.visits, *(path for part in script.parts for path in part.named)]
    paths = [path for path in paths[:_MAX_PATHS] if path.is_relative_to(root) and path != root]
    for folder in _folders_of(paths, root):
        topic = f"folder {workspace.show(folder)}"
        if (text := await instructions.of_folder(folder)) and topic not in history.told:
            conversation.inbox.add_note(text, topic=topic)
    for one in instructions.registry.waiting:
        top = functools.reduce(lambda path, mirror: mirror.forth(path), workspace.mirrors, one.top)
        if (topic := f"file {one.name}") not in history.told and _first_match(one.patterns, paths, top):
            conversation.inbox.add_note(f"For {', '.join(one.patterns)}:\n{rendered([one])}", topic=topic)
    for rule in skills.all:
        if not rule.paths or rule.name in conversation.main.journal.history.switches | history.switches:
            continue
        top = skills.executor.local_folder(rule.project)
        if skills.applies(rule) and (path := _first_match(rule.paths, paths, top)):
            skills.switch_on(rule, f"loaded for {workspace.show(path)}")


def _folders_of(paths: list[Path], root: Path) -> Iterable[Path]:
    """The outermost first. What a dependency says to its own developers is not for us."""
    folders = (one for path in paths for one in (*reversed(path.parents), path) if root in one.parents)
    foreign = {"node_modules", "site-packages", "vendor", ".git", ".bosun"}
    return dict.fromkeys(one for one in folders if foreign.isdisjoint(one.relative_to(root).parts))


def _first_match(written: Iterable[str], paths: list[Path], top: Path) -> Path | None:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE
    patterns = [one.removeprefix("./").removeprefix("/") + "**" * one.endswith("/") for one in written]
    try:
        below = (one for one in paths if one.is_relative_to(top))
        return next(
            (one for one in below if glob.globmatch(one.relative_to(top), patterns, flags=flags)), None
        )
    except Exception:  # The library has no public name for its complaint about too many braces.
        return None
