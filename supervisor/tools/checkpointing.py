"""The checkpoint around a tool call. What it cannot save is read-only to the call, unless the user agrees."""

import functools
import os
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...protocol.checkpoints import Counted, Origin, Uncovered
from ...protocol.events import FileChanged, FilesChanged
from ...protocol.text import headline, listed
from ...protocol.tool_labels import tool_label
from ..checkpoints.coverage import REASONS
from ..checkpoints.recorder import Recording
from ..errors import RefusedError, UserError
from ..permissions.types import GateFinding, Level, Verdict
from ..permissions.unsaved import judge_unsaved
from ..remedies import CHANGE_UNSAVED
from .approval_prompt import request_approval
from .authorize import Authorization
from .base import Result, Tool, ToolContext

_REFUSED_WRITE = r"(?i)read-?only (file system|database)|EROFS|resource busy|EBUSY"


class CallCheckpoint(msgspec.Struct, frozen=True):
    subject: str = ""  # Empty if the call has none.
    guarded: tuple[Path, ...] = ()

    def confine(self, call: ToolContext) -> ToolContext:
        if not (self.guarded and (profile := call.profile)):
            return call
        writable = (path for path in map(str, self.guarded) if profile.right_at(path) == "write")
        return call.with_profile(profile.with_rights(dict.fromkeys(writable, "read")))

    def conclude(self, call: ToolContext, result: Result) -> Result:
        checkpoints = call.executor.checkpoints
        if self.subject and result.job:
            checkpoints.follow(call.executor.background, self.subject, call.id)
        if not (self.guarded and re.search(_REFUSED_WRITE, result.text)):
            return result
        met = [path for path in self.guarded if path.name in result.text] or self.guarded
        checkpoints.contested.update(met)
        advice = call.frontend.audience.advise(CHANGE_UNSAVED)
        names = listed([call.workspace.show(path) for path in met], 5)
        return result.with_remarks([f"Undo cannot save {names}, so that is read-only. {advice}"])


@asynccontextmanager
async def checkpointed(
    tool: Tool, call: ToolContext, authorization: Authorization
) -> AsyncIterator[CallCheckpoint]:
    executor, turn, site, facts = call.executor, call.turn, call.executor.outside, authorization.facts
    # A write would make an empty one in its place, and no checkpoint follows a link.
    if not call.workspace.root.is_dir() or call.workspace.root.is_symlink():
        raise UserError(
            f"The folder {call.workspace.root} is gone. Put it back, or take the session to its new "
            f"place with: bosun resume {call.conversation.session_id}"
        )
    effects = facts.effects
    if call.only_reads or effects.configures:
        yield CallCheckpoint()
        return
    paths = [path for path in effects.changed_paths if site.workspace.holds(path)]
    if site is executor and effects.changed_paths and not paths:  # All of it is outside the workspace.
        yield CallCheckpoint()
        return
    if site is not executor and not (paths if effects.changed_paths else call.workspace.added):
        turn.unchecked.append(Recording())  # All of it is in a worktree, whose branch is its record.
        yield CallCheckpoint()
        return
    words = effects.command or f"{tool_label(tool.own_name())} {tool.subject()}"
    subject = headline(call.conversation.redactor.text(words), 60)
    kind = "edit" if effects.changed_paths else "command"
    named = [path for part in facts.script.parts for path in part.destroys] if facts.script else []
    approved: set[Path] = set()
    while True:
        origin = Origin(kind, subject, call.conversation.session_id, time.time(), turn.began_at, turn.task)
        report = functools.partial(_show_changes, call) if kind == "command" else None  # An edit has a diff.
        async with executor.checkpoints.recording(site, origin, paths, named, report) as recording:
            unsaved = {
                path: one
                for one in recording.unsaved
                if (path := Path(os.fsdecode(one.path))) not in approved
            }
            findings = _judge(call, authorization, unsaved) if unsaved else {}
            if (verdict := Verdict(tuple(findings.values()))).level == Level.ALLOW:
                if not call.is_internal:
                    turn.unchecked.append(recording if site is executor else Recording())
                guarded = (
                    path for path, one in unsaved.items() if path not in findings and one.gap != "unreadable"
                )
                yield CallCheckpoint(subject, tuple(guarded))
                return
        # Outside the checkpoint, or what the user saves meanwhile would count as the call's.
        if reason := await request_approval(replace(authorization, verdict=verdict), call, tool.in_full()):
            raise RefusedError(reason)
        approved.update(findings)


async def _show_changes(call: ToolContext, counted: Counted) -> None:
    def shown(path: bytes) -> str:
        return call.workspace.show(Path(os.fsdecode(path))) if path else ""

    files = (
        FileChanged(shown(one.path), one.status, one.lines, shown(one.old_path)) for one in counted.first
    )
    await call.conversation.publish(FilesChanged(call.id, counted.files, tuple(files)))


def _judge(
    call: ToolContext, authorization: Authorization, unsaved: dict[Path, Uncovered]
) -> dict[Path, GateFinding]:
    """With the sandbox switched off or left, only the command's text is there to go by."""
    facts, policy, contested = authorization.facts, authorization.policy, call.executor.checkpoints.contested
    at_risk = {path for path, one in unsaved.items() if one.gap == "failed" or path in call.workspace.folders}
    if facts.script:
        is_unwatched = call.settings.sandbox == "off" or authorization.verdict.leaves_sandbox
        if not (policy.confinement.can_guard or is_unwatched):
            at_risk.update(path for path, one in unsaved.items() if one.gap != "unreadable")
        at_risk |= contested
        contested.clear()
    return judge_unsaved(
        facts, {path: REASONS[one.gap] for path, one in unsaved.items()}, policy, at_risk=at_risk
    )
