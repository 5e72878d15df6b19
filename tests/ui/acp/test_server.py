import asyncio
import base64
import contextlib
import io
import json
import subprocess

import acp
import psutil
import pytest
from acp import schema
from PIL import Image

from support import mcp_server
from support.editor import editor_for, on_asyncio
from support.model import calls, refuses, runs, says, writes
from support.processes import is_running
from support.waiting import until


@on_asyncio
async def test_a_turn_is_streamed_with_its_calls_and_can_be_loaded(project, model):
    edit = calls("edit_file", path="README.md", old_string="Hello", new_string="Bye")
    todos = calls("todo_write", todos=[{"content": "Row", "status": "in_progress"}])
    model.script(
        says("Looking.", thinking="Hmm.") + todos + edit, writes("new", "x"), runs("rm -r README.md")
    )
    async with editor_for(project) as editor:
        session, editor.choices = await editor.new(), ["Allow once", "Always allow", "Reject"]
        assert await editor.say(session, "go") == "end_turn"
        assert (editor.text(), editor.text("agent_thought_chunk")) == ("Looking.\n\nDone.", "Hmm.")
        _, edited, made, refused = editor.calls
        [diff], path = edited.content, str(project / "README.md")
        assert (diff.path, diff.old_text, diff.new_text) == (path, "Hello.\n", "Bye.\n")
        assert (edited.kind, edited.status, edited.locations[0].path) == ("edit", "completed", path)
        assert editor.asked[0][0].content[0] == diff and made.content[0].old_text is None
        assert (
            refused.status == "failed" and "refused" in model.results[-1] and project.saved["project_allowed"]
        )
        assert editor.of("plan")[0].entries[0].content == "Row" and editor.of("usage_update")
    async with editor_for(project) as editor:
        [listed] = (await editor.agent.list_sessions(cwd=str(project.root))).sessions
        await editor.agent.load_session(cwd=listed.cwd, session_id=session, mcp_servers=[])
        assert (editor.text("user_message_chunk"), editor.text()) == ("go", "Looking.\n\nDone.")
        assert editor.calls[1].content == (diff,)
        assert await editor.say(session, "more") == "end_turn" and "Looking." in model.requests[-1].text


@on_asyncio
async def test_sessions_run_at_once_cancel_stops_one_and_the_end_of_stdin_all(project, model, escapists):
    model.script_for("slow", runs(escapists.command))
    async with editor_for(project, "--permission-mode", "auto") as editor:
        first, second = await asyncio.gather(editor.new(), editor.new())
        slow = asyncio.create_task(editor.say(first, "slow"))
        assert await editor.say(second, "quick") == "end_turn"
        await asyncio.to_thread(escapists.wait_until_started, editor.process.pid)
        await editor.agent.cancel(session_id=first)
        assert await slow == "cancelled" and not escapists.survivors
        assert (editor.text(session=first), editor.text(session=second)) == ("", "Done.")

        model.script(runs(escapists.in_background))
        await editor.say(second, "go")
        escapists.wait_until_started(editor.process.pid, escapists.COUNT - 1)
        below = psutil.Process(editor.process.pid).children(recursive=True)
    assert not any(map(is_running, below))


@on_asyncio
async def test_modes_commands_and_questions(project, model):
    asks = [calls("question", question="Which?", options=["red", "blue"]), calls("question", question="Why?")]
    model.script(*asks, calls("exit_plan", steps=["Paint"]))
    async with editor_for(project) as editor:
        session, editor.choices = await editor.new(), ["blue", "approve"]
        await editor.agent.set_session_mode(session_id=session, mode_id="plan")
        assert await editor.say(session, "go") == "end_turn" and "Why?" in editor.text()
        assert await editor.say(session, "because") == "end_turn"
        assert model.results[:2] == ["blue", "because"] and "approved" in model.results[2]
        assert [one.current_mode_id for one in editor.of("current_mode_update")] == ["plan", "build"]
        names = {one.name for one in editor.of("available_commands_update")[0].available_commands}
        assert "undo" in names and "new" not in names
        assert await editor.say(session, "/cost") == "end_turn" and "test-model" in editor.text()
        with pytest.raises(acp.RequestError, match="for the terminal"):
            await editor.say(session, "/new")


