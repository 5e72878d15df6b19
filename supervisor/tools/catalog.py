"""Every tool, and when it is offered. A new tool is a module and a row here."""

from collections.abc import Callable

from ..errors import InvalidCallError, did_you_mean
from ..session import Session
from .aliases import canonical_name
from .arrange import CreateDir, MovePath, RemovePath
from .base import Tool
from .checking import CheckWork
from .configuring import Configure
from .delegating import ApplyBranch, Task
from .edit import EditFile, MultiEdit, WriteFile
from .findings import ReportFinding
from .finish import Finish
from .loading import LoadTools
from .mcp import McpResource
from .mcp_names import MCP
from .patch import ApplyPatch
from .planning import ExitPlan
from .question import Question
from .read import ListDir, ReadFile, ReadManyFiles
from .remembering import SaveMemory
from .search import FindFiles, GrepFiles
from .secrets import RunWithSecrets
from .servers import ReadServerLog, SendInput, StartServer, StopServer
from .shell import RunCommand
from .skills import LoadSkill
from .todo import TodoWrite
from .web import FetchUrl, HeadlessBrowser, OpenBrowser, ScreenshotUrl, WaitForUrl, WebSearch

FROM_THE_START = (ReadFile, WriteFile, EditFile, RunCommand, GrepFiles, FindFiles, TodoWrite, Task, LoadSkill)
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
    LoadSkill,
    McpResource,
)
WHEN_CALLED_FOR: dict[type[Tool], Callable[[Session], bool]] = {
    Question: lambda session: session.attendance == "present",
    ExitPlan: lambda session: session.attendance == "present" or session.mode == "plan",
    ScreenshotUrl: lambda session: bool(session.settings.vision) and may_call(session, "screenshot_url"),
    ReportFinding: lambda session: session.mode == "review",
    Configure: lambda session: session.mode == "config",
    McpResource: lambda session: bool((servers := session.extensions.servers) and servers.have_resources),
}
TOOLS: dict[str, type[Tool]] = {
    tool.tool_name(): tool for tool in (*FROM_THE_START, LoadTools, *ON_DEMAND, *WHEN_CALLED_FOR, Finish)
}


def may_call(session: Session, name: str) -> bool:
    return session.helper is None or session.helper.may_call(name) or name == Finish.tool_name()


def require_permitted(session: Session, name: str) -> None:
    if not may_call(session, name):
        raise InvalidCallError(f"As this helper, you do not have {name}. Use the tools in your list.")


def is_tool(name: str) -> bool:
    return canonical_name(name) in TOOLS or canonical_name(name).startswith(MCP)


def find_tool(name: str) -> type[Tool]:
    """Any tool can be called, offered or not."""
    if tool := TOOLS.get(canonical_name(name)):
        return tool
    hint = did_you_mean(name, TOOLS)
    raise InvalidCallError(f"No tool is called {name!r}.{hint} Tools: {', '.join(TOOLS)}.")
