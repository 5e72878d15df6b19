import re
import sys
import threading
from pathlib import Path

import anyio
import psutil
import pytest

from bosun.protocol.events import CallStarted, TextDelta, TurnEnded
from bosun.ui.client import AsyncSession, BosunError, Session
from support.model import calls, runs, says, writes

DOCS = Path(__file__).parents[2] / "docs"
AUTO = {"permission": "auto"}


def test_prompts_approvals_resuming_and_commands(project, model):
    model.script(writes("a", "x"), writes("b", "x"), writes("c", "x"))
    verdicts = [True, "not-that", 1]
    with Session(project.root, env=project.env, approve=lambda _: verdicts.pop(0)) as session:
        for prompt, schema in ((" ", None), ("go", {"type": "nothing"})):
            with pytest.raises(ValueError, match=r"empty|no JSON Schema"):
                session.run(prompt, output_schema=schema)
        assert not model.requests
        result = session.run("go")
    assert (result.outcome, result.answer, len(result.denials)) == ("approval_blocked", "Done.", 2)
    assert "not-that" in model.results[1] and [one.name for one in project.root.glob("?")] == ["a"]
    with Session(project.root, env=project.env, resume=session.id) as again:
        assert again.command("/mode plan").answer.startswith("The mode is plan")
        assert again.command("/nonsense").error.startswith("There is no command")
        assert (
            again.run("/permissions auto").answer == "Done." and "test-model" in again.command("/cost").answer
        )
        assert again.command("/new").outcome == "success" and again.id != session.id
    with pytest.raises(BosunError, match="not open"):
        again.run("late")


def test_cancel_from_a_thread_and_leaving_both_end_the_processes(project, model, escapists):
    model.script(runs(escapists.command), says("Next."), runs(escapists.command))
    me = psutil.Process().pid

    def cancel():
        escapists.wait_until_started(me)
        session.cancel()

    with Session(project.root, env=project.env, settings=AUTO) as session:
        (thread := threading.Thread(target=cancel)).start()
        assert session.run("go").outcome == "interrupted" and not escapists.survivors
        thread.join()
        session.send("its events are never read")
        next(one for one in session.send("last") if isinstance(one, CallStarted))
        escapists.wait_until_started(me)
    assert not escapists.survivors


def test_the_async_session_on_asyncio_under_a_cancelled_scope(project, model, escapists):
    model.script(writes("a", "x"), says('{"n": 1}'), runs(escapists.command))

    async def approve(_):
        return True

    async def main():
        with anyio.CancelScope() as scope:
            async with AsyncSession(project.root, env=project.env, approve=approve) as session:
                events = [one async for one in session.send("go", output_schema={"required": ["n"]})]
                assert isinstance(events[-1], TurnEnded) and events[-1].output == '{"n":1}'
                assert any(isinstance(one, TextDelta) for one in events) and (project / "a").exists()
                async with anyio.create_task_group() as group:
                    group.start_soon(session.run, "more")
                    await anyio.to_thread.run_sync(escapists.wait_until_started, psutil.Process().pid)
                    scope.cancel()
        assert scope.cancelled_caught and not escapists.survivors

    anyio.run(main, backend="asyncio")


async def test_cancel_ends_a_turn_that_waits_for_an_approval(project, model):
    model.script(writes("a", "x"))

    async def approve(_):
        session.cancel()
        await anyio.sleep_forever()

    async with AsyncSession(project.root, env=project.env, approve=approve) as session:
        assert (await session.run("go")).outcome == "interrupted"


@pytest.mark.parametrize("wrong", [{"mode": "nope"}, {"resume": ""}, {"added_folders": "abc"}])
def test_a_wrong_argument_raises_at_once(wrong):
    with pytest.raises(ValueError, match=r"mode|resume"):
        Session(**wrong)


def test_a_session_that_cannot_start_raises(project):
    wrong = Session(project.root, env=project.env, settings={"permision": 1})
    with pytest.raises(BosunError, match="Did you mean"), wrong:
        pass


@pytest.mark.parametrize("example", re.findall(r"(?s)```python\n(.*?)```", (DOCS / "python.md").read_text()))
def test_the_examples_in_the_docs_run(project, model, example):
    model.script(calls("run_command", command="touch made"), says('{"files": ["README.md"]}'))
    run = project.wait(project.spawn([sys.executable, "-c", example]))
    assert run.code == 0 and "README.md" in run.out, run
