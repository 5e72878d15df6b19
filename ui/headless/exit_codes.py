"""The exit code for each outcome of a turn or a slash command."""

import signal

from ...protocol.events import Outcome, TurnEnded
from ...protocol.interaction import CommandEnded

EXIT_CODES: dict[Outcome, int] = {
    "success": 0,
    "failed": 1,
    "approval_blocked": 3,
    "hook_blocked": 4,
    "budget_stop": 5,
    "step_limit": 6,
    "check_work_failed": 7,
    "verification_failed": 8,
    "review_blocking": 9,
    "interrupted": 128 + signal.SIGINT,
}
USAGE_EXIT_CODE = 2


def exit_code(end: TurnEnded | CommandEnded, *, is_legacy: bool) -> int:
    if end.outcome == "misused":
        return USAGE_EXIT_CODE
    stopped_short = isinstance(end, TurnEnded) and not end.broke_down
    is_forgiven = is_legacy and stopped_short and end.outcome not in ("interrupted", "review_blocking")
    return 0 if is_forgiven else EXIT_CODES[end.outcome]
