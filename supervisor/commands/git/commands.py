"""Their work is imported when it is used: every conversation loads this module."""

from ....protocol.events import Option
from ...agent.state import Session
from ..base import Task, choose, one_of

_AGENTS_MD = (
    "AGENTS.md, at the top of the workspace, tells coding agents how to work in this project. Read the "
    "README and the build, test and CI files. Then write that file, or improve it if it is there, keeping "
    "what is still true. Give the exact commands to set up, build, test (also one test) and lint; the "
    "layout, in a few lines; and conventions that a newcomer would get wrong. State only what the files "
    "show, in at most 60 lines."
)


async def review(session: Session, argument: str) -> Task | None:
    """Review the uncommitted, staged or branch changes, read-only."""
    from .review import review_task

    return await review_task(session, argument)


async def commit(session: Session, hint: str) -> None:
    """Draft a commit message, and commit once you agree."""
    from .commit import commit_changes

    await commit_changes(session, hint)


async def pr(session: Session, base: str) -> None:
    """Draft the title and description of a pull request."""
    from .pr import draft_pull_request

    await draft_pull_request(session, base)


async def init(session: Session, what: str) -> Task | None:
    """Choose the model, then write an AGENTS.md for this project."""
    from ..switch_model import switch_model

    if not (what and one_of(what, ["agents-md"])):
        await switch_model(session, "", "")
        verb = "Improve" if (session.workspace.root / "AGENTS.md").exists() else "Write"
        title = f"{verb} AGENTS.md from this project's files? You see the diff first."
        if await choose(session, title, Option("y", "yes"), Option("n", "no"), default="y") != "y":
            return None
    return Task("Write an AGENTS.md for this project.", _AGENTS_MD, "init")
