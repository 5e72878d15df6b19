from ..gate.effects import Effects
from ..workspace import Paths
from .base import Call, Result, Tool


class ReadServerLog(Tool, frozen=True):
    """Show what a background job has printed, and whether it is still running."""

    name: str

    async def run(self, call: Call) -> Result:
        job = call.session.background.find(self.name)
        state = "is running" if job.is_running else "has ended"
        return Result(f"[{job.name} {state}]\n{job.capture.text() or '(no output)'}")


class StopServer(Tool, frozen=True):
    """End a background job and all its processes."""

    name: str

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: Call) -> Result:
        background = call.session.background
        await background.stop(background.find(self.name))
        return Result(f"{self.name} has ended.")
