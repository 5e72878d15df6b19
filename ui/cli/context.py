"""The event loop and the terminal I/O of a subcommand that has no session. It is slow to import."""

from collections.abc import Awaitable, Callable, Mapping

import trio

from ...protocol.events import Event, Question
from ...protocol.requests import Answer, Open
from ...protocol.system.clock import AwakeClock
from ...protocol.system.keys import take_environment
from ...supervisor.admin.context import AdminContext
from ...supervisor.errors import plain_nursery
from ..console.keyboard import Keyboard
from ..console.progress import Progress
from ..console.questions import ask_by_line
from ..console.writer import Writer
from ..headless.json_lines import json_line
from .options import Options


class CliContext:
    def __init__(self, options: Options, inherited: Mapping[str, str]) -> None:
        self.as_json = options.has("--json")
        self.stdout, self._keyboard = Writer(1), Keyboard()
        self.progress = Progress(self.stdout, Writer(2))
        self.admin = AdminContext(Open(**options.open_fields()), inherited, self.progress.show, self._ask)

    async def show(self, event: Event) -> None:
        """With secrets redacted."""
        await self.admin.dialog.emit(event)

    async def print_json(self, fields: dict[str, object]) -> None:
        await self.stdout.write(json_line(fields))

    async def _ask(self, question: Question) -> Answer:
        await self.progress.show(question)
        return await ask_by_line(question, self._keyboard, self.progress.print) or Answer(question.id)


def run_async(work: Callable[[CliContext], Awaitable[int | None]], options: Options) -> int:
    """Gives the exit code, for which None stands for 0."""

    async def main() -> int:
        cli, code = CliContext(options, take_environment()), 1
        async with plain_nursery() as nursery:
            nursery.start_soon(cli.progress.animate)
            try:
                if options.has("--debug"):
                    await _start_log(cli.admin)
                code = await work(cli) or 0
            finally:
                nursery.cancel_scope.cancel()
                with trio.move_on_after(1, shield=True):
                    await cli.progress.print([])
        return code

    return trio.run(main, clock=AwakeClock())


async def _start_log(admin: AdminContext) -> None:
    from ...supervisor.server.debug_log import start_log

    await admin.dialog.warn(start_log(admin.home, admin.redactor, admin.inherited))
