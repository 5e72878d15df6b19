"""The five steps of a landing: commit, merge, check, fast-forward, remove.

No step is remembered. Each looks at the repository and does what is still to do, so after a kill at any point
the same command finishes the job. Only the fourth touches the base, and only with a commit that was checked.
"""

import contextlib
import functools
from pathlib import Path

import trio
from msgspec.structs import replace

from ....protocol.events import Activity, Error, Notice
from ....protocol.interaction import Info
from ....protocol.jobs import Changed
from ....protocol.text import counted, valid_text
from ...agent.drafts import commit_message
from ...agent.state import Agent
from ...errors import ChecksFailError, UserError, did_you_mean
from ...errors import describe as error_words
from ...git.changes import between, uncommitted
from ...git.client import find_repository
from ...git.interruption import uninterrupted
from ...git.plumbing import BRANCH_PREFIX, Plumbing, plumbing_for
from ...journal.entries import Entry, Noted
from ...sandbox.dependencies import ignored_in, is_filled
from ...worktrees.branches import branches, has_landed
from ...worktrees.checkout import Installer, recover, some
from ...worktrees.cleanup import finish_removal, plumbing_in, require_removable, retire
from ...worktrees.include import included
from ...worktrees.merging import differing
from ...worktrees.named import NamedWorktree, enter, holding, is_there, place_of, worktrees_folder
from ...worktrees.records import Landed, Records, describe
from ...worktrees.snapshots import submodules
from ...worktrees.submodules import save_submodules
from .base import Base
from .checking import Checking, checks_for
from .installing import advice_on_dependencies
from .work import Work

_MAX_BASE_MOVES = 5
_DRAFT_S = 60


async def session_git(agent: Agent) -> Plumbing:
    agent.journal.spool.mkdir(exist_ok=True)
    return replace(await plumbing_for(agent.executor.git, skips_required=True), scratch=agent.journal.spool)


async def land(agent: Agent, name: str) -> str:
    """Gives what was done. The session's own worktree is left for the caller to remove."""
    try:
        words = await _land(agent, name)
    except (UserError, OSError) as error:
        kind = ChecksFailError if isinstance(error, ChecksFailError) else UserError
        words = valid_text(f"{name} did not land. {error_words(error)}{_whereabouts(agent, name)}")
        _record(agent, Error(words))
        raise kind(words) from None
    _record(agent, Info(words))
    return words


def _record(agent: Agent, entry: Entry) -> None:
    """Only in a conversation: `bosun continue` must not find a session that did nothing but land."""
    with contextlib.suppress(UserError):  # The outcome stands, even if the disk is full now.
        if agent.journal.history.messages:
            agent.journal.append(entry)


def _whereabouts(agent: Agent, name: str) -> str:
    repository = find_repository(agent.workspace.root)
    if not (repository and is_there(folder := worktrees_folder(repository) / name, repository)):
        return ""
    return f"\nIts work stays in {folder}. Landing it again goes on from there."


async def _land(agent: Agent, name: str) -> str:
    git, home = await session_git(agent), agent.config.home
    records, folder = Records(home, git.repository), place_of(name, git.repository)
    if not (record := await describe(name, git, home)).base:
        raise UserError(
            "It has no base branch. Switch the main checkout to the branch that it should land on."
        )
    base = Base(record.base, git)
    install = functools.partial(agent.executor.ask_file_worker, expected=Changed, profile=None)
    async with base.in_turn(records.folder, agent.frontend.emit):
        await base.recover(agent, install, may_have_moved=bool(record.landed))
        if words := await _finish_without_a_worktree(name, base, records):
            return words
        client = replace(git.git, folder=git.repository.top)
        worktree = await enter(name, client, agent.settings, may_make=True, plumbing=git)
        records.change(name, base=base.branch, task=record.task)
        is_own = folder == git.repository.top
        with contextlib.nullcontext() if is_own else holding(folder, alone=True):
            work = await _work_in(folder, agent, base, records, install)
            words = await _bring_onto(base, work, worktree, agent)
            if not is_own:
                async with uninterrupted():
                    words += f"\n{await retire(work.git, records)}"
            return words


async def _finish_without_a_worktree(name: str, base: Base, records: Records) -> str | None:
    """For a branch whose work is on the base already. None if there is work to land."""
    git, branch = base.git, BRANCH_PREFIX + name
    if is_there(place_of(name, git.repository), git.repository):
        return None
    was_cut_short = await finish_removal(name, git, records)
    if branch in (known := await branches(git)):
        if not await has_landed(git, branch, base.branch):
            return None
        await git.run("branch", "-D", branch)
    elif not (was_cut_short or await _is_on(base, records.get(name).landed)):
        hint = did_you_mean(name, (one.removeprefix(BRANCH_PREFIX) for one in known))
        raise UserError(f"There is no such worktree or branch.{hint or ' `bosun worktrees` lists them.'}")
    return f"The work of {name} is on {base.branch} already. Nothing of it is left to remove."


