"""The ACP server, on stdin and stdout. It runs until stdin ends."""

import asyncio
import json
import logging
import os
import signal
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from msgspec.structs import replace

from ...protocol import __version__
from ...protocol.interaction import PERMISSION_MODES, Mode
from ...protocol.requests import Open, SetOption
from ...protocol.text import one_line
from .auth import SET_UP, auth_methods
from .options import MODES, config_options, mode_state
from .prompts import Block
from .thread import Thread, failure

Server = schema.HttpMcpServer | schema.SseMcpServer | schema.McpServerStdio

_MAX_LISTED = 200
_CAPABILITIES = schema.AgentCapabilities(
    load_session=True,
    prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
    mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
    session_capabilities=schema.SessionCapabilities(
        list=schema.SessionListCapabilities(),
        resume=schema.SessionResumeCapabilities(),
        close=schema.SessionCloseCapabilities(),
        additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
    ),
)


def run_acp(opening: Open, env: Mapping[str, str]) -> int:
    logging.basicConfig(handlers=[handler := logging.StreamHandler()])
    handler.setFormatter(_WithoutTraceback())
    asyncio.run(_serve(_Agent(opening, env)))
    return 0


async def _serve(agent: "_Agent") -> None:
    serving = asyncio.create_task(acp.run_agent(cast(acp.Agent, agent)))
    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    try:
        await asyncio.wait([serving])
    finally:
        await asyncio.gather(*(thread.close() for thread in agent.threads))
    if not serving.cancelled():
        serving.result()


class _Agent:
    """The library calls these by name, and answers for those that are missing."""

    def __init__(self, opening: Open, env: Mapping[str, str]) -> None:
        self._opening = replace(opening, attendance="present", asks_at_start=False, shows_own_turns=False)
        self._env = env
        self.threads: set[Thread] = set()

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        able = client_capabilities or schema.ClientCapabilities()
        if able.fs and able.fs.read_text_file:
            self._opening = replace(self._opening, buffers="save" if able.fs.write_text_file else "read")
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=_CAPABILITIES,
            agent_info=schema.Implementation(name="bosun", title="bosun", version=__version__),
            auth_methods=[*auth_methods(able)],
        )

    async def authenticate(self, method_id: str, **_: Any) -> schema.AuthenticateResponse:
        """The terminal has done the work. Each new session reads the settings and the keys afresh."""
        if method_id != SET_UP:
            raise _invalid(f"No method is called {method_id!r}. Run `bosun init` in a terminal.")
        return schema.AuthenticateResponse()

    async def new_session(self, **where: Any) -> schema.NewSessionResponse:
        thread = await self._open(replays=False, **where)
        return schema.NewSessionResponse(session_id=thread.id, **_modes(thread))

    async def load_session(self, **where: Any) -> schema.LoadSessionResponse:
        return schema.LoadSessionResponse(**_modes(await self._open(replays=True, **where)))

    async def resume_session(self, **where: Any) -> schema.ResumeSessionResponse:
        return schema.ResumeSessionResponse(**_modes(await self._open(replays=False, **where)))

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        for thread in [one for one in self.threads if one.id == session_id]:
            await thread.close()
            self.threads.discard(thread)
        return schema.CloseSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        return schema.ListSessionsResponse(sessions=await asyncio.to_thread(_saved, self._env, cwd))

    async def prompt(self, session_id: str, prompt: Sequence[Block], **_: Any) -> schema.PromptResponse:
        return schema.PromptResponse(stop_reason=await self._thread(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        self._thread(session_id).cancel()

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        if mode_id not in MODES:
            raise _invalid(f"No mode is called {mode_id!r}. Modes: {', '.join(MODES)}.")
        self._thread(session_id).set_mode(cast(Mode, mode_id))
        return schema.SetSessionModeResponse()

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        thread, value = self._thread(session_id), str(value)
        status = thread.updates.status
        match config_id:
            case "mode":
                await self.set_session_mode(session_id, value)
                status = replace(status, mode=value)
            case "permission" if value in PERMISSION_MODES:
                thread.set_permission(value)
                status = replace(status, permission=value)
            case "permission":
                raise _invalid(
                    f"No permission mode is called {value!r}. Modes: {', '.join(PERMISSION_MODES)}."
                )
            case "model" if value not in (status.model, *thread.updates.models):
                raise _invalid(f"The server does not list {value!r}. /model takes any name.")
            case "model" | "effort":
                await thread.set_option(SetOption(config_id, value))
                status = thread.updates.status
            case _:
                raise _invalid(
                    f"No option is called {config_id!r}. Options: mode, permission, model, effort."
                )
        options = config_options(status, thread.updates.models)
        return schema.SetSessionConfigOptionResponse(config_options=[*options])

    async def _open(
        self,
        replays: bool,
        cwd: str,
        session_id: str | None = None,
        mcp_servers: Sequence[Server] | None = None,
        additional_directories: Sequence[str] | None = None,
        **_: Any,
    ) -> Thread:
        if not (os.path.isabs(cwd) and os.path.isdir(cwd)):
            raise _invalid(f"cwd must be the absolute path of a folder, not {cwd!r}.")
        if unused := next((one for one in self.threads if one.id == session_id and one.is_unused), None):
            return unused
        if session_id:
            await self.close_session(session_id)
        servers = {server.name: _literally(_definition(server)) for server in mcp_servers or ()}
        opening = replace(
            self._opening,
            folder=os.fsencode(cwd),
            resume_id=session_id,
            overrides=self._opening.overrides | {"mcp_servers": servers},
            added_folders=(*self._opening.added_folders, *map(os.fsencode, additional_directories or ())),
        )
        self.threads.add(thread := Thread(self._editor, opening, self._env))
        try:
            await thread.open(replays=replays)
        except BaseException:
            await thread.close()
            self.threads.discard(thread)
            raise
        return thread

    def _thread(self, session_id: str) -> Thread:
        if not (thread := next((one for one in self.threads if one.id == session_id), None)):
            raise _invalid(f"The session {session_id!r} is not open. Load it first.")
        return thread


def _modes(thread: Thread) -> dict[str, Any]:
    status, models = thread.updates.status, thread.updates.models
    return {"modes": mode_state(status.mode), "config_options": config_options(status, models)}


def _definition(server: Server) -> dict[str, Any]:
    if isinstance(server, schema.McpServerStdio):
        return {
            "command": server.command,
            "args": server.args,
            "env": {one.name: one.value for one in server.env},
        }
    if not isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
        raise _invalid("An MCP server must be stdio, http or sse.")
    return {
        "type": server.type,
        "url": server.url,
        "headers": {one.name: one.value for one in server.headers},
    }


def _literally(definition: dict[str, Any]) -> dict[str, Any]:
    """The editor has filled in its own variables."""
    return json.loads(json.dumps(definition).replace("${", "$${"))


def _saved(env: Mapping[str, str], cwd: str | None) -> list[schema.SessionInfo]:
    from ...supervisor.admin.sessions import list_sessions

    wanted = cwd and str(Path(cwd).resolve())
    return [
        schema.SessionInfo(
            session_id=one.id,
            cwd=one.cwd,
            title=one.title,
            updated_at=datetime.fromtimestamp(one.changed_at, UTC).isoformat(),
        )
        for one in list_sessions(env)
        if wanted in (None, one.cwd)
    ][:_MAX_LISTED]


def _invalid(message: str) -> acp.RequestError:
    return failure(message, acp.RequestError.invalid_params().code)


class _WithoutTraceback(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        cause = f": {record.exc_info[1]}" if record.exc_info else ""
        return one_line(f"bosun: {record.getMessage()}{cause}")
