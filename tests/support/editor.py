"""An editor: the protocol library's own client, in front of a real `bosun acp`."""

import asyncio
import contextlib
import functools
import os
import subprocess

import acp
from acp import schema
from acp.contrib.session_state import SessionAccumulator


class Editor:
    def __init__(self, project):
        self.project, self.updates, self.asked, self.choices = project, [], [], []
        self.buffers, self.opened = {}, []

    async def read_text_file(self, path, **_):
        self.opened.append(name := os.path.relpath(path, self.project.root))
        if name not in self.buffers:
            raise acp.RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=self.buffers[name])

    async def write_text_file(self, path, content, **_):
        self.project.write(path, content)

    async def session_update(self, session_id, update, **_):
        self.updates.append((session_id, update))

    async def request_permission(self, session_id, tool_call, options, **_):
        """Takes the option whose name begins with the next choice."""
        self.asked.append((tool_call, options))
        choice = self.choices.pop(0)
        chosen = next((one.option_id for one in options if choice and one.name.startswith(choice)), None)
        outcome = {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})

    async def new(self, **options):
        return (
            await self.agent.new_session(**{"cwd": str(self.project.root), "mcp_servers": [], **options})
        ).session_id

    async def say(self, session, *blocks):
        blocks = [schema.TextContentBlock(text=one) if isinstance(one, str) else one for one in blocks]
        return (await self.agent.prompt(session_id=session, prompt=blocks)).stop_reason

    def of(self, kind, session=None):
        return [one for its, one in self.updates if one.session_update == kind and session in (None, its)]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(one.content.text for one in self.of(kind, session))

    @property
    def calls(self):
        """As the library adds the updates up."""
        state = SessionAccumulator()
        for session, update in self.updates:
            snapshot = state.apply(schema.SessionNotification(session_id=session, update=update))
        return list(snapshot.tool_calls.values())


@contextlib.asynccontextmanager
async def editor_for(project, *flags, **capabilities):
    editor = Editor(project)
    editor.process = process = project.start("acp", *flags, cwd="/", stdin=subprocess.PIPE)
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(2**24)
    reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), process.stdout)
    writing = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, process.stdin)
    writer = asyncio.StreamWriter(*writing, None, loop)
    with contextlib.closing(reading), contextlib.closing(writer):
        async with acp.connect_to_agent(editor, writer, reader) as editor.agent:
            editor.hello = await editor.agent.initialize(
                protocol_version=acp.PROTOCOL_VERSION,
                client_capabilities=schema.ClientCapabilities.model_validate(capabilities),
            )
            yield editor
            writer.close()
            assert await asyncio.to_thread(process.wait, 30) == 0
    assert b"Traceback" not in process.stderr.read()


def on_asyncio(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 90))

    return run
