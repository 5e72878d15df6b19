import contextlib
import json
import random
import re
import subprocess
import threading
from unittest.mock import Mock

import psutil
import pytest

from bosun.protocol.conversation import User
from bosun.protocol.events import Notice, Question
from bosun.protocol.interaction import Info
from bosun.protocol.requests import Leave
from bosun.protocol.teams import Milestone
from bosun.supervisor.journal.team_entries import CONVERSATION, MailMessage, TeamBegan, TeamRecord, TeamStep
from bosun.supervisor.teams.mail import MailDelivery
from support.model import calls, runs, says
from support.team import cast, claims, completes, diligent, name_of, recipe, requests_of, starts
from support.waiting import until


@pytest.fixture
def working(project, model):
    """A headless run whose teammate is in the middle of a task."""
    project.write(project.state / "agents/rare.md", "Rare.")
    recipe(project, "ann", "{name: bob, role: rare}")
    start = starts("a") + calls("team_delegate", name="bob", brief="lead")
    cast(model, ann=[claims(1), runs("touch begun; sleep 100")], conversation=[start])
    process = project.start_task()
    until((project / "begun").exists)
    return process


def kill(project, process):
    process.kill()
    project.wait(process)


def test_a_team_has_one_owner_and_then_is_offered_until_that_is_answered(project, working, front_end):
    for words in (["continue", "go"], ["team", "list"]):
        run = project.bosun(*words)
        assert f"owned by another process (pid {working.pid})" in run.out + run.err
    kill(project, working)
    for answer, words in ((None, "offered again"), ("n", "team closed")):
        ui = front_end(resume_latest=True)
        assert ui.type(answer)[0].title == 'Team "crew" was interrupted (3 agents, 0/1 tasks done). Resume?'
        while words not in ui.next(Info).text:
            pass
        ui.close()
        ui.process.wait(30)
    ui = front_end(resume_latest=True)
    assert ui.command("/team resume") == "misused" and not ui.seen(Question)


@pytest.mark.parametrize("coordinator", ["bob", "conversation"])
def test_a_resumed_team_goes_on_with_its_driver_if_it_can(project, model, working, front_end, coordinator):
    kill(project, working)
    if coordinator != "bob":
        (project.state / "agents/rare.md").unlink()
    cast(model, ann=diligent())
    ui = front_end(resume_latest=True, permission="auto")
    ui.type("y")
    assert f"resumed — {1 + (coordinator == 'bob')} teammate(s) back online" in ui.next(Milestone).text
    until(lambda: "is done: did it" in requests_of(model, coordinator)[-1].text)
    assert "#1 went back on the board" in requests_of(model, coordinator)[-1].text
    assert "touch begun" in requests_of(model, "ann")[-1].text and not model.faults


def test_on_leaving_a_teammate_ends_its_turn(project, model, front_end):
    recipe(project, "ann")
    hold = threading.Event()
    cast(model, ann=[claims(1), says("", hold=hold) + completes(1)], conversation=[starts("a", "b")])
    ui = front_end(permission="auto")
    ui.ask()
    until(lambda: len(requests_of(model, "ann")) == 2)
    ui.send(Leave())
    assert "finishing up (up to 30s)" in ui.next(Notice).message
    hold.set()
    assert "interrupted, 1 teammate(s) flushed" in ui.next(Notice).message
    assert ui.process.wait(30) == 0 and "1/2 tasks done" in project.bosun("team", "list").out


def test_no_task_is_lost_or_completed_twice_whoever_is_killed(project, model):
    names, chance = ["ann", "bob"], random.Random(1)
    recipe(project, *names)

    def coordinator(seen):
        if not seen.results:
            return starts(*(f"task {n}" for n in range(12)))
        last = seen.messages[-1]["content"]
        if "team_resume brings it back" in last:
            return calls("team_resume")
        roster = re.findall(r"Members: .*", "\n".join(one["content"] or "" for one in seen.messages))[-1]
        failed = re.findall(r"(\w+) \(engineer, failed", roster)
        return sum((calls("team_replace_teammate", name=name) for name in failed), says("Waiting."))

    def start(command):
        return project.start(command, "--json", "--permission-mode", "auto", "go", stdout=subprocess.DEVNULL)

    def entries():
        lines = project.journal.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    def strike(process):
        """Only this test's own descendants."""
        with contextlib.suppress(psutil.Error):
            below = psutil.Process(process.pid).children(recursive=True)
            loops = [one for one in below if "bosun.workers.subagent" in one.cmdline()]
            if loops:
                chance.choice(loops).kill()

    def let_it_work(process):
        goal = len(model.requests) + chance.randint(3, 7)
        until(lambda: len(model.requests) >= goal or process.poll() is not None)

    cast(model, diligent(lambda n: runs(f"echo {n} >> log")), conversation=coordinator)
    process, resumes = start("run"), 0
    while process.poll() is None and resumes < 2:
        let_it_work(process)
        strike(process)
        let_it_work(process)
        kill(project, process)
        if any(one.get("finishes") for one in entries()):
            break
        process, resumes = start("continue"), resumes + 1
    assert project.wait(process).code in (0, -9) and resumes == 2
    tasks = [task for one in entries() for task in one.get("tasks", ())]
    assert sorted(task["id"] for task in tasks if "summary" in task) == list(range(1, 13))
    assert set((project / "log").read_text().split()) == {str(n) for n in range(1, 13)}
    assert not model.faults and {name_of(seen) for seen in model.requests} == {*names, "conversation"}


def test_mail_that_was_read_just_before_a_kill_is_not_delivered_again():
    began = TeamBegan("audit-1", "audit", "", "readonly", (), None)
    record = TeamRecord(began)
    record.apply(TeamStep(letters=(MailMessage("ann", CONVERSATION, "First."),)))
    agent = Mock(**{"permissions.turn_mode": None, "frontend.agent_name": "", "journal.entries": [began]})
    team = Mock(is_disbanding=False, record=record)
    agent.journal.entries.append(User(tuple(MailDelivery(team, agent).notes)))  # It is never confirmed.
    record.apply(TeamStep(letters=(MailMessage("ann", CONVERSATION, "Second."),)))
    [note] = MailDelivery(team, agent).notes
    assert "Second." in note.text and "First." not in note.text
    agent.journal.entries.append(began)
    assert "First." in MailDelivery(team, agent).notes[0].text
