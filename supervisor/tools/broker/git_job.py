"""One run of the real git, in a sandbox where `.git` is writable, with all that it asks for meanwhile."""

import contextlib
import errno
import os
from collections.abc import Mapping
from pathlib import Path

import trio
from msgspec.structs import replace

from ....protocol.brokers import BrokerRequest, Connect, Execute, GitChange, GitWatch
from ....protocol.channel import passing
from ...errors import ToolError, plain_nursery
from ...execution.limits import command_limits
from ...permissions.brokered import judge_destroying
from ...permissions.git_config import Entry, unsafe_entries
from ...permissions.registries import CODE_HOSTS
from ...processes.profile import PathRules, Profile
from ...sandbox.repositories import opened_to_git, with_rules_for_git
from ...sandbox.shims import Shims
from ...settings.project import SETTINGS_FOLDERS
from ...shell_analysis.script import Need
from .credentials import CredentialHelper, credential_helper, is_for_http, lfs_upload
from .git_call import FETCHING, GitCall
from .installing import approves_file, approves_settings
from .judging import CallGate, RefusedCallError
from .link import Descriptors, Link, brokering_for
from .network import NetworkBroker
from .outside import exit_code, run_outside
from .prompts import Prompts
from .requests import Invocation, read_invocation

_START = b"start"


