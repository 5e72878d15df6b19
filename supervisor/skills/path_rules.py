"""Instructions and rules that come in once the agent works where they apply."""

from collections.abc import Iterable
from pathlib import Path

from ..agent.state import Session
from ..permissions.types import Effects
from ..shell_analysis.script import Script
from .agents_md import instructions_in
from .prompt import applies, switch_on
from .types import SkillOrRule

_MAX_PATHS = 50


async def follow(session: Session, effects: Effects, script: Script | None) -> None:
    root, history = session.workspace.root, session.journal.history
    paths = [*effects.reads, *effects.changed_paths]
    if script:
        paths += [*script.visits, *(path for part in script.parts for path in part.named)]
    paths = [path for path in paths[:_MAX_PATHS] if path.is_relative_to(root) and path != root]
    for folder in _folders_of(paths, root):
        topic = f"folder {session.workspace.show(folder)}"
        if (text := await instructions_in(folder, session)) and topic not in history.told:
            session.inbox.add_note(text, topic=topic)
    for guide in session.extensions.guides.values():
        is_waiting = (
            guide.paths and guide.name not in session.main.journal.history.switches | history.switches
        )
        if is_waiting and applies(guide, session) and (path := _first_match(guide, paths, session)):
            switch_on(guide, session, f"loaded for {session.workspace.show(path)}")


def _folders_of(paths: list[Path], root: Path) -> Iterable[Path]:
    """The outermost first. What a dependency says to its own developers is not for us."""
    folders = (one for path in paths for one in (*reversed(path.parents), path) if root in one.parents)
    foreign = {"node_modules", "site-packages", "vendor", ".git", ".bosun"}
    return dict.fromkeys(one for one in folders if foreign.isdisjoint(one.relative_to(root).parts))


def _first_match(guide: SkillOrRule, paths: list[Path], session: Session) -> Path | None:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE
    patterns = [one.removeprefix("./").removeprefix("/") + "**" * one.endswith("/") for one in guide.paths]
    top = session.local_folder(guide.project)
    try:
        return next(
            (one for one in paths if glob.globmatch(one.relative_to(top), patterns, flags=flags)), None
        )
    except Exception:  # The library has no public name for its complaint about too many braces.
        return None
