"""Running the checks before a turn ends, and sending the model back to work while they fail."""

from ...protocol.conversation import ToolResult
from ...protocol.events import Notice, Verify
from ...protocol.text import counted, listed
from ..checks.baseline import Baseline
from ..checks.detect import checks_of, definitions_of
from ..conversation.turn import Turn
from ..permissions.types import Level
from ..tools.approval_prompt import refusal_when_alone
from ..tools.authorize import approach
from ..tools.builtin.check_work import CheckWork
from ..tools.scheduler import Dispatcher
from ..workspace.paths import Paths
from .state import Session

MAX_ROUNDS = 3
_NO_TESTS = "[Exit code 5]"


class CheckRunner:
    """Lives for one turn."""

    def __init__(self, session: Session, tally: Turn) -> None:
        self._session, self._tally = session, tally
        self._is_configured = bool(session.settings.check_command)
        self._count = 0

    async def take_baseline(self) -> None:
        """Checks that were only found may never have passed. That can be learnt only before a change."""
        if self._tally.baseline:
            return
        commands = self._found_now()
        baseline = Baseline(commands, definitions_of(" && ".join(commands), self._session.workspace.root))
        self._tally.baseline = baseline
        for command in () if self._is_configured else commands:
            if not await self._obstacle(command):
                await self._run(command, "before any change")
                if run := self._tally.last_check:
                    baseline.runs[command] = run

    async def objection(self) -> str | None:
        tally = self._tally
        if not (commands := self._commands()):
            return None
        await self._session.checkpoints.settle()
        if all(recording.changes == 0 for recording in tally.unchecked):
            return None
        tally.verdicts.clear()
        tally.has_unrun_check = False
        failures = [report for command in commands if (report := await self._failure_of(command))]
        self._count += 1
        tally.checks_fail = bool(failures)
        if not failures:
            tally.unchecked.clear()
        if not failures or self._count > MAX_ROUNDS:
            return None
        advice = f"Fix the cause, and do not weaken the checks. This is round {self._count} of {MAX_ROUNDS}."
        return "\n\n".join(["The project's checks fail.", *failures, advice])

    def _found_now(self) -> list[str]:
        session = self._session
        is_wanted = self._is_configured or session.main.attendance != "present"
        return checks_of(session.workspace.root, session.settings, session.env) if is_wanted else []

    def _commands(self) -> list[str]:
        """Those from before the turn too, so that removing a check does not pass it."""
        earlier = self._tally.baseline.commands if self._tally.baseline and not self._is_configured else []
        has_pytest = any("pytest" in one for one in earlier)  # A new lock file changes how it is started.
        added = (one for one in self._found_now() if not (has_pytest and "pytest" in one))
        return list(dict.fromkeys([*earlier, *added]))

    async def _failure_of(self, command: str) -> str | None:
        session, tally = self._session, self._tally
        if obstacle := await self._obstacle(command):
            tally.has_unrun_check = self._is_configured and session.mode == "build"
            await self._publish(Verify("not_run", f"{command}\n{obstacle}"))
            return None
        result = await self._run(command, "")
        report, run = f"{command}\n{result.content}", tally.last_check
        before = tally.baseline.runs.get(command) if tally.baseline else None
        has_no_test = (
            "pytest" in command and _NO_TESTS in result.content and not (before and before.tests_run)
        )
        if run is None or (has_no_test and not self._is_configured):
            status, tally.has_unrun_check = "not_run", self._is_configured
        elif not result.is_error:
            status = "passed"
        else:
            status = "failed_before" if before and run.fails_only_as(before) else "failed"
        await self._publish(Verify(status, report))
        if not (before and run):
            return f"$ {report}" if status == "failed" else None
        if status == "failed":
            new = listed(run.newly_failed(before), 20) if before.is_error else ""
            return f"$ {report}" + f"\nIt failed before your changes too, but these did not: {new}" * bool(
                new
            )
        if (fewer := (before.tests_run or 0) - (run.tests_run or 0)) > 0:
            await session.emit(
                Notice(f"`{command}` runs {counted(fewer, 'test')} fewer than before this turn.")
            )
        return None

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
        self._tally.last_check = None  # It stays so if the command does not run to its end.
        return await Dispatcher(self._session, self._tally).run_unasked(CheckWork(command), remark)
