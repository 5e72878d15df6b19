"""`/commit`. The commit is the user's own command, so their hooks and signing apply."""

import os
import shlex

from ....protocol.events import Option, Question, Reply
from ....protocol.interaction import Info
from ....protocol.text import counted
from ...agent.drafts import commit_message
from ...agent.state import Agent
from ...errors import UserError
from ...git.changes import Changes, between, in_repository, named, uncommitted
from ...tools.user_command import run_user_command

_CHOICES = (Option("c", "commit"), Option("e", "edit the message"), Option("n", "no"))


async def commit_changes(agent: Agent, hint: str) -> None:
    frontend = agent.frontend
    changes = staged = await between(in_repository(agent.executor.git, at_top=True), "--cached")
    if not staged.files:
        changes = await _all_but_credentials(agent)
    if not changes.files:
        await frontend.emit(Info("There is nothing to commit."))
        return
    wish = f"The user says: {hint}" if hint else ""
    message = await commit_message(agent.conversation, agent.permissions.gate, changes, wish)
    if frontend.attendance == "nobody":
        await frontend.emit(Reply(message))
        return
    names = named(changes.files, 10)
    title = f"Commit {counted(len(changes.files), 'staged file' if staged.files else 'file')}: {names}?"
    while (key := await frontend.choose(title, *_CHOICES, body=message)) == "e":
        question = Question("ask", "The message", (), default=message, prefill=message)
        message = (await frontend.ask(question)).text.strip() or message
    if key == "c":
        await _commit(agent, message, [] if staged.files else [p for f in changes.files for p in f.paths])
    else:
        await frontend.emit(Info("Nothing was committed."))


async def _all_but_credentials(agent: Agent) -> Changes:
    changes = await uncommitted(in_repository(agent.executor.git, at_top=True))
    credentials = agent.permissions.gate.credentials
    credentials.scan()
    left_out = [
        f for f in changes.files if f.is_untracked and credentials.is_sensitive(changes.git.folder / f.path)
    ]
    if left_out:
        await agent.frontend.emit(Info(f"Left out, since they may hold credentials: {named(left_out, 10)}."))
    return Changes(changes.git, changes.span, [file for file in changes.files if file not in left_out])


async def _commit(agent: Agent, message: str, to_stage: list[str]) -> None:
    """In files, since there can be more than a command line holds."""
    message_file = agent.journal.spool / "commit-message"
    paths_file = agent.journal.spool / "commit-paths"
    message_file.parent.mkdir(exist_ok=True)
    message_file.write_text(f"{message}\n", encoding="utf-8")
    paths_file.write_bytes(b"\0".join(os.fsencode(f":(top,literal){path}") for path in to_stage))
    stage = (
        f"git add --pathspec-file-nul --pathspec-from-file={shlex.quote(str(paths_file))} && "
        if to_stage
        else ""
    )
    command = f"{stage}git commit -F {shlex.quote(str(message_file))}"
    if not await run_user_command(agent.tool_context(), command, shown="git commit"):
        staged = " The files may be staged now." if to_stage else ""
        raise UserError(f"Nothing was committed.{staged} The message is kept in {message_file}")
