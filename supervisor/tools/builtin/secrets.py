"""The run_with_secrets tool."""

from typing import TYPE_CHECKING

import msgspec
import trio

from ....protocol.events import Option, Question
from ....protocol.requests import Answer
from ....protocol.text import listed
from ...errors import RefusedError, ToolError, UsageError
from ...execution.background import pipeline_failures
from ...execution.limits import limit_remark
from ...permissions.types import Effects
from ...secrets.redaction import Redactor
from ...secrets.store import MAX_SECRET_BYTES, add_secret, check_name
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from .shell import DEFAULT_TIMEOUT_S, brokers_for, run_shell, shell_job, startable

if TYPE_CHECKING:
    from ..broker.command import Brokers


class RunWithSecrets(Tool, frozen=True):
    """Run a bash command with secrets that you never see. Each name in use becomes a variable of the command.
    With save_as, its stdout is not shown but stored as a secret of that name."""

    command: str
    use: tuple[str, ...] = ()
    save_as: str | None = None
    outside_sandbox: bool = False

    def effects(self, paths: Paths) -> Effects:
        return Effects(
            command=startable(self.command), outside_sandbox=self.outside_sandbox, handles_secrets=True
        )

    async def run(self, call: ToolContext) -> Result:
        store = call.secrets
        if unscoped := [name for name in self.use if store.scope_of(name) == "unscoped"]:
            await _require_consent(call, unscoped)
        try:
            variables = {name: store.get(name) for name in self.use}
            if not self.save_as:
                return await run_shell(call, self.command, None, variables)
            check_name(self.save_as)
            if self.save_as in set(store.names()) - store.saved_here:
                raise ToolError(f"The user already has a secret called {self.save_as}. Choose another name.")
            brokers = brokers_for(call)
            return await brokers.with_refusals(
                await self._run_and_save(call, brokers, self.save_as, variables)
            )
        except UsageError as error:
            raise ToolError(str(error)) from None

    async def _run_and_save(
        self, call: ToolContext, brokers: "Brokers", name: str, variables: dict[str, str]
    ) -> Result:
        job = msgspec.structs.replace(await shell_job(call, self.command, variables), splits_output=True)
        stdout, stderr = bytearray(), bytearray()
        with trio.move_on_after(DEFAULT_TIMEOUT_S) as timer:
            brokers.prompts.timers.append(timer)
            async with call.executor.workers.lease("shell", call.profile) as worker:
                await brokers.start(worker, job)
                report = await worker.read_until_exit(stdout, stderr, MAX_SECRET_BYTES + 1)
                if report.leftovers:
                    await worker.end()
            # The value may be on stderr too, so that is held back until it can be redacted.
            add_secret(unsaved := Redactor(), stdout.decode(errors="replace"))
            complaints = unsaved.text(stderr.decode(errors="replace")).strip()
            failures = (
                [f"Exit code {report.code}."] if report.code else pipeline_failures(self.command, report)
            )
            if report.over_limit:
                failures = [f"{limit_remark(report.over_limit)}."]
            if failures:
                return Result(f"{complaints}\n[{failures[0]} Nothing was saved.]".lstrip(), failed=True)
            call.secrets.set(name, bytes(stdout))
            call.secrets.update_redactor(call.conversation.redactor)
            return Result(f"{complaints}\n[Saved its output as the secret {name}.]".lstrip())
        raise ToolError(f"Timed out after {DEFAULT_TIMEOUT_S} s. Nothing was saved.")


async def _require_consent(call: ToolContext, names: list[str]) -> None:
    """The user is asked once for each project, in every permission mode."""
    store = call.secrets

    def by_now() -> Answer | None:
        return None if store.may_use_unscoped is None else Answer(0, "y" if store.may_use_unscoped else "n")

    if store.may_use_unscoped is None and call.frontend.attendance != "nobody":
        question = Question(
            "confirm",
            f"Let this project use the secrets {listed(store.names('unscoped'), 20)}?",
            (Option("y", "yes"), Option("n", "no")),
            "An earlier release stored them for no project in particular. This project is asked once.",
        )
        if (key := (await call.frontend.asker.ask(question, by_now)).key) in ("y", "n"):
            try:
                store.answer_for_unscoped(may_use=key == "y")
            except OSError as error:
                raise ToolError(f"The user's answer could not be saved: {error.strerror}.") from None
    if not store.may_use_unscoped:
        raise RefusedError(
            f"The user has not let this project use {listed(names, 5)}, which an earlier release stored. "
            "To allow it, the user can run `bosun secrets allow` in this project."
        )
