"""Going back to an earlier prompt, or to a line that an earlier rewind left."""

import time

from ...protocol.events import Notice, Option
from ...protocol.interaction import Cleared, Info, Returned
from ...protocol.text import age, counted, headline
from ..agent.state import Session
from ..checkpoints.coverage import shown
from ..checkpoints.restore import DeclinedError, Reversing, Undoer
from ..checkpoints.undo import PRUNED, of_session, tell_of
from ..errors import UsageError
from ..journal.branches import Asked, abandoned_lines, prompts_in
from ..journal.entries import Noted, Rewound
from ..tools.replay import replay
from .base import pick


async def rewind(session: Session, undoer: Undoer) -> None:
    try:
        point, is_return = await _pick_point(session)
        shelf = await undoer.checkpoints.browse(undoer)
        ours = of_session(shelf.checkpoints, undoer.session_id, undoer.turns)
        # All that has happened since, undos included, adds up to the difference from then.
        taken = [one for one in ours if one.origin.at >= point.at]
        reversing = Reversing(undoer, taken, "undo", f"the changes since “{headline(point.text, 50)}”")
        if taken:
            await reversing.look()
        part = await _pick_part(session, reversing)
        if part == "some":
            await reversing.choose_files()
        if part != "conversation":
            await reversing.ask_about_changes()
    except DeclinedError:
        await session.emit(Info("Nothing was changed."))
        return
    if part != "code":
        await _move_conversation(session, point)
    names = await reversing.carry_out("Rewound the code") if taken and part != "conversation" else []
    if part == "code":
        deed = "rewound"
    else:
        deed = "rewound the conversation, but kept the later state of"
        steps = (step for step in reversing.steps if part == "conversation" or step.is_kept)
        names = [shown(step.path, session.workspace) for step in steps]
    tell_of(names, deed, "", lambda _, text: session.journal.append(Noted(text)))
    if part != "conversation" and shelf.pruned_until >= point.at:
        await session.emit(Notice(PRUNED))
    if part != "code":
        await session.emit(Info("The conversation is rewound. /rewind also leads back to where you were."))
    if not is_return:
        await session.emit(Returned(point.text))
    reversing.raise_faults()


async def _pick_point(session: Session) -> tuple[Asked, bool]:
    if session.attendance != "present":
        raise UsageError("/rewind needs a person to choose. From a script, use `bosun undo`.")
    prompts, tips = prompts_in(session.journal.line), abandoned_lines(session.journal.entries)
    if not (prompts or tips):
        raise UsageError("There is no earlier prompt to go back to.")
    now = time.time()
    options = [
        Option(repr(one.at), headline(one.text), f"before this, {age(now - one.at)}")
        for one in reversed(prompts)
    ]
    options += [
        Option(
            repr(tip.at),
            f"↩ {headline(tip.text)}",
            f"after this, on the line that was left {age(now - tip.at)}",
        )
        for tip in reversed(tips)
    ]
    if not (key := await pick(session, "Rewind to", options, options[0].key)):
        raise DeclinedError
    point = next(one for one in (*prompts, *tips) if repr(one.at) == key)
    return point, point in tips


async def _pick_part(session: Session, reversing: Reversing) -> str:
    files = counted(len(reversing.steps), "file") if reversing.steps else "no file has changed"
    options = [
        Option("both", "code and conversation", files),
        Option("conversation", "conversation only", "the files stay as they are"),
    ]
    if reversing.steps:
        await reversing.show("Rewinding the code would")
        options.append(Option("code", "code only", files))
    if reversing.may_hold_saves:
        options.append(Option("some", "both, but keep some files", "if you saved any while a command ran"))
    if not (key := await pick(session, "Restore", options, "both")):
        raise DeclinedError
    return key


async def _move_conversation(session: Session, point: Asked) -> None:
    session.journal.append(Rewound(to=point.at, at=time.time()))
    session.window.used = None
    session.window.forget_overflow()
    await session.emit(Cleared())
    for past in replay(session.journal.since_clearing()):
        await session.emit(past)
