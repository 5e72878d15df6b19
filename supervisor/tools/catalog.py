"""Every tool, and when it is offered. A new tool is a module and a row here."""

from collections.abc import Callable, Iterable
from typing import Annotated

import msgspec

from ...protocol.conversation import ToolSchema
from ..context.seeing import sees
from ..errors import InvalidCallError, did_you_mean
from ..gate.effects import Effects
from ..session import Session
from ..workspace import Paths
from .aliases import canonical_name
from .arrange import CreateDir, MovePath, RemovePath
from .base import Call, Result, Tool
from .checking import CheckWork
from .delegating import ApplyBranch, Task
from .edit import EditFile, MultiEdit, WriteFile
from .findings import ReportFinding
from .finish import Finish
from .patch import ApplyPatch
from .planning import ExitPlan
from .question import Question
from .read import ListDir, ReadFile, ReadManyFiles
from .remembering import SaveMemory
from .schema import schema_of
from .search import FindFiles, GrepFiles
from .secrets import RunWithSecrets
from .servers import ReadServerLog, SendInput, StartServer, StopServer
from .shell import RunCommand
from .todo import TodoWrite
from .web import FetchUrl, HeadlessBrowser, OpenBrowser, ScreenshotUrl, WaitForUrl, WebSearch


class LoadTools(Tool, frozen=True):
    """Add more tools to your list:"""

    names: Annotated[list[str], msgspec.Meta(min_length=1)]

    def effects(self, paths: Paths) -> Effects:
        return Effects(changes_session=True)

    async def run(self, call: Call) -> Result:
        journal = call.session.journal
        wanted = {tool.tool_name(): tool for tool in map(find_tool, self.names)}
        for name in wanted:
            require_permitted(call.session, name)
        prefix = journal.history.prefix
        assert prefix, "a call follows a request"
        offered = {schema.name for schema in prefix.tools}
        if new := [schema_of(tool) for name, tool in wanted.items() if name not in offered]:
            journal.append(msgspec.structs.replace(prefix, reason="tools", tools=(*prefix.tools, *new)))
        return Result(f"You can now call {', '.join(wanted)}.")


FROM_THE_START = (ReadFile, WriteFile, EditFile, RunCommand, GrepFiles, FindFiles, TodoWrite, Task)
ON_DEMAND = (
    MultiEdit,
    ApplyPatch,
    MovePath,
    RemovePath,
    CreateDir,
    ListDir,
    ReadManyFiles,
    StartServer,
    ReadServerLog,
    SendInput,
    StopServer,
    WaitForUrl,
    ScreenshotUrl,
    HeadlessBrowser,
    FetchUrl,
    WebSearch,
    OpenBrowser,
    RunWithSecrets,
    CheckWork,
    SaveMemory,
    ApplyBranch,
)
ONLY_READING = (
    ReadFile,
    ReadManyFiles,
    ListDir,
    GrepFiles,
    FindFiles,
    TodoWrite,
    ReadServerLog,
    FetchUrl,
    WebSearch,
    WaitForUrl,
    HeadlessBrowser,
    ScreenshotUrl,
    OpenBrowser,
)
WHEN_CALLED_FOR: dict[type[Tool], Callable[[Session], bool]] = {
    Question: lambda session: session.attendance == "present",
    ExitPlan: lambda session: session.attendance == "present" or session.mode == "plan",
    ScreenshotUrl: lambda session: bool(session.settings.vision) and may_call(session, "screenshot_url"),
    ReportFinding: lambda session: session.mode == "review",
}
TOOLS: dict[str, type[Tool]] = {
    tool.tool_name(): tool for tool in (*FROM_THE_START, LoadTools, *ON_DEMAND, *WHEN_CALLED_FOR, Finish)
}


def first_offer(session: Session) -> tuple[ToolSchema, ...]:
    def permitted(tools: Iterable[type[Tool]]) -> list[type[Tool]]:
        return [tool for tool in tools if may_call(session, tool.tool_name())]

    if not permitted([LoadTools]):
        return tuple(map(schema_of, permitted((*FROM_THE_START, *ON_DEMAND))))
    loader = schema_of(LoadTools)
    named = [tool for tool in permitted(ON_DEMAND) if tool is not ScreenshotUrl or sees(session)]
    description = f"{loader.description} {', '.join(tool.tool_name() for tool in named)}."
    return (
        *map(schema_of, permitted(FROM_THE_START)),
        msgspec.structs.replace(loader, description=description),
        *for_the_situation(session),
    )


def for_the_situation(session: Session) -> list[ToolSchema]:
    return [schema_of(tool) for tool, is_called_for in WHEN_CALLED_FOR.items() if is_called_for(session)]


def may_call(session: Session, name: str) -> bool:
    return session.helper is None or session.helper.may_call(name) or name == Finish.tool_name()


def require_permitted(session: Session, name: str) -> None:
    if not may_call(session, name):
        raise InvalidCallError(f"As this helper, you do not have {name}. Use the tools in your list.")


def is_tool(name: str) -> bool:
    return canonical_name(name) in TOOLS


def find_tool(name: str) -> type[Tool]:
    """Any tool can be called, offered or not."""
    if tool := TOOLS.get(canonical_name(name)):
        return tool
    hint = did_you_mean(name, TOOLS)
    raise InvalidCallError(f"No tool is called {name!r}.{hint} Tools: {', '.join(TOOLS)}.")
