from ....protocol.events import Verify
from ...agent.state import Session
from ...errors import InvalidCallError, ToolError
from ...execution.background import plain
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext
from .shell import run_shell, startable


class CheckWork(Tool, frozen=True):
    """Run the project's checks, such as its tests. Without a command, the configured or found ones run."""

    command: str | None = None

    def subject(self) -> str:
        return self.command or ""

    def completed(self, session: Session) -> "CheckWork":
        return CheckWork(self.command or _all_checks(session) or None)

    def effects(self, paths: Paths) -> Effects:
        return Effects(command=startable(self.command), is_check=True) if self.command else Effects()

    async def run(self, call: ToolContext) -> Result:
        session = call.session
        if not self.command:
            raise ToolError("No checks are configured, and none were found. Give the command.")
        # Some test runners would otherwise watch for changes for ever.
        variables = {} if session.settings.check_command else {"CI": "true"}
        timeout_s = session.settings.check_timeout_secs
        result = await run_shell(
            call, self.command, timeout_s, variables, limit="the setting check_timeout_secs", is_check=True
        )
        if result.is_unfinished:
            raise InvalidCallError(f"{result.text}\nThe checks have not ended, so they show nothing yet.")
        result = _judged(result, self.command, call)
        if not call.is_unasked:
            call.conclusion = Verify(
                "failed" if result.failed else "passed", f"{self.command}\n{result.text}"
            )
            if not result.failed and self.command == _all_checks(session) and _covers_all(self.command, call):
                call.tally.unchecked.clear()
                call.tally.checks_fail = call.tally.has_unrun_check = False
                call.tally.verdicts = [call.conclusion]
            elif self.command == session.settings.check_command:
                call.tally.checks_fail = True
        return result


def _judged(result: Result, command: str, call: ToolContext) -> Result:
    from ...checks.baseline import Baseline
    from ...checks.detect import definitions_of
    from ...checks.results import CheckRun

    assert call.output
    run = call.tally.last_check = CheckRun.of(plain(call.output.whole()), is_error=result.failed)
    baseline = call.tally.baseline or Baseline([], {})
    definitions = definitions_of(command, call.session.workspace.root)
    if not result.failed and (reason := baseline.why_disabled(command, run, definitions)):
        return Result(f"{result.text}\n[This is no pass. {reason}]", failed=True)
    return result


def _covers_all(command: str, call: ToolContext) -> bool:
    """Not if the turn has removed one of the checks."""
    return all(one in command for one in (call.tally.baseline.commands if call.tally.baseline else ()))


def _all_checks(session: Session) -> str:
    from ...checks.detect import checks_of  # Not before the first request.

    return " && ".join(checks_of(session.workspace.root, session.settings, session.env))
