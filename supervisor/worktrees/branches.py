"""The branches that isolated subagents have left."""

from ...protocol.text import valid_text
from ..git.plumbing import BRANCH_PREFIX, Plumbing
from .snapshots import FROM, START


async def branches(git: Plumbing) -> dict[str, str]:
    """With the subject of each. The newest comes first."""
    form = "--format=%(refname:lstrip=2) %(subject)"
    lines = await git.text("for-each-ref", "--sort=-committerdate", form, f"refs/heads/{BRANCH_PREFIX}")
    pairs = (line.partition(" ") for line in valid_text(lines).split("\n") if line)
    return {name: subject for name, _, subject in pairs}


async def start_of(git: Plumbing, branch: str) -> str:
    """What the subagent was given, which is no part of its work. The log does not travel, and expires."""
    tip = f"refs/heads/{branch}"
    for line in (await git.text("reflog", "show", "--format=%gs", tip, "--")).splitlines():
        if line.startswith(FROM) and await git.holds("merge-base", "--is-ancestor", line.split()[-1], tip):
            return line.split()[-1]
    marked = await git.text("rev-list", "-1", "--fixed-strings", f"--grep={START}", tip, "--not", "HEAD")
    return marked or await git.text("merge-base", "HEAD", tip)
