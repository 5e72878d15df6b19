from ...protocol.events import Verify
from ..errors import InvalidCallError, ToolError
from ..gate.effects import Effects
from ..session import Session
from ..workspace import Paths
from .base import Call, Result, Tool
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

    async def run(self, call: Call) -> Result:
        session = call.session
        if not self.command:
            raise ToolError("No checks are configured, and none were found. Give the command.")
        # Some test runners would otherwise watch for changes for ever.
        variables = {} if session.settings.check_command else {"CI": "true"}
        timeout_s = session.settings.check_timeout_secs
        result = await run_shell(
            call, self.command, timeout_s, variables, limit="the setting check_timeout_secs"
        )
        if result.is_unfinished:
            raise InvalidCallError(f"{result.text}\nThe checks have not ended, so they show nothing yet.")
        if not call.is_unasked:
            call.conclusion = Verify(
                "failed" if result.failed else "passed", f"{self.command}\n{result.text}"
            )
            if not result.failed and self.command == _all_checks(session):
                call.tally.unchecked.clear()
                call.tally.checks_fail, call.tally.verdicts = False, [call.conclusion]
            elif self.command == session.settings.check_command:
                call.tally.checks_fail = True
        return result


def _all_checks(session: Session) -> str:
    from ..checks.finding import checks_of  # Not before the first request.

    return " && ".join(checks_of(session.workspace.root, session.settings, session.env))
