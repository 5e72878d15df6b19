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

    def subject(self) -> str:
        return f"{self.path}:{self.line}"

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        session = call.session
        if session.mode != "review":
            raise ToolError("No review is running. Say it in your answer instead.")
        path = session.workspace.show(call.paths.as_written(self.path))
        if (finding := Finding(self.severity, path, self.line, self.message)) not in call.tally.findings:
            call.tally.findings.append(finding)
            await session.publish(finding)
        return Result("Reported.")


class ReportVerdict(Tool, frozen=True):
    """Give your verdict on the changes, with the reason in a sentence or two. It ends your work."""

    verdict: Literal["pass", "block"]
    reason: str = ""

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: ToolContext) -> Result:
        if not (call.session.helper and call.session.helper.order.gives_verdict):
            raise ToolError("Only the verifier gives a verdict. Say it in your answer instead.")
        if call.tally.verdict != "block":
            call.tally.verdict = self.verdict
        return Result(self.reason or f"The verdict is {self.verdict}.", ends_turn=True)
