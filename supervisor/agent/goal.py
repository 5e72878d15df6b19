"""A session's goal: setting it, which turns work on it, and what becomes of it when such a turn ends.

The verifier that judges it is in `subagents/`.
"""

import time

from msgspec.structs import replace

from ...protocol.events import Goal
from ..conversation.progress import MAX_IDLE_ROUNDS
from ..conversation.state import Conversation
from ..conversation.turn import Ending, Turn
from ..journal.history import History
from .state import Agent

_LIMITS: dict[Ending, str] = {"budget": "The budget is spent.", "step_limit": "The turn has used max_steps."}


async def set_goal(conversation: Conversation, condition: str) -> None:
    """Setting the same one again resumes it."""
    goal = conversation.journal.history.goal
    since = goal.since if goal and goal.condition == condition else time.time()
    await conversation.publish(Goal(condition, "active", since))


def goal_note(history: History) -> str:
    """For the model."""
    if (goal := history.goal) and goal.status == "active":
        return (
            f"Goal: {goal.condition}\nWork until that is true. Each time you finish, a verifier tests it, "
            "and sends you back if it is not. Weakening a test or the like does not count."
        )
    return "No goal is in force now. Do only what the user asks." if "goal" in history.told else ""


def goal_of(agent: Agent, turn: Turn) -> Goal | None:
    """The goal that this turn has to meet."""
    history = agent.journal.history
    is_for_something_else = turn.request.mode or turn.request.attempts
    # In a conversation, a later turn takes it up: once the mode is build, or when other agents report.
    is_under_way = any(plugin.has_work_under_way(agent) for plugin in agent.session.plugins)
    can_wait = agent.frontend.has_live_user and (history.mode != "build" or is_under_way)
    goal = None if is_for_something_else or can_wait else history.goal
    return goal if goal and goal.status == "active" else None


async def settle_goal(agent: Agent, turn: Turn, ending: Ending) -> None:
    """Only now is a goal met, since work that follows the verdict could undo it."""
    if not (goal := goal_of(agent, turn)):
        return
    if ending == "done" and turn.met_goal == goal:
        await agent.conversation.publish(replace(goal, status="met"))
    elif ending == "done" or ending in _LIMITS or ending == "interrupted":
        stalled = f"{MAX_IDLE_ROUNDS} rounds in a row made no progress." * turn.progress.has_stalled
        why = _LIMITS.get(ending) or stalled or "No verifier has passed it."
        turn.unmet_goal = f"The goal is not met. {why}"
        # What the user says next must not set it going again. A script's `continue` is meant to.
        if agent.frontend.has_live_user:
            await agent.conversation.publish(replace(goal, status="paused"))