@on_asyncio
async def test_pictures_context_and_the_editors_servers_reach_the_model(project, model):
    project.configure(vision=True)
    Image.new("RGB", (8, 8), "red").save(picture := io.BytesIO(), "PNG")
    definition = mcp_server.definition()
    server = schema.McpServerStdio(name="own", command=definition["command"], args=definition["args"], env=[])
    model.script(calls("mcp__own__add", a=1, b=2))
    async with editor_for(project, "--permission-mode", "auto") as editor:
        await editor.say(
            await editor.new(mcp_servers=[server]),
            "see",
            schema.ImageContentBlock(
                data=base64.b64encode(picture.getvalue()).decode(), mime_type="image/png"
            ),
            schema.ResourceContentBlock(name="README.md", uri=(project / "README.md").as_uri()),
            schema.EmbeddedResourceContentBlock(
                resource={"uri": "file:///unsaved.py", "text": "not-on-disk"}
            ),
        )
    first = model.requests[0]
    assert len(first.pictures) == 1 and "Hello." in first.text and "not-on-disk" in first.text
    assert model.results == ["3"]


@on_asyncio
async def test_failures_are_errors_that_say_why_and_the_session_goes_on(project, model):
    project.write(".bosun/settings.json", '{"permission": "auto"}')
    project.write("AGENTS.md", "house-rules")
    model.script(refuses(400, "not-today"), writes("f", "x"))
    async with editor_for(project) as editor:
        for wrong, words in (
            (editor.new(cwd="here"), "absolute path"),
            (editor.say("gone", "go"), "is not open"),
        ):
            with pytest.raises(acp.RequestError, match=words):
                await wrong
        session, editor.choices = await editor.new(), ["", ""]
        with pytest.raises(acp.RequestError, match="not-today"):
            await editor.say(session, "go")
        assert "bosun trust" in editor.text() and "house-rules" not in model.requests[0].text
        assert await editor.say(session, "again") == "end_turn" and not (project / "f").exists()


@on_asyncio
async def test_a_prompt_right_after_a_cancel_is_a_turn_of_its_own(project, model, escapists):
    model.script(calls("question", question="Why?"), runs(escapists.command), says("No.", stop="refusal"))
    async with editor_for(project, "--permission-mode", "auto") as editor:
        await editor.say(session := await editor.new(), "first")
        await editor.agent.cancel(session_id=session)
        withdrawn = asyncio.create_task(editor.say(session, "second"))
        await asyncio.to_thread(escapists.wait_until_started, editor.process.pid)
        withdrawn.cancel()
        await asyncio.wait([withdrawn])
        context = schema.EmbeddedResourceContentBlock(resource={"uri": "file:///a", "text": "not-on-disk"})
        assert await editor.say(session, "/build third", context) == "refusal"
        assert all(word in model.requests[-1].text for word in ("second", "third", "not-on-disk"))


@on_asyncio
async def test_the_history_a_mode_and_the_id_outlast_the_supervisor(project, model):
    model.script(says("Earlier."), writes("f", "x"))
    async with editor_for(project, "--permission-mode", "auto") as editor:
        session = await editor.new()
        await editor.agent.load_session(cwd=str(project.root), session_id=session, mcp_servers=[])
        await editor.say(session, "first")
        [supervisor] = psutil.Process(editor.process.pid).children()
        supervisor.kill()
        await editor.agent.set_session_mode(session_id=session, mode_id="brainstorm")
        while len(model.requests) == 1:
            with contextlib.suppress(acp.RequestError):  # If it has not noticed yet.
                await editor.say(session, "go")
    assert not (project / "f").exists() and project.journal.parent.name == session
    assert "Earlier." in model.requests[-1].text


def test_only_protocol_goes_to_stdout_whatever_comes_in(project):
    asked = {"jsonrpc": "2.0", "id": 1, "method": "session/new", "params": {"cwd": 3}}
    process = project.start("acp", stdin=subprocess.PIPE)
    process.stdin.write(b"\xff nonsense\n[]\n" + json.dumps(asked).encode() + b"\n")
    process.stdin.flush()
    while (answer := json.loads(process.stdout.readline())).get("id") != 1:
        pass
    assert answer["error"]["code"] == -32602 and project.wait(process).code == 0
    assert "for an editor" in project.bosun("acp").err


