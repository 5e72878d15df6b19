"""A worktree's submodules. They are cloned from the parent's, and give their work back to those."""

import os
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from ...protocol.text import valid_text
from ..git.client import Repository, find_repository
from ..git.plumbing import Plumbing, plumbing_for
from ..sandbox.dependencies import is_filled
from .snapshots import GITLINK, is_cache, submodules, take_snapshot


async def check_out_submodules(git: Plumbing, original: Path) -> None:
    """At the commits in the index. One that the parent lacks stays empty, and one with new work as it is."""
    async for name, commit, parents in _shared(git, original):
        own = _own(git, name)
        if not (own.repository.git_dir / "HEAD").exists():
            if os.listdir(own.repository.top) or not await parents.find(f"{commit}^{{commit}}"):
                continue
            await _clone(parents, own)
            await own.run("update-ref", "--no-deref", "HEAD", commit)
            await own.run("read-tree", "--reset", "-u", commit)
        elif await own.find("HEAD") != commit and await parents.holds(
            "cat-file", "-e", await own.text("rev-parse", "HEAD")
        ):
            await _fetch(own, parents, commit)
            await own.holds("checkout", "--quiet", "--detach", commit)
        await check_out_submodules(own, parents.repository.top)


async def save_submodules(git: Plumbing, original: Path, branch: str) -> list[str]:
    """Put what was done in each on a branch of the parent's. Gives what the user should know."""
    remarks: list[str] = []
    async for name, _, parents in _shared(git, original):
        own = _own(git, name)
        if not (own.repository.git_dir.exists() and (tip := await own.find("HEAD"))):
            continue
        remarks += await save_submodules(own, parents.repository.top, branch)
        tree = (await take_snapshot(own, lambda name: name.endswith("/") or is_cache(name))).tree
        if tree != await own.find("HEAD^{tree}"):
            tip = await own.commit(tree, tip, f"Unfinished work on {branch}")
        others = (
            await own.text("for-each-ref", "--format=%(objectname)", "refs/heads", "refs/stash")
        ).split()
        new = [one for one in dict.fromkeys([tip, *others]) if not await parents.holds("cat-file", "-e", one)]
        for number, commit in enumerate(new):
            saved = f"{branch}-{number + 1}" if number else branch
            await _fetch(parents, own, f"+{commit}:refs/heads/{saved}")
            remarks.append(
                valid_text(f"Work in the submodule {parents.repository.top} is on its branch {saved}.")
            )
    return remarks


async def clones(git: Plumbing) -> dict[str, Plumbing]:
    names = await submodules(git) if (git.repository.git_dir / "modules").exists() else []
    return {
        name: _own(git, name)
        for name in names
        if is_cloned(git, name) and is_filled(_own(git, name).repository.top)
    }


def take_history_along(submodule: Path, worktree: Path) -> None:
    """Git stores that of one which was added in a worktree in the worktree's git directory, which goes."""
    inner, outer = find_repository(submodule), find_repository(worktree)
    if inner and outer and inner.top == submodule and inner.git_dir.is_relative_to(outer.git_dir / "modules"):
        (submodule / ".git").unlink()
        shutil.move(inner.git_dir, submodule / ".git")
        config = submodule / ".git" / "config"
        config.write_bytes(re.sub(rb"(?m)^\tworktree = .*\n", b"", config.read_bytes()))


def is_cloned(git: Plumbing, name: str) -> bool:
    """Whether that submodule is one that `save_submodules` takes care of."""
    return (_own(git, name).repository.git_dir / "bosun-clone").exists()


async def _shared(git: Plumbing, original: Path) -> AsyncIterator[tuple[str, str, Plumbing]]:
    """Each submodule that the parent has checked out, with its commit."""
    if not (git.repository.top / ".gitmodules").exists():
        return
    for line in await git.names("ls-files", "-z", "--stage"):
        facts, _, name = line.partition("\t")
        if facts.startswith(GITLINK) and (folder := git.repository.top / name).resolve() == folder:
            parents = find_repository(original / name)
            if parents and parents.top == original / name and folder.is_dir():
                yield name, facts.split()[1], await plumbing_for(replace(git.git, folder=parents.top))


def _own(git: Plumbing, name: str) -> Plumbing:
    """By where bosun put it, and not by its `.git` file, which a command may have replaced."""
    git_dir = git.repository.git_dir / "modules" / name
    return replace(git, repository=Repository(git.repository.top / name, git_dir, git_dir))


async def _clone(parents: Plumbing, own: Plumbing) -> None:
    top, git_dir = own.repository.top, own.repository.git_dir
    await _local(parents).run("clone", "--quiet", "--bare", str(parents.repository.common_dir), str(git_dir))
    url = await parents.text("config", "--default=", "remote.origin.url")
    settings = {"core.bare": "false", "core.worktree": os.path.relpath(top, git_dir)}
    settings |= (
        {"remote.origin.url": url, "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*"}
        if url
        else {}
    )
    for name, value in settings.items():
        await parents.run("config", "--file", str(git_dir / "config"), name, value)
    (git_dir / "bosun-clone").touch()
    (top / ".git").write_bytes(b"gitdir: %s\n" % bytes(git_dir))


def _local(git: Plumbing) -> Plumbing:
    return replace(git, protocols="file")


async def _fetch(into: Plumbing, source: Plumbing, refspec: str) -> None:
    options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head")
    await _local(into).run("fetch", *options, str(source.repository.common_dir), refspec)
