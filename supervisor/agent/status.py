"""The status line of a front end's footer."""

import os

from ...protocol.conversation import Assistant
from ...protocol.events import Notice
from ...protocol.interaction import Status
from ..conversation.state import Conversation
from ..git.client import find_repository
from .state import Agent


async def announce_sandbox(agent: Agent) -> None:
    await agent.executor.backend()
    if warning := agent.executor.sandbox.take_warning(agent.settings):
        await agent.frontend.emit(Notice(warning))
    await agent.frontend.publish_status()


def status_of(agent: Agent) -> Status:
    conversation = agent.conversation
    settings, goal = agent.settings, agent.journal.history.goal
    repository = find_repository(agent.workspace.root)
    return Status(
        model=conversation.model.endpoint.model,
        effort=settings.reasoning_effort,
        mode=agent.permissions.mode,
        permission=settings.permission,
        agent=agent.permissions.role.name,
        sandbox="off" if settings.sandbox == "off" else agent.executor.sandbox.name,
        sandbox_mode=settings.sandbox,
        added_folders=tuple(map(os.fsencode, agent.workspace.added)),
        jobs=len(agent.executor.background.running),
        context_used=_context_used(conversation),
        context_window=conversation.window.tokens if conversation.window.is_known else None,
        theme=settings.theme,
        notify=settings.notify,
        images=settings.images,
        workflows=sum(plugin.workflows_pending() for plugin in agent.session.plugins),
        goal=goal.condition if goal else "",
        is_goal_paused=goal is not None and goal.status == "paused",
        branch=repository.describe_head() if repository else "",
    )


def _context_used(conversation: Conversation) -> int:
    if conversation.window.used is not None:
        return conversation.window.used
    replies = (one for one in reversed(conversation.journal.history.messages) if isinstance(one, Assistant))
    return next((reply.usage.input + reply.usage.output for reply in replies if reply.usage.input), 0)
