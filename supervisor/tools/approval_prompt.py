"""The permission prompt: asking the user about a tool call, and acting on the answer."""

from collections.abc import Awaitable, Callable

from ...protocol.answers import USER_REFUSED
from ...protocol.events import Activity, Diff, Notice, Option, Question
from ...protocol.requests import Answer
from ...protocol.text import headline, one_line
from ...protocol.tool_labels import call_in_words, tool_label
from ..errors import RefusedError, ToolError, UserError, describe
from ..frontend import Frontend
from ..permissions.files import READ_ONLY
from ..permissions.state import Permissions
from ..permissions.types import GateFinding, Level, Verdict
from ..remedies import SET_PERMISSION
from ..settings.schema import Settings, tightest
from .authorize import Authorization
from .base import Tool, ToolContext, UserRefusedError

REFUSED_BECAUSE = f"{USER_REFUSED}: "
REMEDY = " To let it run, the user can "
_MAX_GRANT_CHARS = 60


def refusal_when_alone(verdict: Verdict, call: ToolContext) -> str:
    remedies = dict.fromkeys(_remedy_for(finding, call) for finding in verdict.deciding)
    others = ", and likewise for its other parts" if len(remedies) > 1 else ""
    how = (
        f"{next(iter(remedies))}{others}"
        if all(remedies)
        else "run the task in a terminal, and approve it there"
    )
    return f"{verdict.reason} It needs approval, but this run cannot ask for it.{REMEDY}{how}."


def _remedy_for(finding: GateFinding, call: ToolContext) -> str:
    if finding.is_ruled:
        return "remove that ask rule"
    mode, ways = finding.allowed_in, [finding.remedy]
    # An agent file's limit holds in whatever mode is chosen.
    if mode and all(tightest(mode, role.at_most) == mode for role in call.permissions.roles):
        ways.insert(0, call.frontend.audience.advise(SET_PERMISSION, mode=mode))
    if finding.grant and not any(ways):
        return f'add "{finding.grant}" to allowed_commands'
    return ", or ".join(filter(None, ways))


async def require_approval(authorization: Authorization, tool: Tool, call: ToolContext) -> None:
    async def preview() -> tuple[Diff, ...]:
        return await tool.preview(call.with_profile(await authorization.profile(call.executor)))

    if not (reason := await request_approval(authorization, call, tool.in_full(), preview)):
        return
    is_unanswered = authorization.verdict.level == Level.ASK and call.frontend.attendance == "nobody"
    if authorization.facts.effects.is_check and is_unanswered:
        await call.frontend.emit(Notice(f"The checks were not run. {reason}"))
        raise ToolError(reason)  # No change was blocked.
    raise (UserRefusedError if reason.startswith(REFUSED_BECAUSE) else RefusedError)(reason)


async def request_approval(
    authorization: Authorization,
    call: ToolContext,
    subject: str,
    preview: Callable[[], Awaitable[tuple[Diff, ...]]] | None = None,
) -> str | None:
    """Gives why the call may not run, after asking the user if the verdict is to ask."""
    verdict = authorization.verdict
    if verdict.level == Level.DENY:
        return verdict.reason.replace(READ_ONLY, _why_read_only(call.permissions, call.settings))
    if verdict.level == Level.REWRITE:
        raise ToolError(f"Nothing was run. {verdict.reason}")
    if verdict.level == Level.ALLOW:
        return None
    if call.frontend.attendance == "nobody":
        is_init = call.permissions.turn_mode == "init"
        return "Only AGENTS.md may be changed." if is_init else refusal_when_alone(verdict, call)
    try:
        diffs = await preview() if preview else ()
    except ToolError:
        # An edit that misses is not worth a question. But the complaint quotes the file, so where that
        # is guarded, the user is asked first.
        if verdict.grants:
            raise
        diffs = ()
    return await _ask_user(authorization, call, subject, diffs)


def _why_read_only(permissions: Permissions, settings: Settings) -> str:
    role = next((role for role in permissions.roles if role.at_most == "readonly"), None)
    if settings.permission == "readonly":
        return READ_ONLY
    if role and not permissions.turn_mode:
        return f"The agent {role.name} is read-only here."
    if permissions.turn_mode == "research":
        return "This subagent is read-only."
    return f"The {permissions.turn_mode or permissions.main.mode} mode is read-only."


async def _ask_user(
    authorization: Authorization, call: ToolContext, subject: str, diffs: tuple[Diff, ...]
) -> str | None:
    """A grant that another subagent's question has won since this call was judged answers it too."""
    tool, verdict, judged_with = authorization.facts.tool, authorization.verdict, authorization.granted
    grants, agent = call.permissions.gate.grants, call.frontend.agent_name

    def by_now() -> Answer | None:
        return (
            Answer(0, "y")
            if verdict.grants and set(verdict.grants) <= grants.in_force - judged_with
            else None
        )

    if agent:
        await call.frontend.emit(Activity("needs approval"))  # Its question may wait behind others.
    await call.hooks.notify("permission_prompt", f"Allow {call_in_words(tool)}? {headline(subject)}")
    answer = await call.frontend.asker.ask(
        Question(
            "approval",
            _title(call.frontend, tool, subject, verdict),
            _options(verdict, subject),
            verdict.explanation,
            call_id=call.id,
            subject=subject,
            diffs=diffs,
            agent=agent,
        ),
        by_now,
    )
    if answer.key not in (("y", "s", "a") if verdict.grants else ("y",)):
        return REFUSED_BECAUSE + answer.text if answer.text else f"{USER_REFUSED}."
    # Before any wait, in which the next question would be put.
    grants.add_for_session(verdict.openings if answer.key == "y" else verdict.grants)
    if agent:
        await call.frontend.emit(Activity(f"{tool_label(tool)} {headline(subject)}"))
    if answer.key == "a":
        try:
            grants.save(verdict.grants)
        except (UserError, OSError) as error:
            await call.frontend.emit(
                Notice(f"Allowed for this session only, as it could not be saved. {describe(error)}")
            )
    return None


def _title(frontend: Frontend, tool: str, subject: str, verdict: Verdict) -> str:
    name, where = frontend.agent_name, " outside the sandbox" * verdict.leaves_sandbox
    if name and frontend.is_interactive:
        label = "" if tool == "run_command" else f"{tool_label(tool)} "
        return f"[{name}] wants to run{where}: {label}{headline(subject)}"
    return f"Allow {call_in_words(tool)}{where}{f' for {name}' if name else ''}?"


def _options(verdict: Verdict, subject: str) -> tuple[Option, ...]:
    grants = verdict.grants
    what = ", ".join(_described(grant, subject.strip()) for grant in grants)
    remembering = (
        Option("s", "yes, this session", what),
        Option("a", "yes, always in this project", what),
    )
    return (
        Option("y", "yes" if verdict.openings else "yes, once"),
        *(remembering if grants else ()),
        Option("d", "no", "you can type a reason"),
    )


def _described(grant: str, command: str) -> str:
    is_too_long = len(grant) > _MAX_GRANT_CHARS or "\n" in grant
    return one_line(grant.replace(command, "this exact command") if is_too_long else grant)
