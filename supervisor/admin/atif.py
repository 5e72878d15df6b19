"""Export a session in Harbor's Agent Trajectory Interchange Format (ATIF)."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from ...protocol import __version__
from ...protocol.conversation import Assistant, Text, Thinking, ToolResult, Usage, User
from ...protocol.events import TurnEnded
from ..journal.branches import current_branch
from ..journal.entries import Entry, ModelChosen, Prefix, Spent, Summarised
from ..journal.reader import SavedSession
from ..tools.parsing import arguments_as_written

Json = dict[str, Any]


def as_atif(saved: SavedSession) -> str:
    steps = _steps(current_branch(saved.entries)) or [{"source": "system", "message": "Nothing was said."}]
    models = [one.model for one in saved.entries if isinstance(one, ModelChosen)]
    tools = next((one.tools for one in reversed(saved.entries) if isinstance(one, Prefix)), ())
    trajectory = {
        "schema_version": "ATIF-v1.8",
        "session_id": saved.header.id,
        "agent": {
            "name": "bosun",
            "version": __version__,
            "model_name": models[-1] if models else None,
            "tool_definitions": [{"type": "function", "function": tool} for tool in tools],
        },
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        "final_metrics": _totals(saved.entries) | {"total_steps": len(steps)},
    }
    return msgspec.json.format(msgspec.json.encode(trajectory)).decode() + "\n"


def _steps(line: list[Entry]) -> list[Json]:
    results = {entry.call_id: entry for entry in line if isinstance(entry, ToolResult)}
    steps: list[Json] = []
    model = system = None
    for entry in line:
        match entry:
            case ModelChosen():
                model = entry.model
            case Prefix() if entry.system != system:
                steps.append({"source": "system", "message": (system := entry.system)})
            case Summarised():
                steps.append(
                    {"source": "system", "message": "\n\n".join(p.text for p in entry.opening.parts)}
                )
            case User():
                steps += (
                    {"source": "user" if isinstance(part, Text) else "system", "message": part.text}
                    | _when(entry.at)
                    for part in entry.parts
                )
            case Assistant():
                steps.append(_reply(entry, results) | {"model_name": model} | _when(entry.at))
    return steps


def _reply(reply: Assistant, results: dict[str, ToolResult]) -> Json:
    usage, thoughts = reply.usage, "".join(part.text for part in reply.parts if isinstance(part, Thinking))
    calls = [
        {"tool_call_id": call.id, "function_name": call.name, "arguments": arguments_as_written(call)}
        for call in reply.calls
    ]
    observed = [
        {"source_call_id": call.id, "content": result.content, "extra": {"status": result.status}}
        for call in reply.calls
        if (result := results.get(call.id))
    ]
    return {
        "source": "agent",
        "message": reply.text,
        "reasoning_content": thoughts or None,
        "tool_calls": calls or None,
        "observation": {"results": observed} if observed else None,
        "metrics": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "cached_tokens": usage.cache_read,
        },
    }


def _totals(entries: list[Entry]) -> Json:
    """With subagents, summaries and rewound turns, which have no steps."""
    usage = sum((one.usage for one in entries if isinstance(one, Assistant | Spent)), Usage())
    turns = [one for one in entries if isinstance(one, TurnEnded)]
    costs = [one.cost_usd for one in turns if one.cost_usd is not None]
    return {
        "total_prompt_tokens": usage.input,
        "total_completion_tokens": usage.output,
        "total_cached_tokens": usage.cache_read,
        "total_cost_usd": round(sum(costs), 8) if costs and len(costs) == len(turns) else None,
    }


def _when(at: float) -> Json:
    return {"timestamp": datetime.fromtimestamp(at, UTC).isoformat()} if at else {}
