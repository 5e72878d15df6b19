import pytest

from bosun.protocol.events import CallStarted, Goal, Notice, Relayed, TurnEnded, Verify
from bosun.protocol.interaction import Status
from bosun.protocol.requests import Interrupt, Prompt
from bosun.supervisor.conversation.progress import Progress
from bosun.ui.client import Session
from support.model import calls, runs, says, writes

VERIFIER = "Judge whether the goal is met"
GOAL = ["--goal", "a.txt says blue"]


def judges(seen):
    is_met = "blue" in str(seen.results[-1])
    return calls("report_verdict", verdict="pass" if is_met else "block", reason="I have looked.")


@pytest.fixture(autouse=True)
def verifier(model):
    model.script_for(VERIFIER, runs("cat a.txt"), judges)


def statuses(run, kind):
    return [event["status"] for event in run.events(kind)]


def test_work_goes_on_until_a_fresh_verifier_has_seen_the_goal_met(project, model):
    model.script_for(VERIFIER, writes("a.txt", "blue\n"), runs("touch cache; cat a.txt"), judges)
    run = project.task(runs("echo red > a.txt"), says("It is."), runs("echo blue > a.txt"), flags=GOAL)
    assert run.code == 0 and statuses(run, "goal") == ["active", "met"]
    failed, passed = run.events("verify")
    assert failed["status"] == "failed" and "$ touch cache; cat a.txt\n  red" in failed["report"]
    assert "Changed while the verifier worked: cache" in failed["report"]
    assert passed["status"] == "passed" and passed["report"].endswith("cat a.txt\n  blue")
    assert "a.txt says blue" in model.requests[0].text and "+red" in model.asked(VERIFIER)[0].task
    assert project.bosun("undo").code == 0 and not (project / "cache").exists()
    assert not project.task(command="continue").events("verify")
    assert "No goal is in force" in model.requests[-1].text


def test_a_goal_that_stalls_exits_8_and_outlives_compaction_and_resume(project, model):
    run = project.task(flags=GOAL)
    assert run.code == 8 and statuses(run, "verify") == ["failed"] * 4
    assert "no progress" in run.events("error")[0]["message"]
    assert project.bosun("continue", "/compact").code == 0
    run = project.task(runs("echo blue > a.txt"), command="continue")
    assert run.code == 0 and statuses(run, "goal") == ["met"]
    assert "Goal: a.txt says blue" in model.asked("do the task")[-3].text


@pytest.mark.parametrize("limit", [["--max-steps", "1"], ["--token-budget", "1"]])
def test_a_limit_that_comes_first_exits_8(project, limit):
    run = project.task(flags=[*GOAL, *limit])
    assert run.code == 8 and "The goal is not met" in run.events("error")[0]["message"]


@pytest.mark.parametrize(
    ("rounds", "has_stalled"),
    [
        ([(1, None), (2, None), (3, None), (4, None)], False),
        ([(1, None), (2, None), (1, None), (2, None), (1, None)], True),
        ([(1, False), (2, False), (3, False), (4, False)], True),
        ([(1, None), (1, False), (1, False), (1, True), (1, False)], False),
    ],
)
def test_progress_is_the_verifiers_word_or_else_a_new_state_of_the_files(rounds, has_stalled):
    progress = Progress()
    for state, is_closer in rounds:
        progress.add_round("", state, is_closer)
    assert progress.has_stalled == has_stalled


def test_esc_pauses_the_goal_until_it_is_resumed(project, model, front_end):
    project.configure(permission="auto")
    model.script_for(VERIFIER, runs("cat a.txt || sleep 600"), judges)
    user = front_end()
    user.send(Prompt("/goal a.txt says blue"))
    while not isinstance(user.next(Relayed).event, CallStarted):
        pass
    assert user.seen(Status)[-1].goal == "a.txt says blue"
    user.send(Interrupt())
    assert user.next(TurnEnded).outcome == "interrupted" and user.seen(Status)[-1].is_goal_paused
    assert user.ask("what happened?").outcome == "success" and len(model.asked(VERIFIER)) == 1
    project.write("a.txt", "blue\n")
    assert user.ask("/goal resume").outcome == "success" and not user.seen(Status)[-1].goal
    assert [goal.status for goal in user.seen(Goal)] == ["active", "paused", "active", "met"]


def test_the_verifier_waits_for_a_background_command(project, model, front_end):
    model.script(runs("until [ -e go ]; do sleep .05; done; echo blue > a.txt", background=True))
    user = front_end(permission="auto")
    user.send(Prompt("/goal a.txt says blue"))
    while "Waiting for job-1" not in user.next(Notice).message:
        pass
    (project / "go").touch()
    assert user.next(TurnEnded).outcome == "success" and len(user.seen(Verify)) == 1


def test_line_mode_and_the_python_client_take_a_goal(project):
    project.write("a.txt", "blue\n")
    run = project.bosun("--plain", *GOAL, piped=b"")
    assert run.code == 0 and "finds the goal met" in run.out and "$ cat a.txt" in run.out
    with Session(project.root, env=project.env) as session:
        events = list(session.send("Go.", goal="a.txt says blue"))
    assert [one.status for one in events if isinstance(one, Goal)] == ["active", "met"]


def test_a_goal_that_cannot_take_effect_is_refused(project, model):
    for words in (["brainstorm", *GOAL], ["run", "--goal", " "], ["run", *GOAL, "--attempts", "2"]):
        run = project.bosun(*words, "a task")
        assert run.code == 2 and "goal" in run.err
    assert not model.requests
