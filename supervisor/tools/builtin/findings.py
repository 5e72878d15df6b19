"""The tools of a review: report_finding and report_verdict."""

from typing import Annotated, Literal

from msgspec import Meta

from ....protocol.events import Finding, Severity
from ...errors import ToolError
from ...permissions.types import Effects
from ...workspace.paths import Paths
from ..base import Result, Tool, ToolContext


class ReportFinding(Tool, frozen=True):
    """In a review: report one problem. It is blocking if the change must not be merged with it."""

    severity: Severity
    path: str
    message: str
    line: Annotated[int, Meta(ge=0)] = 0

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        """A finding reaches no further than the subagent that gives it, so only its own role counts."""
        return call.frontend.is_interactive or call.permissions.role.allows(cls.tool_name())

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return call.permissions.mode == "review" or call.permissions.role.gives_verdict

    def subject(self) -> str:
        return f"{self.path}:{self.line}"

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        if not self.is_needed(call):
            raise ToolError("No review is running. Say it in your answer instead.")
        path = call.workspace.show(call.paths.as_written(self.path))
        if (finding := Finding(self.severity, path, self.line, self.message)) not in call.turn.findings:
            call.turn.findings.append(finding)
            await call.conversation.publish(finding)
        return Result("Reported.")


class ReportVerdict(Tool, frozen=True):
    """Give your verdict, with the reason in a sentence or two. It ends your work."""

    verdict: Literal["pass", "block"]
    reason: str = ""
    closer: bool | None = None

    @classmethod
    def is_allowed(cls, call: ToolContext) -> bool:
        return call.permissions.role.allows(cls.tool_name())

    @classmethod
    def is_needed(cls, call: ToolContext) -> bool:
        return call.permissions.role.gives_verdict

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        if not call.permissions.role.gives_verdict:
            raise ToolError("Only the verifier gives a verdict. Say it in your answer instead.")
        if call.turn.verdict != "block":
            call.turn.verdict = self.verdict
        call.turn.is_closer = self.closer
        return Result(self.reason or f"The verdict is {self.verdict}.", ends_turn=True)
