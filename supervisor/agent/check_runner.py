"""Running the checks before a turn ends, and sending the model back to work while they fail."""

from ...protocol.conversation import ToolResult
from ...protocol.events import Notice, Verify
from ...protocol.text import counted
from ..checks.baseline import Baseline
from ..checks.detect import checks_of, definitions_of
from ..checks.steps import may_run_tests, steps_of
from ..permissions.types import Level
from ..tools.approval_prompt import refusal_when_alone
from ..tools.authorize import authorize_tool
from ..tools.base import ToolContext
from ..tools.builtin.check_work import CheckWork
from ..tools.scheduler import run_internal

MAX_ROUNDS = 3
_NO_TESTS = "[Exit code 5]"


class CheckRunner:
    """Lives for one turn."""

    def __init__(self, context: ToolContext) -> None:
        self._context, self._turn = context, context.turn
        self._is_configured = bool(context.settings.check_command)
        self._count = 0
        # The turn's requests and its calls that may write, if the model answers a failure with words alone.
        self._if_untried: tuple[int, int] | None = None

    async def take_baseline(self) -> None:
        """Which tests fail, and how many run, can be learnt only before a change."""
        if self._turn.baseline:
            return
        commands, root = self._found_now(), self._context.workspace.root
        definitions = definitions_of(" && ".join(commands), root)
        baseline = Baseline(commands, definitions, is_configured=self._is_configured)
        self._turn.baseline = baseline
        for command in commands:
            is_telling = not self._is_configured or may_run_tests(steps_of(command, root))
            if is_telling and not await self._obstacle(command, may_ask=False):
                await self._run(command, "before any change")
                if run := self._turn.last_check:
                    baseline.runs[command] = run

    async def continue_reason(self) -> str | None:
        turn = self._turn
        if not (commands := self._commands()):
            return None
        await self._context.executor.checkpoints.settle()
        if all(recording.changes == 0 for recording in turn.unchecked):
            return None
        if (turn.requests, len(turn.unchecked)) == self._if_untried:  # They would only fail again.
            return None
        turn.verdicts.clear()
        turn.has_unrun_check = turn.was_idle = False
        failures = [report for command in commands if (report := await self._failure_of(command))]
        self._count += 1
        turn.checks_fail = bool(failures)
        if not failures:
            turn.unchecked.clear()
        if not failures or self._count > MAX_ROUNDS:
            return None
        self._if_untried = turn.requests + 1, len(turn.unchecked)
        advice = f"Fix the cause, and do not weaken the checks. This is round {self._count} of {MAX_ROUNDS}."
        return "\n\n".join(["The project's checks fail.", *failures, advice])

    async def judge_unchanged(self) -> None:
        """The model is not sent back: if its task was a question, it would make edits unasked."""
        failures = [await self._failure_of(command) for command in self._commands()]
        self._turn.checks_fail = self._turn.was_idle = any(failures)

    def _found_now(self) -> list[str]:
        context = self._context
        is_unattended = self._turn.request.is_unattended or not context.frontend.has_live_user
        is_wanted = self._is_configured or is_unattended
        root, mirrors = context.workspace.root, context.workspace.mirrors
        return checks_of(root, context.settings, context.executor.env, mirrors) if is_wanted else []

    def _commands(self) -> list[str]:
        """Those from before the turn too, so that removing a check does not pass it."""
        earlier = self._turn.baseline.commands if self._turn.baseline and not self._is_configured else []
        has_pytest = any("pytest" in one for one in earlier)  # A new lock file changes how it is started.
        added = (one for one in self._found_now() if not (has_pytest and "pytest" in one))
        return list(dict.fromkeys([*earlier, *added]))

    async def _failure_of(self, command: str) -> str | None:
        context, turn = self._context, self._turn
        if obstacle := await self._obstacle(command):
            turn.has_unrun_check = self._is_configured and context.permissions.mode == "build"
            await self._publish(Verify("not_run", f"{command}\n{obstacle}"))
            return None
        result = await self._run(command, "")
        report, run = f"{command}\n{result.content}", turn.last_check
        baseline = turn.baseline or Baseline([], {})
        before = baseline.runs.get(command)
        has_no_test = (
            "pytest" in command and _NO_TESTS in result.content and not (before and before.tests_run)
        )
        if run is None or (has_no_test and not self._is_configured) or baseline.never_started(command, run):
            status, turn.has_unrun_check = "not_run", self._is_configured
        elif not result.is_error:
            status = "passed"
        else:
            status = "failed_before" if baseline.excuses(command, run) else "failed"
        await self._publish(Verify(status, report))
        if not (before and run):
            return f"$ {report}" if status == "failed" else None
        if status == "failed":
            return f"$ {report}\n{baseline.why_not_excused(command, run)}".rstrip()
        if (fewer := (before.tests_run or 0) - (run.tests_run or 0)) > 0:
            await context.frontend.emit(
                Notice(f"`{command}` runs {counted(fewer, 'test')} fewer than before this turn.")
            )
        return None

    async def _publish(self, verdict: Verify) -> None:
        self._turn.verdicts.append(verdict)
        await self._context.conversation.publish(verdict)

    async def _obstacle(self, command: str, *, may_ask: bool = True) -> str | None:
        """Nobody is asked about a command that bosun has only guessed."""
        context, tool = self._context, CheckWork(command)
        if context.permissions.mode != "build":
            return f"The mode is now {context.permissions.mode}."
        verdict = (await authorize_tool(tool, context.for_call())).verdict
        if verdict.level == Level.ASK:
            can_ask = may_ask and self._is_configured and context.frontend.attendance != "nobody"
            return None if can_ask else refusal_when_alone(verdict, context)
        return None if verdict.level == Level.ALLOW else verdict.reason

    async def _run(self, command: str, remark: str) -> ToolResult:
        self._turn.last_check = None  # It stays so if the command does not run to its end.
        return await run_internal(CheckWork(command), self._context, remark)
