"""Questions as ACP permission requests, which are the one way to ask that every editor has."""

from acp import schema

from ...protocol.events import Option, Question
from ...protocol.text import headline
from .calls import Calls, as_text, call_id
from .updates import literal

TYPED = "\0typed"  # The choice to answer in the next message.

_APPROVALS: dict[str, tuple[str, schema.PermissionOptionKind]] = {
    "y": ("Allow once", "allow_once"),
    "a": ("Always allow", "allow_always"),
    "s": ("Allow for this session", "allow_always"),
    "d": ("Reject", "reject_once"),
}
_MAX_OPTIONS = 30


def subject_of(question: Question, calls: Calls) -> schema.ToolCallUpdate:
    diffs = [edit for diff in question.diffs for edit in calls.edits(diff)]
    words = "\n\n".join(filter(None, [question.subject * (not diffs), question.body]))
    is_about_its_call = question.kind == "approval" and question.call_id
    return schema.ToolCallUpdate(
        tool_call_id=call_id(question.agent, question.call_id or f"question-{question.id}"),
        title=headline(f"{question.title} {question.subject}", 200) if is_about_its_call else question.title,
        status="pending",
        content=[*diffs, *([as_text(words)] if words else [])],
    )


def options_of(question: Question) -> list[schema.PermissionOption]:
    offered = {option.key: option for option in question.options}
    if question.kind == "approval":
        return [
            schema.PermissionOption(option_id=key, name=_named(offered[key], name, kind), kind=kind)
            for key, (name, kind) in _APPROVALS.items()
            if key in offered
        ]
    options = [
        *question.options[:_MAX_OPTIONS],
        *([Option(TYPED, "Type an answer")] if question.kind != "confirm" else []),
    ]
    return [
        schema.PermissionOption(
            option_id=one.key,
            name=headline(f"{one.label} ({one.detail})" if one.detail else one.label, 100),
            kind="reject_once" if (question.kind, one.key) == ("confirm", "n") else "allow_once",
        )
        for one in options
    ]


def invitation_to_type(question: Question) -> str:
    lines = [question.title, question.body, question.prefill, "Your next message is the answer."]
    return literal("\n".join(filter(None, lines)))


def _named(option: Option, name: str, kind: str) -> str:
    return f"{name}: {option.detail}" if kind == "allow_always" else name
