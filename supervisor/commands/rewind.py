"""Rewinding to an earlier prompt, or to a branch that an earlier rewind left."""

import time

from ...protocol.events import Notice, Option
from ...protocol.interaction import Cleared, Info, Returned
from ...protocol.text import age, counted, headline
from ..agent.state import Agent
from ..checkpoints.coverage import shown
from ..checkpoints.restore import DeclinedError, Undoer, UndoOperation
from ..checkpoints.undo import PRUNED, note_on, of_session
from ..conversation.state import Conversation
from ..errors import UsageError
from ..frontend import Frontend
from ..journal.branches import PastPrompt, abandoned_branches, prompts_in
from ..journal.entries import Rewound
from ..tools.replay import replay

_REWOUND = Info("The conversation is rewound. /rewind also leads back to where you were.")


async def rewind_to_prompt(agent: Agent, undoer: Undoer) -> None:
    frontend = agent.frontend
    try:
        point, is_return = await _pick_point(agent.conversation)
        listing = await undoer.checkpoints.browse(undoer)
        ours = of_session(listing.checkpoints, undoer.session_id, undoer.turns)
        # All that has happened since, undos included, adds up to the difference from then.
        taken = [one for one in ours if one.origin.at >= point.at]
        operation = UndoOperation(undoer, taken, "undo", f"the changes since “{headline(point.text, 50)}”")
        if taken:
            await operation.look()
        part = await _pick_part(frontend, operation)
        if part == "some":
            await operation.choose_files()
        if part != "conversation":
            await operation.ask_about_changes()
    except DeclinedError:
        await frontend.emit(Info("Nothing was changed."))
        return
    agent.executor.background.cancel_wakeups()
    if part != "code":
        await _move_conversation(agent, point)
    names = await operation.carry_out("Rewound the code") if taken and part != "conversation" else []
    if names:
        agent.journal.append(Info(operation.outcome))
    if part == "code":
        deed = "rewound"
    else:
        deed = "rewound the conversation, but kept the later state of"
        steps = (step for step in operation.steps if part == "conversation" or step.is_kept)
        names = [shown(step.path, agent.workspace) for step in steps]
    if names:
        agent.journal.append(note_on(names, deed))
    if part != "conversation" and listing.pruned_until >= point.at:
        await frontend.emit(Notice(PRUNED))
    if part != "code":
        agent.journal.append(_REWOUND)
        await frontend.emit(_REWOUND)
    if not is_return:
        await frontend.emit(Returned(point.text))
    operation.raise_if_incomplete()


async def _pick_point(conversation: Conversation) -> tuple[PastPrompt, bool]:
    if conversation.frontend.attendance != "present":
        raise UsageError("/rewind needs a person to choose. From a script, use `bosun undo`.")
    prompts, tips = prompts_in(conversation.journal.branch), abandoned_branches(conversation.journal.entries)
    if not (prompts or tips):
        raise UsageError("There is no earlier prompt to go back to.")
    now = time.time()
    options = [
        Option(repr(one.at), headline(one.text), f"before this, {age(now - one.at)}")
        for one in reversed(prompts)
    ]
    options += [
        Option(repr(tip.at), f"↩ {headline(tip.text)}", f"after this, left {age(now - tip.at)}")
        for tip in reversed(tips)
    ]
    if not (key := await conversation.frontend.pick("Rewind to", options, options[0].key)):
        raise DeclinedError
    point = next(one for one in (*prompts, *tips) if repr(one.at) == key)
    return point, point in tips


async def _pick_part(frontend: Frontend, operation: UndoOperation) -> str:
    files = counted(len(operation.steps), "file") if operation.steps else "no file has changed"
    options = [
        Option("both", "code and conversation", files),
        Option("conversation", "conversation only", "the files stay as they are"),
    ]
    if operation.steps:
        await operation.show("Rewinding the code would")
        options.append(Option("code", "code only", files))
    if operation.may_hold_saves:
        options.append(Option("some", "both, but keep some files", "if you saved any while a command ran"))
    if not (key := await frontend.pick("Restore", options, "both")):
        raise DeclinedError
    return key


async def _move_conversation(agent: Agent, point: PastPrompt) -> None:
    agent.journal.append(Rewound(to=point.at, at=time.time()))
    agent.conversation.window.set_used(None)
    agent.conversation.window.forget_overflow()
    await agent.frontend.emit(Cleared())
    for past in replay(agent.journal.since_clearing(), agent.session.tools):
        await agent.frontend.emit(past)
