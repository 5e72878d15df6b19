"""Running the checks before a turn ends, and sending the model back to work while they fail."""

from ...protocol.conversation import ToolResult
from ...protocol.events import Verify
from ..agent.tally import Tally
from ..gate.approval import refusal_when_alone
from ..gate.passage import approach
from ..gate.verdicts import Level
from ..session import Session
from ..tools.checking import CheckWork
from ..tools.dispatch import Dispatcher
from ..workspace import Paths
from .finding import checks_of

MAX_ROUNDS = 3
_NO_TESTS = "[Exit code 5]"


class Rounds:
    """Lives for one turn."""

    def __init__(self, session: Session, tally: Tally) -> None:
        self._session, self._tally = session, tally
        self._is_configured = bool(session.settings.check_command)
        self._failed_before: set[str] | None = None
        self._found_before: list[str] = []
        self._count = 0

    async def take_baseline(self) -> None:
        """Checks that were only found may never have passed. That can be learnt only before a change."""
        if self._failed_before is None and not self._is_configured:
            self._failed_before, self._found_before = set(), self._commands()
            for command in self._found_before:
                if not await self._obstacle(command):
                    result = await self._run(command, "before any change")
                    if result.is_error:
                        self._failed_before.add(command)

    async def objection(self) -> str | None:
        tally = self._tally
        if not ((commands := self._commands()) or self._found_before):
            return None
        await self._session.checkpoints.settle()
        if all(recording.changes == 0 for recording in tally.unchecked):
            return None
        if len(commands) < len(self._found_before):
            for gone in (command for command in self._found_before if command not in commands):
                await self._session.publish(Verify("not_run", f"{gone}\nThis turn has removed that check."))
        tally.verdicts.clear()
        failures = [report for command in commands if (report := await self._failure_of(command))]
        self._count += 1
        tally.checks_fail = bool(failures)
        if not failures:
            tally.unchecked.clear()
        if not failures or self._count > MAX_ROUNDS:
            return None
        advice = f"Fix the cause, and do not weaken the checks. This is round {self._count} of {MAX_ROUNDS}."
        return "\n\n".join(["The project's checks fail.", *failures, advice])

    def _commands(self) -> list[str]:
        session = self._session
        is_wanted = self._is_configured or session.main.attendance != "present"
        return checks_of(session.workspace.root, session.settings, session.env) if is_wanted else []

    async def _failure_of(self, command: str) -> str | None:
        if obstacle := await self._obstacle(command):
            await self._publish(Verify("not_run", f"{command}\n{obstacle}"))
            return None
        result = await self._run(command, "")
        report = f"{command}\n{result.content}"
        found_no_test = not self._is_configured and "pytest" in command and _NO_TESTS in result.content
        if result.status in ("denied", "invalid") or found_no_test:
            status = "not_run"
        elif result.is_error:
            status = "failed_before" if command in (self._failed_before or ()) else "failed"
        else:
            status = "passed"
        await self._publish(Verify(status, report))
        return f"$ {report}" if status == "failed" else None

    async def _publish(self, verdict: Verify) -> None:
        self._tally.verdicts.append(verdict)
        await self._session.publish(verdict)

    async def _obstacle(self, command: str) -> str | None:
        """Nobody is asked about a command that bosun has only guessed."""
        session, tool = self._session, CheckWork(command)
        if session.mode != "build":
            return f"The mode is now {session.mode}."
        paths = Paths(session.workspace)
        verdict = (await approach(session, tool.tool_name(), tool.effects(paths), paths)).verdict
        if verdict.level == Level.ASK:
            can_ask = self._is_configured and session.attendance != "nobody"
            return None if can_ask else refusal_when_alone(verdict)
        return None if verdict.level == Level.ALLOW else verdict.reason

    async def _run(self, command: str, remark: str) -> ToolResult:
        return await Dispatcher(self._session, self._tally).run_unasked(CheckWork(command), remark)
