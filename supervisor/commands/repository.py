"""The commands on a repository: /diff, /review, /commit, /pr and /init. Their work is imported when used."""

from ...protocol.events import Option
from ..agent.state import Agent
from ..conversation.inbox import TurnRequest
from .base import one_of

_AGENTS_MD = (
    "AGENTS.md, at the top of the workspace, tells coding agents how to work in this project. Read the "
    "README and the build, test and CI files. Then write that file, or improve it if it is there, keeping "
    "what is still true. Give the exact commands to set up, build, test (also one test) and lint; the "
    "layout, in a few lines; and conventions that a newcomer would get wrong. State only what the files "
    "show, in at most 60 lines."
)


async def review(agent: Agent, argument: str) -> TurnRequest | None:
    """Review the uncommitted, staged or branch changes, read-only."""
    from .git.review import review_task

    return await review_task(agent, argument)


async def commit(agent: Agent, hint: str) -> None:
    """Draft a commit message, and commit once you agree."""
    from .git.commit import commit_changes

    await commit_changes(agent, hint)


async def pr(agent: Agent, base: str) -> None:
    """Draft the title and description of a pull request."""
    from .git.pr import draft_pull_request

    await draft_pull_request(agent, base)


async def init(agent: Agent, what: str) -> TurnRequest | None:
    """Choose the model, then write an AGENTS.md for this project."""
    from .switch_model import switch_model

    if not (what and one_of(what, ["agents-md"])):
        await switch_model(agent, "", "")
        verb = "Improve" if (agent.workspace.root / "AGENTS.md").exists() else "Write"
        title = f"{verb} AGENTS.md from this project's files? You see the diff first."
        if await agent.frontend.choose(title, Option("y", "yes"), Option("n", "no"), default="y") != "y":
            return None
    return TurnRequest("Write an AGENTS.md for this project.", _AGENTS_MD, "init")


async def diff(agent: Agent, what: str) -> None:
    """Review the changes: uncommitted, of the last turn, or of a branch."""
    from .diff.show import show_diff

    await show_diff(agent, what)
