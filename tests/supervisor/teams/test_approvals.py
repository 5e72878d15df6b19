import pytest

from bosun.protocol.events import Question, Settled
from bosun.protocol.requests import Prompt
from support.model import calls, runs, says
from support.team import cast, claims, completes, recipe, requests_of, starts
from support.waiting import until


@pytest.fixture
def asked(project, model, front_end):
    """A teammate waits for an approval, and the conversation is idle."""
    recipe(project, "ann")
    cast(model, ann=[claims(1), runs("touch hers")], conversation=[starts("a")])
    ui = front_end(permission="ask")
    ui.ask()
    return ui, (ui.seen(Question) or [ui.next(Question)])[0]


def test_the_conversations_question_comes_first(project, model, asked):
    ui, hers = asked
    assert hers.title == "[ann] wants to run: touch hers"
    model.script(runs("touch mine"))
    ui.send(Prompt("go on"))
    assert [one.agent for one in ui.type("d", "y")] == ["", "ann"]
    until((project / "hers").exists)
    assert not (project / "mine").exists()


@pytest.mark.parametrize(
    ("line", "goes_on"), [("/clear", True), ("/model other", False), ("/team stop", False)]
)
def test_what_is_unanswered_is_denied(project, model, asked, line, goes_on):
    ui, hers = asked
    model.models.append("other")
    assert ui.command(line) == "success"
    assert (ui.seen(Settled) or [ui.next(Settled)])[0].id == hers.id
    assert (ui.command("/team tell ann hello") == "success") == goes_on and not (project / "hers").exists()


def test_a_result_can_be_sent_back_and_a_teammate_can_ask(project, model, front_end):
    recipe(project, "ann")
    part = [claims(1), completes(1), calls("question", question="Which?"), completes(1), says("Idle.")]
    cast(model, ann=part, conversation=[starts("a", requires_approval=True)])
    ui = front_end(permission="auto")
    ui.send(Prompt("go"))
    assert ui.type("d too short", "the long one", "y")[1].title == "[ann] asks: Which?"
    until(lambda: not part)
    _, refused, answer, done = requests_of(model, "ann")[-1].results
    assert "too short" in refused and answer == "the long one" and done == "Task #1 is done."


def test_nobody_approves_a_task_in_a_headless_run(project, model):
    recipe(project, "ann")
    cast(model, ann=[claims(1), completes(1)], conversation=[starts("a", requires_approval=True)])
    run = project.task()
    assert run.code == 3 and "#1 not done" in run.out
