"""`/pr`. It only drafts: nothing is pushed or opened."""

from ....protocol.events import Notice, Reply
from ....protocol.interaction import Copy
from ....protocol.text import valid_text
from ...agent.side_request import draft
from ...agent.state import Agent
from ...context.diffs import diff_excerpt
from ...errors import UsageError
from ...git.changes import between, fork_point, in_repository, uncommitted
from ...git.client import Git

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_MAX_LOG_CHARS = 4000
_INSTRUCTION = (
    "Write the pull request for these commits. The first line is its title, of at most 72 characters. "
    "After a blank line, say in Markdown what changes and why. Claim no test that the material does not "
    "show."
)


async def draft_pull_request(agent: Agent, base: str) -> None:
    frontend = agent.frontend
    git = in_repository(agent.executor.git, at_top=True)
    base = base or await _usual_base(git)
    start = await fork_point(git, base)
    changes, pending = await between(git, start, "HEAD"), await uncommitted(git)
    if not (changes.files or pending.files):
        raise UsageError(f"Nothing has changed since {base}. For another base, use /pr <base>.")
    if pending.files:
        remark = (
            "The uncommitted changes are left out."
            if changes.files
            else "These changes are not committed yet."
        )
        await frontend.emit(Notice(remark))
    patch = await diff_excerpt(
        agent.conversation, agent.permissions.gate, changes if changes.files else pending
    )
    log = valid_text(await git.read("log", "--format=- %B", f"{start}..HEAD") or "")[:_MAX_LOG_CHARS]
    text = await draft(agent.conversation, "a pull request", _INSTRUCTION, f"Commits:\n{log}\n{patch}")
    await frontend.emit(Reply(text))
    if frontend.attendance == "present":
        await frontend.emit(Copy(text))


async def _usual_base(git: Git) -> str:
    for base in _USUAL_BASES:
        if await git.read("rev-parse", "--verify", base):
            return base
    raise UsageError("Name the branch that this one is to be merged into, as in: /pr develop")