class GitJob:
    def __init__(
        self,
        prompts: Prompts,
        network: NetworkBroker,
        profile: Profile,
        shims: Shims,
        git: GitCall,
        gate: CallGate,
        shim: trio.socket.SocketType,
        env: Mapping[str, str],
    ) -> None:
        """`profile`, `shim` and `env` are the command's."""
        self._prompts, self._call, self._network = prompts, prompts.call, network
        self._profile, self._shims, self._shim, self._env = profile, shims, shim, env
        self._git, self._gate, self._is_guarded = git, gate, git.is_guarded(profile)
        self._answers: dict[str, bool] = {}  # One question covers all changes of a kind.

    async def run(self, descriptors: Descriptors) -> int:
        call, shims = self._call, self._shims
        around = call.executor.sandbox.visibility.repositories(call.workspace)
        profile = opened_to_git(self._profile, call.workspace, around, writes=not call.only_reads)
        rules = call.facts.rules if call.facts else PathRules()
        profile = with_rules_for_git(profile, rules, needs_work_tree=self._git.needs_work_tree)
        profile = replace(profile, overlays=shims.for_git(profile), winds_down=True)  # To remove its locks.
        tops = [*call.workspace.folders, *(one.top for one in around)]
        staged = [
            overlay.path
            for overlay in profile.overlays
            if overlay.is_writable and overlay.path.endswith("/hooks")
        ]
        settings = [folder / name for folder in call.workspace.folders for name in SETTINGS_FOLDERS]
        watch = GitWatch(
            *(
                tuple(map(os.fsencode, paths))
                for paths in (shims.trusted, profile.git_dirs, tops, staged, settings)
            )
        )
        brokering = replace(await brokering_for(call, profile), git=watch)
        job = self._git.to_run(shims.paths, is_guarded=self._is_guarded).as_job()
        job = replace(job, limits=command_limits(call.settings))
        async with call.executor.workers.lease("shell", profile) as worker:
            with contextlib.closing(descriptors):
                link = await Link.start(worker, job, brokering, *descriptors.numbers)
            async with plain_nursery() as nursery:
                nursery.start_soon(link.serve, self._handle)
                code = await exit_code(worker)
        return code

    async def _handle(self, request: BrokerRequest, descriptors: Descriptors) -> None:
        match request:
            case Connect():
                fetches = self._git.subcommand in FETCHING
                unasked = None if self._gate.may_leave else CODE_HOSTS if fetches else ()
                await self._network.connect(request, descriptors, unasked)
            case GitChange(kind, path):
                with descriptors.take_socket() as answers:
                    is_allowed = await self._allows_change(kind, Path(os.fsdecode(path)))
                    await answers.send(b"%d" % (0 if is_allowed else errno.EACCES))
            case Execute():
                await self._start(descriptors)

    async def _allows_change(self, kind: str, path: Path) -> bool:
        prompts, gate = self._prompts, self._gate
        if kind == "config":
            git = self._call.executor.git
            old, new = [await git.settings("--file", name) for name in (str(path), f"{path}.lock")]
            unsafe = unsafe_entries((entry for entry in new or () if entry not in (old or ())), str(path))
            if new is None or not unsafe:
                return new is not None
            is_written_out = gate.is_approved and self._git.subcommand == "config"
            return is_written_out or await approves_settings(prompts, path, unsafe, gate.text)
        if kind == "worktree":
            if not self._has_a_checkout(path):
                return True
            kind = "history"
        if kind not in self._answers:
            if kind == "program":  # LFS's filter installs its hooks in passing.
                is_allowed = not self._git.is_lfs_filter and await approves_file(prompts, path, gate.text)
            elif not (is_allowed := self._git.only_repacks or bool(gate.hazard and gate.is_approved)):
                policy = await prompts.policy()
                is_allowed = await prompts.permits(
                    judge_destroying(path, policy), policy, "a loss of history", gate.text
                )
            self._answers[kind] = is_allowed
        return self._answers[kind]

    def _has_a_checkout(self, file: Path) -> bool:
        """To git, a worktree that the sandbox hides is gone."""
        for folder in (one for one in file.parents if one.parent.name == "worktrees"):
            with contextlib.suppress(OSError):
                named = os.path.join(folder, os.fsdecode((folder / "gitdir").read_bytes()).strip())
                return any(map(os.path.exists, (named, self._profile.real_path(named))))
        return False

    async def _start(self, descriptors: Descriptors) -> None:
        """What git starts has the command's rights, unless it needs the user's credentials."""
        started = read_invocation(descriptors.numbers[1:])
        if not (helper := await self._helper(started)):
            await self._shim.sendmsg([_START], passing(descriptors.numbers))
            return
        with descriptors.take_socket() as answers:
            os.close(descriptors.take())
            try:
                await self._permit(helper, started)
                variables = {name: value for name, value in started.env.items() if name == "GIT_PROTOCOL"}
                program = replace(
                    started, argv=helper.argv, env=variables, folder=self._trusted(started.folder)
                )
                answer = b"%d" % await run_outside(self._call, program, descriptors)
            except (RefusedCallError, ToolError) as error:
                answer = f"128 {error}".encode(errors="replace")[:4000]
            await answers.send(answer)

    def _trusted(self, folder: Path) -> Path:
        """A helper may read the configuration of the repository that it runs in."""
        is_known = GitCall.of(Invocation(("git",), folder, {})).is_guarded(self._profile)
        return folder if is_known else Path("/")

    async def _helper(self, started: Invocation) -> CredentialHelper | None:
        if os.path.basename(started.argv[0]) == "pre-push" and self._is_guarded:
            with contextlib.suppress(OSError):
                hook = started.folder / started.argv[0]
                return lfs_upload(started, hook.read_bytes()) if hook.is_file() else None
        if self._call.only_reads or "/hooks/" in started.argv[0]:
            return None
        helper = credential_helper(started, await self._users_settings(started), self._call.config.inherited)
        if not helper or (helper.is_follow_up and not self._gate.may_leave):
            return None
        if helper.repository is None:
            return helper
        path = os.path.realpath(self._profile.real_path(os.path.normpath(helper.repository)))
        places = (path, f"{path}/.git", f"{path}.git")  # Git tries each.
        rights = {self._profile.right_at(os.path.realpath(one)) for one in places if os.path.exists(one)}
        is_own = self._call.workspace.holds(Path(path)) or path.startswith(f"{self._profile.tmp}/")
        is_in_reach = is_own or "write" in rights or ("read" in rights and not helper.pushes)
        return None if is_in_reach else replace(helper, argv=(*helper.argv, path))

    async def _users_settings(self, started: Invocation) -> list[Entry]:
        return await replace(self._call.executor.git, folder=self._trusted(started.folder)).settings() or []

    async def _permit(self, helper: CredentialHelper, started: Invocation) -> None:
        hazard = self._gate.hazard
        if helper.pushes and self._git.subcommand not in ("push", "send-pack"):
            hazard = "pushes"
        if helper.gives_password and (not is_for_http(started) or self._git.is_steered(self._env)):
            hazard = "could show the user's password to the command"
        if helper.host and not await self._network.hosts.is_not_denied(*helper.host):
            raise RefusedCallError(f"The connection to {helper.host[0]} was refused.")
        await self._gate.require(Need(helper.needs, program="git"), hazard=hazard)
