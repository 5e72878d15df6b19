"""Running bosun, and turning its events into annotations, outputs and a report."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from runner import annotate, commands_off, fail, given, literal, set_outputs

Event = dict[str, Any]

FLAGS = (
    "provider",
    "model",
    "base-url",
    "permission-mode",
    "sandbox",
    "max-budget-usd",
    "max-steps",
    "trust-project",
)
OUTCOMES = [
    "failed",
    "approval_blocked",
    "hook_blocked",
    "budget_stop",
    "step_limit",
    "check_work_failed",
    "verification_failed",
    "review_blocking",
]
LEVELS = {"blocking": "error", "warning": "warning", "note": "notice"}
# Through these, a command of the model's could steer the steps that follow.
WITHHELD = (
    "INPUT_",
    "ACTIONS_",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
)
MAX_TEXT_CHARS = 20_000
MAX_LISTED = 50


def arguments() -> list[str]:
    flags = [f"--{name}={given(name)}" for name in FLAGS if given(name)]
    if (command := given("command")) == "review":
        base = [f"--base={given('review-base')}"] * bool(given("review-base"))
        return ["review", "--json", *flags, *base, "--", *[given("prompt")] * bool(given("prompt"))]
    if command != "run":
        fail(f"command must be run or review, not {command!r}.")
    if not given("prompt"):
        fail("command: run needs a prompt.")
    return ["run", "--json", *flags]


def run_bosun(log: Path) -> tuple[int, str]:
    """Gives its exit code, and what it said on stderr."""
    argv, withheld = [given("program"), *arguments()], (*WITHHELD, "BOSUN_LEGACY_EXIT_CODES")
    env = {name: value for name, value in os.environ.items() if not name.startswith(withheld)}
    try:
        with log.open("wb") as events:
            done = subprocess.run(
                argv,
                input=given("prompt").encode(),
                stdout=events,
                stderr=subprocess.PIPE,
                cwd=given("working-directory"),
                env=env,
            )
    except OSError as error:
        fail(f"Cannot run bosun: {error}")
    return done.returncode, done.stderr.decode(errors="replace").strip()


def report_of(outcome: str, summary: str, findings: list[Event]) -> str:
    listed = (
        f"- **{one['severity']}** {literal(one['path'])}:{one['line']}: "
        + literal(" ".join(one["message"].split())[:300])
        for one in findings[:MAX_LISTED]
    )
    more = f"… and {len(findings) - MAX_LISTED} more in the event log." * (len(findings) > MAX_LISTED)
    heading = f"### bosun {given('command')}: {outcome.replace('_', ' ')}"
    return (
        "\n\n".join(filter(None, [heading, literal(summary[: MAX_TEXT_CHARS // 2]), "\n".join(listed), more]))
        + "\n"
    )


def main() -> None:
    allowed = given("allow-outcomes").replace(",", " ").split()
    if unknown := set(allowed) - {*OUTCOMES, "success"}:
        fail(f"allow-outcomes has {min(unknown)!r}. Outcomes: {', '.join(OUTCOMES)}.")
    folder = Path(tempfile.mkdtemp(prefix="bosun-", dir=os.environ["RUNNER_TEMP"]))
    code, complaint = run_bosun(log := folder / "events.jsonl")
    events = [json.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]
    result = next((one for one in events if one["type"] == "result"), {})
    findings = [one for one in events if one["type"] == "finding"]
    errors = [one["message"] for one in events if one["type"] == "error" and "agent" not in one] or [
        complaint
    ]
    outcome = "usage_error" if code == 2 else result.get("outcome", "failed")
    summary, has_passed = (
        (result.get("answer") or errors[-1])[:MAX_TEXT_CHARS],
        code == 0 or outcome in allowed,
    )

    with commands_off():
        print(*(one["message"] for one in events if one["type"] == "notice"), summary, sep="\n")
    for one in findings:
        one["path"] = os.path.relpath(
            Path(given("working-directory"), one["path"]), os.environ["GITHUB_WORKSPACE"]
        )
        annotate(LEVELS[one["severity"]], one["message"], file=one["path"], line=one["line"], title="bosun")
    if code:
        words = f"bosun ended with {outcome} (exit code {code}). {errors[-1]}".strip()
        annotate("warning" if has_passed else "error", words, title="bosun")
    (report := folder / "report.md").write_text(report_of(outcome, summary, findings), "utf-8")
    with open(os.environ["GITHUB_STEP_SUMMARY"], "ab") as page:
        page.write(report.read_bytes())
    cost = result.get("cost_usd")
    set_outputs(
        {
            "outcome": outcome,
            "exit-code": code,
            "passed": json.dumps(has_passed),
            "session-id": result.get("session_id", ""),
            "cost-usd": "" if cost is None else f"{cost:.6f}",
            "findings": len(findings),
            "summary": summary,
            "events": log,
            "report": report,
        }
    )
    sys.exit(0 if has_passed else 1)


main()
