"""A session works until its awaited jobs have ended, or have turned out to be servers."""

from types import SimpleNamespace
from unittest.mock import Mock

import trio

from bosun.protocol.events import TurnEnded
from bosun.supervisor.admin import live
from bosun.supervisor.execution.background import BackgroundJob, BackgroundJobs


async def test_a_job_that_keeps_listening_after_the_turn_is_awaited_no_longer(
    nursery, autojump_clock, monkeypatch, tmp_path
):
    async def silence(*_):
        await trio.sleep_forever()

    ports = {8000}
    monkeypatch.setattr(BackgroundJob, "listens_on", lambda _: ports)
    jobs = BackgroundJobs(nursery, journal := Mock(history=SimpleNamespace(jobs={})), print)
    job = jobs.adopt("npm run dev", Mock(receive=silence), Mock())
    job.is_awaited = job.wakes = True
    jobs.end_turn(is_done=True)
    await trio.sleep(1)
    ports.clear()  # As a test's own server does.
    await trio.sleep(10)
    assert jobs.awaited == [job] and not jobs.news
    ports.add(3000)
    await trio.sleep(10)
    assert not jobs.awaited and "listens on port 3000" in jobs.news[0]

    # What `bosun wait` reads once the session has been stopped.
    entries = [TurnEnded("success", awaits=(job.name, "engineer-1")), *journal.append.call_args.args]
    monkeypatch.setattr(live, "read_saved", Mock())
    monkeypatch.setattr(live, "current_branch", lambda _: entries)
    end, _ = live.LiveSessions({"BOSUN_HOME": str(tmp_path)}).last_result("id")
    assert end.awaits == ("engineer-1",)
