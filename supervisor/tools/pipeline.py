"""The one path of every tool call: hooks, gate, approval, checkpoint, run, hooks again, journal and event."""

import trio
from msgspec.structs import replace

from ...protocol.conversation import ToolResult
from ..errors import ToolError
from ..permissions.hidden import remarks_on_hidden
from ..permissions.types import Level
from ..remedies import Audience
from ..skills.path_rules import load_path_rules
from .approval_prompt import require_approval
from .authorize import Authorization, authorize_tool
from .base import Result, Tool, ToolContext
from .checkpointing import checkpointed
from .hooks import ToolHooks
from .report import LAST_WORDS_S, CallReport, ParsedCall


async def run_tool_call(parsed: ParsedCall, call: ToolContext) -> tuple[ToolResult, bool]:
    """Gives the result as it was journaled, and whether it ends the turn."""
    report, hooks = CallReport(parsed, call), ToolHooks(call)
    if call.turn.halt:
        return await report.interrupted(), False
    try:
        await call.prepare_paths()
        # Worked out only now: an earlier call may have made or moved a link.
        tool = report.about(await parsed.valid_tool().prepared(call))
        tool, decision = await hooks.before("PreToolUse", tool)
        authorization = await authorize_tool(report.about(tool), call, decision)
        tool, authorization = await hooks.answer_permission_request(tool, authorization, decision)
        report.about(tool)
        report.authorized(authorization.side, authorization.verdict.reason)
        if call.before_change and authorization.may_change:
            await call.before_change()
        await report.show_start()
        await _require_saved(call, authorization)
        await require_approval(authorization, tool, call)
        call = await _confined(call, authorization)
        async with checkpointed(tool, call, authorization) as checkpoint:
            report.running(only_reads=call.only_reads)
            # Inside the checkpoint, for what a formatter then makes of the file.
            result = await hooks.run_with_post_hooks(
                tool, authorization.facts.effects, checkpoint.confine(call)
            )
            result = checkpoint.conclude(call, result)
        if not call.is_internal:
            await _load_path_rules(call, authorization)
    except ToolError as error:
        return await report.failed(error), False
    except trio.Cancelled:
        with trio.move_on_after(LAST_WORDS_S, shield=True):
            await report.interrupted()
        raise
    result = _with_remarks(result, hooks, authorization, call.frontend.audience)
    if result.ends_turn:
        call.turn.answer = result.text
    return await report.finished(result), result.ends_turn


async def read_attachment(tool: Tool, call: ToolContext, *, is_users: bool) -> Result:
    """Through the same hooks and rules as the model's reads, but with no permission prompt and no record."""
    hooks = ToolHooks(call)
    await call.prepare_paths()
    tool, decision = await hooks.before("PreToolUse", tool)
    authorization = await authorize_tool(tool, call, decision)
    verdict = authorization.verdict
    # By naming it, the user has opened it.
    if verdict.openings and len(verdict.openings) == len(verdict.deciding) and is_users:
        call.permissions.gate.grants.add_for_session(verdict.openings)
        authorization = await authorize_tool(tool, call, decision)
    tool, authorization = await hooks.answer_permission_request(tool, authorization, decision)
    if authorization.verdict.level != Level.ALLOW:
        raise ToolError(authorization.verdict.reason)
    call = await _confined(call, authorization)
    result = await hooks.run_with_post_hooks(tool, authorization.facts.effects, call)
    await _load_path_rules(call, authorization)
    if (result := _with_remarks(result, hooks, authorization, call.frontend.audience)).failed:
        raise ToolError(result.text)
    return result


async def _require_saved(call: ToolContext, authorization: Authorization) -> None:
    """Before the approval, whose diff and the checkpoint both start from the disk."""
    paths, buffers = authorization.facts.effects.changed_paths, call.frontend.buffers
    if buffers and paths and authorization.verdict.level in (Level.ALLOW, Level.ASK):
        from .buffers import require_saved

        call = call.with_profile(await authorization.profile(call.executor))
        for path in paths:
            await require_saved(path, buffers, call)


async def _confined(call: ToolContext, authorization: Authorization) -> ToolContext:
    call.secrets.update_redactor(call.conversation.redactor)
    profile = await authorization.profile(call.executor)
    facts = authorization.facts
    call = replace(call, facts=facts, approved=authorization.asked_about)
    return replace(call, profile=profile, side=authorization.side, only_reads=facts.only_reads)


async def _load_path_rules(call: ToolContext, authorization: Authorization) -> None:
    facts = authorization.facts
    await load_path_rules(call.skills, call.instructions, facts.effects, facts.script)


def _with_remarks(
    result: Result, hooks: ToolHooks, authorization: Authorization, audience: Audience
) -> Result:
    remarks = [*hooks.remarks]
    if authorization.side == "inside":
        remarks += remarks_on_hidden(result.text, authorization.facts, authorization.policy, audience)
    return replace(result, text="\n".join([result.text, *(f"[{one}]" for one in remarks)]))
