"""The git broker: it runs the real git for a command's shim, and gh and glab outside the sandbox."""

import contextlib
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

import trio
from msgspec.structs import replace

from ...errors import ToolError, plain_nursery
from ...git.client import Git, find_repository
from ...processes.profile import Profile, is_within
from ...sandbox.shims import Shims
from ...shell_analysis.script import Need
from .git_call import GitCall
from .git_job import GitJob
from .judging import CallGate, RefusedCallError
from .link import Descriptors
from .merge_state import merge_kept
from .network import NetworkBroker
from .outside import run_outside
from .prompts import Prompts
from .requests import Invocation, read_invocation

_RUN_IT_YOURSELF = b"yourself"
_PUSHING = Need("the user's credentials for a git remote", program="git")
_UNWATCHED = Need("to write to .git, which this kernel cannot watch", program="git")
_TOKENS = {"gh": {"GH_TOKEN", "GITHUB_TOKEN"}, "glab": {"GITLAB_TOKEN"}}
_FORCING = r"(?s)remote\..*\.(mirror (?!false$).*|push [+:].+)"


class GitBroker:
    """For one command."""

    def __init__(
        self, prompts: Prompts, network: NetworkBroker, profile: Profile, shims: Shims, env: Mapping[str, str]
    ) -> None:
        self._prompts, self._call, self._network = prompts, prompts.call, network
        self._profile, self._shims, self._env = profile, shims, env
        self._earlier_stashes: dict[Path | None, set[str]] = {}

    async def execute(self, descriptors: Descriptors) -> None:
        """Until the program has ended, or its shim has."""

        async def watch_shim() -> None:
            with contextlib.suppress(OSError):
                await shim.recv(1)
            nursery.cancel_scope.cancel()

        with descriptors.take_socket() as shim:
            invocation = read_invocation(descriptors.numbers)
            os.close(descriptors.take())
            async with plain_nursery() as nursery:
                nursery.start_soon(watch_shim)
                try:
                    code = await self._run(invocation, descriptors, shim)
                    answer = _RUN_IT_YOURSELF if code is None else b"%d" % code
                except (RefusedCallError, ToolError) as error:
                    answer = f"128 {error}".encode(errors="replace")[:4000]
                await shim.send(answer)
                nursery.cancel_scope.cancel()

    async def _run(
        self, invocation: Invocation, descriptors: Descriptors, shim: trio.socket.SocketType
    ) -> int | None:
        """None if the command's own rights will do."""
        if (name := invocation.argv[0]) not in self._shims.paths:
            raise RefusedCallError(f"{name[:80]} is not brokered.")
        if name in _TOKENS:
            return await self._run_code_host_tool(invocation, descriptors)
        git, can_watch = GitCall.of(invocation), self._call.executor.sandbox.brokers.can_intercept
        self._require_own_checkout(git)
        if self._call.only_reads and not (git.is_lfs_filter and can_watch):
            return None
        git = await self._without_alias(git)
        is_guarded = git.is_guarded(self._profile)
        gate = CallGate(self._prompts, git.as_text(), git.words, git.folder)
        is_ours = is_guarded or self._call.workspace.holds(Path(os.path.normpath(git.folder)))
        is_push = git.subcommand in ("push", "send-pack") and is_guarded and gate.need is not None
        is_harmless = not is_guarded or await self._drops_own_stash(git)
        hazard = None if is_harmless else gate.hazard or await self._unwritten_hazard(git)
        await gate.require(_PUSHING if is_push else None, hazard=hazard)
        if git.only_reads or not (is_ours or git.reaches_another_repository):
            return None
        if not can_watch:
            return await self._run_unwatched(git, gate, descriptors) if is_guarded else None
        job = GitJob(self._prompts, self._network, self._profile, self._shims, git, gate, shim, self._env)
        with contextlib.ExitStack() as stack:
            if is_ours and git.changes_local_work:  # Or a job that fetches would claim the user's commits.
                stack.enter_context(self._call.executor.checkpoints.running_git(self._call.id))
            if is_guarded and git.may_conclude_a_merge and (git_dir := git.repository(self._profile)):
                async with merge_kept(self._call, git_dir):
                    return await job.run(descriptors)
            return await job.run(descriptors)

    def _require_own_checkout(self, git: GitCall) -> None:
        """At the parent's path git finds links in place of files, and would commit those on its branch."""
        workspace = self._call.workspace
        if not workspace.mirrors or (git.only_reads and git.subcommand not in ("status", "diff")):
            return
        parents = (find_repository(m.original) for m in workspace.mirrors if not workspace.holds(m.original))
        if git.repository(self._profile) in [one.git_dir for one in parents if one]:
            raise RefusedCallError(
                f"That is the checkout that your worktree was made from. Run git in {workspace.root}."
            )

    async def _without_alias(self, git: GitCall) -> GitCall:
        if git.subcommand in self._shims.builtins or git.subcommand == "lfs":
            return git
        alias = await self._reader(git).read("config", f"alias.{git.subcommand}")
        return git.expanding(alias) if alias and not alias.startswith("!") else git

    async def _drops_own_stash(self, git: GitCall) -> bool:
        """As lint-staged does around each commit."""
        if git.subcommand != "stash":
            return False
        stashes = (await self._reader(git).read("log", "-g", "--format=%H", "refs/stash", "--") or "").split()
        earlier = self._earlier_stashes.setdefault(git.repository(self._profile), set(stashes))
        action, *rest = [word for word in git.args if not word.startswith("-")] or [""]
        is_newest = rest in ([], ["0"], ["stash@{0}"])
        return action == "drop" and is_newest and not earlier.intersection(stashes[:1])

    async def _unwritten_hazard(self, git: GitCall) -> str | None:
        """One that the arguments do not show."""
        if git.subcommand == "push":
            settings = await self._reader(git).settings() or []
            if git.is_steered(self._env) or any(re.fullmatch(_FORCING, " ".join(one)) for one in settings):
                return "has settings that may overwrite or delete history on a remote"
        denied = self._call.facts.rules.tracked if self._call.facts else ()
        if denied and (pathspecs := git.stored_paths) is not None:
            top = (await self._reader(git).read("rev-parse", "--show-toplevel") or "").removesuffix("\n")
            changed = await self._reader(git).read(
                "diff", "--name-only", "--no-relative", "-z", "--", *pathspecs
            )
            for name in filter(None, (changed or "").split("\0")):
                if any(is_within(f"{top}/{name}", path) for path in denied):
                    return f"stores changes to {name}, which a rule denies, where commands can read them"
        return None

    def _reader(self, git: GitCall) -> Git:
        folder = Path(self._profile.real_path(os.path.normpath(git.folder)))
        return replace(self._call.executor.git, folder=folder)

    async def _run_unwatched(self, git: GitCall, gate: CallGate, descriptors: Descriptors) -> int:
        is_steered = git.is_steered(self._env)
        await gate.require(_UNWATCHED, hazard="changes what git runs" if is_steered else gate.hazard)
        return await self._run_outside(git.invocation, descriptors, {})

    async def _run_code_host_tool(self, invocation: Invocation, descriptors: Descriptors) -> int | None:
        gate = CallGate(self._prompts, shlex.join(invocation.argv), invocation.argv, invocation.folder)
        need = None if _TOKENS[invocation.argv[0]] & invocation.env.keys() else await gate.unmet_need()
        where = GitCall.of(replace(invocation, argv=("git",), env={}))
        is_unknown = need and where.repository(self._profile) and not where.is_guarded(self._profile)
        await gate.require(
            need, hazard="runs git in a repository that a command made" if is_unknown else gate.hazard
        )
        if not need:
            return None
        variables = {name: value for name, value in invocation.env.items() if name == "GH_REPO"}
        return await self._run_outside(invocation, descriptors, variables)

    async def _run_outside(
        self, invocation: Invocation, descriptors: Descriptors, variables: dict[str, str]
    ) -> int:
        argv = (self._shims.paths[invocation.argv[0]], *invocation.argv[1:])
        return await run_outside(self._call, replace(invocation, argv=argv, env=variables), descriptors)
