"""The `bosun/*` branches: where the work on one starts, and whether it has landed."""

import contextlib
import re
from pathlib import Path

from ...protocol.text import valid_text
from ..errors import UserError
from ..git.client import Git
from ..git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from .merging import Side, differing, merge
from .records import Records
from .snapshots import FROM, START


async def branches(git: Plumbing) -> dict[str, str]:
    """With the subject of each. The newest comes first."""
    form = "--format=%(refname:lstrip=2) %(subject)"
    lines = await git.text("for-each-ref", "--sort=-committerdate", form, f"refs/heads/{BRANCH_PREFIX}")
    pairs = (line.partition(" ") for line in valid_text(lines).split("\n") if line)
    return {name: subject for name, _, subject in pairs}


def is_a_helpers(branch: str) -> bool:
    return bool(re.fullmatch(r".+-[0-9a-f]{6}(-.+)?", branch))


def is_an_attempt(branch: str) -> bool:
    return bool(re.fullmatch(rf"{BRANCH_PREFIX}attempt-\d+-[0-9a-f]{{6}}", branch))


async def start_of(git: Plumbing, branch: str, base: str = "HEAD") -> str:
    """What the subagent was given, which is no part of its work. The log does not travel, and expires."""
    tip = f"refs/heads/{branch}"
    for line in (await git.text("reflog", "show", "--format=%gs", tip, "--")).splitlines():
        if line.startswith(FROM) and await git.contains(tip, line.split()[-1]):
            return line.split()[-1]
    # A session's branch may have merged a helper's, and then has work below that commit.
    marked = is_a_helpers(branch) and await latest_called(git, START, tip, base)
    return marked or await git.text("merge-base", base, tip)


async def latest_called(git: Plumbing, subject: str, tip: str, base: str) -> str:
    return await git.text("rev-list", "-1", "--fixed-strings", f"--grep={subject}", tip, "--not", base, "--")


async def has_landed(git: Plumbing, branch: str, base: str) -> bool:
    """Also if its changes were applied and committed, so that merging it would change nothing."""
    tip, onto = [await git.text("rev-parse", f"refs/heads/{one}") for one in (branch, base)]
    if await git.contains(onto, tip):
        return True
    start, fork = await start_of(git, branch, onto), await git.text("merge-base", onto, tip)
    if not await differing(git, start, tip) <= await differing(git, fork, onto):
        return False
    merged = await merge(git, [start], Side(onto, base), Side(tip, branch))
    return not merged.stages and merged.tree == await git.find(f"{onto}^{{tree}}")


async def restore_undone(client: Git, home: Path) -> list[str]:
    """Give each landing that has been undone its branch back. Gives what the user should know."""
    news: list[str] = []
    with contextlib.suppress(UserError, OSError):  # As where there is no repository.
        git = await plumbing_for(client, skips_required=True)
        records = Records(home, git.repository)
        for name, record in records.all().items():
            if not (record.landed and await git.contains(record.landed.before, f"refs/heads/{record.base}")):
                continue
            branch = BRANCH_PREFIX + name
            if await git.holds("update-ref", f"refs/heads/{branch}", record.landed.after, ""):
                news.append(f"Its work is on the branch {branch} again. `bosun land {name}` lands it.")
            records.change(name, landed=None)
    return news
