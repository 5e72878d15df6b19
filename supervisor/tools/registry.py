"""Every tool, and when it is offered. A new tool is a module and a row here."""

from collections.abc import Callable

from ..agent.state import Session
from ..commands.configure import Configure
from ..errors import InvalidCallError, RefusedError, did_you_mean
from ..subagents.tools import ApplyBranch, Task
from ..teams import tools as teams
from ..tool_names.aliases import canonical_name
from .base import Tool
from .builtin.check_work import CheckWork
from .builtin.edit import ApplyPatch, EditFile, MultiEdit, WriteFile
from .builtin.exit_plan import ExitPlan
from .builtin.files import CreateDir, ListDir, MovePath, ReadFile, ReadManyFiles, RemovePath
from .builtin.findings import ReportFinding, ReportVerdict
from .builtin.finish import Finish
from .builtin.load_tools import LoadTools
from .builtin.mcp import McpResource
from .builtin.memory import SaveMemory, Scratchpad
from .builtin.question import Question
from .builtin.search import FindFiles, GrepFiles
from .builtin.secrets import RunWithSecrets
from .builtin.servers import ReadServerLog, SendInput, StartServer, StopServer
from .builtin.shell import RunCommand
from .builtin.skills import LoadSkill
from .builtin.todo import TodoWrite
from .builtin.web import FetchUrl, HeadlessBrowser, OpenBrowser, ScreenshotUrl, WaitForUrl, WebSearch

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
    Scratchpad,
    teams.TeamStart,
)
WHEN_CALLED_FOR: dict[type[Tool], Callable[[Session], bool]] = {
    Question: lambda session: session.can_ask,
    ExitPlan: lambda session: session.attendance == "present" or session.mode == "plan",
    ScreenshotUrl: lambda session: bool(session.settings.vision) and may_call(session, "screenshot_url"),
    ReportFinding: lambda session: session.mode == "review",
    ReportVerdict: lambda session: bool(session.helper and session.helper.order.gives_verdict),
    Configure: lambda session: session.mode == "config",
    McpResource: lambda session: bool((servers := session.extensions.servers) and servers.have_resources),
    **dict.fromkeys(
        teams.OF_A_RUNNING_TEAM, lambda session: session.journal.history.has_team or bool(session.team)
    ),
}
TOOLS: dict[str, type[Tool]] = {
    tool.tool_name(): tool for tool in (*FROM_THE_START, LoadTools, *ON_DEMAND, *WHEN_CALLED_FOR, Finish)
}
_OF_TEAMS = {tool.tool_name(): tool for tool in (teams.TeamStart, *teams.OF_A_RUNNING_TEAM)}
# No list of tools takes these from the conversation or from a teammate.
_OF_A_CONVERSATION = {tool.tool_name() for tool in (Question, ExitPlan, ReportFinding, Configure, Scratchpad)}


def may_call(session: Session, name: str) -> bool:
    helper = session.helper
    if name in _OF_TEAMS and name != teams.TeamStart.tool_name():
        return _OF_TEAMS[name].is_for(session)
    if name == Finish.tool_name() or (
        name in _OF_A_CONVERSATION and (not helper or helper.order.is_teammate)
    ):
        return True
    if helper and (name in _OF_TEAMS or (name == Task.tool_name() and not helper.may_delegate)):
        return False
    # A verdict and a finding reach no further than the helper that gives them.
    is_a_report = name in (ReportFinding.tool_name(), ReportVerdict.tool_name())
    return all(role.allows(name) for role in ([session.role] if is_a_report else session.roles))


def require_permitted(session: Session, name: str) -> None:
    if may_call(session, name):
        return
    if session.helper:
        raise InvalidCallError(f"As this helper, you do not have {name}. Use the tools in your list.")
    raise RefusedError(
        f"The agent {session.role.name} does not have {name}. The user can switch with /agent."
    )


def find_tool(name: str) -> type[Tool]:
    """Any tool can be called, offered or not."""
    if tool := TOOLS.get(canonical_name(name)):
        return tool
    hint = did_you_mean(name, TOOLS)
    raise InvalidCallError(f"No tool is called {name!r}.{hint} Tools: {', '.join(TOOLS)}.")
