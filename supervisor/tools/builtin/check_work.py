"""The check_work tool, which runs the project's checks."""

from msgspec.structs import replace

from ....protocol.events import Verify
from ...errors import ToolError
from ...execution.executor import Executor
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext, UnfinishedCallError
from .shell import run_shell, startable


class CheckWork(Tool, frozen=True):
    """Run the project's checks, such as its tests. Without a command, the configured or found ones run."""

    command: str | None = None

    def subject(self) -> str:
        return self.command or ""

    def completed(self, call: ToolContext) -> "CheckWork":
        return CheckWork(self.command or _all_checks(call.executor) or None)

    def effects(self, paths: Paths) -> Effects:
        return Effects(command=startable(self.command), is_check=True) if self.command else Effects()

    async def run(self, call: ToolContext) -> Result:
        if not self.command:
            raise ToolError("No checks are configured, and none were found. Give the command.")
        from ...checks.detect import variables_for_found  # Not before the first request.

        variables = {} if call.config.main.settings.check_command else variables_for_found(call.executor.env)
        timeout_s = call.settings.check_timeout_secs
        result = await run_shell(
            call, self.command, timeout_s, variables, limit="the setting check_timeout_secs", is_check=True
        )
        if result.is_unfinished:
            message = f"{result.text}\nThe checks have not ended, so they show nothing yet."
            raise UnfinishedCallError(message, result.job)
        result = _judged(result, self.command, call)
        if not call.is_internal:
            conclusion = Verify("failed" if result.failed else "passed", f"{self.command}\n{result.text}")
            if (
                not result.failed
                and self.command == _all_checks(call.executor)
                and _covers_all(self.command, call)
            ):
                call.turn.unchecked.clear()
                call.turn.checks_fail = call.turn.has_unrun_check = False
                call.turn.verdicts = [conclusion]
            elif self.command == call.settings.check_command:
                call.turn.checks_fail = True
            return replace(result, conclusion=conclusion)
        return result


def _judged(result: Result, command: str, call: ToolContext) -> Result:
    from ...checks.baseline import Baseline
    from ...checks.detect import definitions_of
    from ...checks.results import CheckRun
    from ...checks.steps import steps_of

    root, output = call.workspace.root, call.output.whole()
    remarks = "\n".join(line for line in result.text.split("\n")[-5:] if line.startswith("["))
    run = CheckRun.of(f"{output}\n{remarks}", is_error=result.failed, steps=steps_of(command, root))
    call.turn.last_check = run
    baseline = call.turn.baseline or Baseline([], {})
    definitions = definitions_of(command, root)
    if not result.failed and (reason := baseline.why_disabled(command, run, definitions)):
        return replace(result, text=f"{result.text}\n[This is no pass. {reason}]", failed=True)
    return result


def _covers_all(command: str, call: ToolContext) -> bool:
    """Not if the turn has removed one of the checks."""
    return all(one in command for one in (call.turn.baseline.commands if call.turn.baseline else ()))


def _all_checks(executor: Executor) -> str:
    from ...checks.detect import checks_of  # Not before the first request.

    workspace = executor.workspace
    return " && ".join(checks_of(workspace.root, executor.settings, executor.env, workspace.mirrors))