@on_asyncio
async def test_the_permission_mode_the_model_and_the_effort_are_options(project, model):
    model.models = ["test-model", "gpt-5"]
    model.script(calls("write_file", path="a", content="x"))
    async with editor_for(project) as editor:
        session, saved = await editor.new(), project.saved

        async def choose(name, value):
            answer = await editor.agent.set_config_option(session_id=session, config_id=name, value=value)
            return [one.current_value for one in answer.config_options]

        await asyncio.to_thread(until, lambda: editor.of("config_option_update"))
        models = editor.of("config_option_update")[0].config_options[2]
        assert (models.category, [one.value for one in models.options]) == ("model", model.models)
        assert await choose("permission", "auto") == ["build", "auto", "test-model", "default"]
        await choose("model", "gpt-5")
        assert await choose("effort", "high") == ["build", "auto", "gpt-5", "high"]
        assert await editor.say(session, "go") == "end_turn" and (project / "a").exists()
        sent = model.requests[0].json
        assert (sent["model"], sent["reasoning_effort"]) == ("gpt-5", "high") and project.saved == saved
        await editor.say(session, "/effort low")
        assert editor.of("config_option_update")[-1].config_options[3].current_value == "low"
        for name, words in (
            ("permission", "sandboxed, auto"),
            ("model", "does not list"),
            ("effort", "xhigh"),
        ):
            with pytest.raises(acp.RequestError, match=words):
                await choose(name, "yes")


@on_asyncio
async def test_without_a_model_the_editor_is_sent_to_the_set_up(project, no_servers):
    settings = project.state / "settings.json"
    working = settings.read_text()
    settings.write_text(json.dumps({"endpoints": no_servers}))
    async with editor_for(project, auth={"terminal": True}) as editor:
        [method] = editor.hello.auth_methods
        with pytest.raises(acp.RequestError) as refusal:
            await editor.new()
        assert (method.type, refusal.value.code) == ("terminal", -32000)
        added, alone = project.bosun("acp", *method.args), project.bosun(*method.args)
        assert (added.code, added.err) == (alone.code, alone.err) and "for an editor" not in added.err
        settings.write_text(working)
        await editor.agent.authenticate(method_id=method.id)
        assert await editor.say(await editor.new(), "go") == "end_turn"


@on_asyncio
async def test_an_older_editor_is_offered_the_set_up_too(project):
    async with editor_for(project, _meta={"terminal-auth": True}) as editor:
        assert [method.type for method in editor.hello.auth_methods] == ["terminal"]


@on_asyncio
async def test_unsaved_text_is_read_and_is_saved_before_an_edit(project, model):
    def edit(old, new):
        return calls("edit_file", path="README.md", old_string=old, new_string=new)

    project.configure(permission="auto", permissions={"deny": ["Read(private)"]})
    for name, text in {"private": "x", "build.env": "A=1\n", "dos": "\ufeffsame\r\n"}.items():
        project.write(name, text)
    reads = [calls("read_file", path=name) for name in ("README.md", "private", "build.env", "dos")]
    model.script(*reads, edit("Typed", "Lost"), edit("Typed", "Edited"), edit("Edited", "Twice"))
    async with editor_for(project, fs={"readTextFile": True, "writeTextFile": True}) as editor:
        editor.buffers = {
            "README.md": "Typed.\n",  # It never loads the file again.
            "private": "never-shown",
            "build.env": "API_TOKEN=made-up-value-4711\n",
            "dos": "same\n",
        }
        session, editor.choices = await editor.new(), ["Allow once", "Leave", "Save"]
        await editor.say(session, "go")
        typed, _, secret, same, refused, *_ = model.results
        assert "Typed." in typed and "unsaved" in typed and "unsaved" not in same
        assert "API_TOKEN=[redacted]" in secret and "private" not in editor.opened
        assert "Nothing was changed" in refused and (project / "README.md").read_text() == "Twice.\n"
        await editor.say(session, "/undo")
        assert (project / "README.md").read_text() == "Typed.\n" and len(editor.asked) == 3
