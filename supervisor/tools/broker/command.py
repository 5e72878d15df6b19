"""Starting a command with its brokers, which serve it until it ends."""

import contextlib
import os

import trio

from ....protocol.brokers import Brokering, BrokerRequest, Connect, Execute
from ....protocol.events import CallDenied
from ....protocol.jobs import RunProgram
from ...errors import ToolError, describe
from ...processes.profile import Profile
from ...processes.worker import Worker
from ..base import Result, ToolContext
from .git import GitBroker
from .installing import review_repositories
from .link import Descriptors, Link, brokering_for
from .network import NetworkBroker
from .prompts import Prompts
from .unguarded import ControlsWatch


class Brokers:
    """One command's."""

    def __init__(self, call: ToolContext) -> None:
        self.prompts = Prompts(call)
        self._call, self._network = call, NetworkBroker(self.prompts)
        self._git: GitBroker | None = None
        self._link: Link | None = None
        self._watch: ControlsWatch | None = None
        self._have_ended = trio.Event()

    async def start(self, worker: Worker, job: RunProgram) -> None:
        """Sends the job. Outside a sandbox that is all."""
        call, profile = self._call, self._call.profile
        backend = profile and await call.executor.backend()
        if profile and backend and not (backend.has_mounts or call.only_reads):
            self._watch = ControlsWatch(self.prompts, profile, worker)
            await self._watch.begin()
        brokering = profile and await brokering_for(call, profile)
        if not (profile and brokering and brokering != Brokering(has_shims=False)):
            await worker.send(job)
            return
        if has_namespace := brokering.confinement == "namespace":
            await call.executor.ports.prepare()
        self._link = await Link.start(worker, job, brokering)
        call.executor.nursery.start_soon(self._serve, self._link, profile, job, has_namespace)

    async def wait_if_ended(self) -> None:
        """Stop means stopped, for what the brokers have started too."""
        if self._link and not self._link.is_open:
            with trio.CancelScope(shield=True):
                await self._have_ended.wait()

    async def with_refusals(self, result: Result) -> Result:
        """Concludes the call. Later refusals reach the model as notes."""
        call, prompts = self._call, self.prompts
        prompts.timers.clear()
        await self.wait_if_ended()
        if self._watch:
            await self._watch.conclude()
        elif (
            call.profile
            and (backend := await call.executor.backend())
            and backend.has_mounts
            and not call.only_reads
        ):
            try:
                await review_repositories(prompts, call.profile.git_dirs)
            except OSError as error:
                await prompts.report(f"Git hooks could not be reviewed or installed. {describe(error)}")
        prompts.is_in_background = True
        if result.failed and not call.is_internal:  # Otherwise the command has done without.
            call.turn.denials += [CallDenied(call.id, "run_command", one) for one in prompts.refusals]
        return result.with_remarks(prompts.refusals)

    async def _serve(self, link: Link, profile: Profile, job: RunProgram, has_namespace: bool) -> None:
        async def handle(request: BrokerRequest, descriptors: Descriptors) -> None:
            if isinstance(request, Connect) and profile.is_brokered:
                await self._network.connect(request, descriptors, ())
            elif isinstance(request, Execute) and shims:
                self._git = self._git or GitBroker(self.prompts, self._network, profile, shims, env())
                await self._git.execute(descriptors)

        def env() -> dict[str, str]:
            return {os.fsdecode(name): os.fsdecode(value) for name, value in job.env.items()}

        executor = self._call.executor
        support = executor.sandbox.brokers
        try:
            shims = await support.shims(await executor.backend(), executor.workspace)
            with executor.ports.following_a_command() if has_namespace else contextlib.nullcontext():
                await link.serve(handle)
            await self._network.close()
        except (OSError, ToolError):  # With its link closed, the command is refused all that it asks for.
            link.close()
        finally:
            self._have_ended.set()