async def _is_on(base: Base, landed: Landed | None) -> bool:
    return bool(landed and await base.git.contains(base.ref, landed.after))


async def _work_in(folder: Path, agent: Agent, base: Base, records: Records, install: Installer) -> Work:
    git = await plumbing_in(base.git, folder)
    await recover(git, install)
    if (branch := await require_removable(git)) == base.branch:
        raise UserError(f"Its worktree is on {branch} itself.")
    for inner in (folder / name for name in await submodules(git) if is_filled(folder / name)):
        if (inner / ".git").exists() and (await uncommitted(replace(git.git, folder=inner))).files:
            raise UserError(
                valid_text(f"The submodule {inner} has uncommitted changes, which cannot land. Commit them.")
            )
    task, credentials = records.get(folder.name).task, agent.permissions.gate.credentials
    ignored = await ignored_in(git.git, git.repository.top)
    copied_in = set(await included(git, ignored, agent.settings.worktree_include))
    return Work(git, branch, base.branch, task, records, credentials, copied_in, install)


async def _bring_onto(base: Base, work: Work, worktree: NamedWorktree, agent: Agent) -> str:
    message = await _message_for(work, agent)
    for _ in range(_MAX_BASE_MOVES):
        await agent.frontend.emit(Activity(f"merging {base.branch} into {work.name}"))
        onto = await base.tip()
        conflicts, tip = await work.update(onto, message), await work.tip()
        if not conflicts:
            if await work.git.contains(onto, tip) or not await differing(work.git, onto, tip):
                return f"{work.name} has nothing that {base.branch} lacks."
            await base.require_room(onto, tip)  # Before the checks take their time.
        checkout = await base.checkout()
        changed = await differing(work.git, await work.git.text("merge-base", onto, tip), tip)
        checks = checks_for(agent, worktree.mirror, checkout.repository.top if checkout else None, changed)
        if conflicts or checks:
            work.records.change(work.name, check=None)  # That result is not the merge's.
            tip = await Checking(work, worktree, onto, checks).fit_commit(agent)
        if await base.tip() == onto:
            return await _advance(base, work, Landed(onto, tip), agent, is_checked=bool(checks))
        await agent.frontend.emit(Info(f"{base.branch} has moved meanwhile, so it is merged in again."))
    raise UserError(f"{base.branch} keeps moving. Try again when it is quiet.")


async def _message_for(work: Work, agent: Agent) -> str:
    """For what is uncommitted."""
    tree, client = await work.present_tree(), work.git.git
    if await differing(work.git, "HEAD", tree) and not await work.git.find("MERGE_HEAD"):
        with contextlib.suppress(UserError), trio.move_on_after(_DRAFT_S):
            changes = await between(client, "HEAD", tree)
            wish = f"The task was: {work.plain_message}"
            return await commit_message(agent.conversation, agent.permissions.gate, changes, wish)
    return work.plain_message


async def _advance(base: Base, work: Work, step: Landed, agent: Agent, *, is_checked: bool) -> str:
    git, emit = work.git, agent.frontend.emit
    # The commits that its submodules point to must outlive it.
    for remark in await save_submodules(git, git.repository.main_checkout, work.branch):
        await emit(Notice(remark))
    work.records.change(work.name, landed=step)
    top = await base.advance(agent, step.before, step.after, f"land {work.name}", work.install)
    files = (await between(git.git, step.before, step.after)).files
    if moved := {file.path for file in files} & set(await submodules(git)):
        await emit(Notice(f"`git submodule update` checks out the new commits of {some(moved)}."))
    size = f"{counted(len(files), 'file')}, +{sum(f.added for f in files)} -{sum(f.removed for f in files)}"
    words = f"Landed {work.name} on {base.branch}: {size}."
    _record(agent, Noted(f"The user ran /land. {words}"))
    unchecked = "" if is_checked else " No checks were found, so none ran; check_command sets them."
    where = "" if top == agent.workspace.root else f" in {valid_text(str(top))}"
    advice = advice_on_dependencies((file.path for file in files), top) if await base.checkout() else ""
    return f"{words}{unchecked} `bosun undo`{where} takes it back.{advice}"
