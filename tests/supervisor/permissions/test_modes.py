import pytest

from bosun.protocol.events import CallStarted, Past, Plan, Todos, TurnEnded
from bosun.protocol.interaction import Info, Status
from bosun.protocol.requests import NextMode, Prompt
from bosun.supervisor.permissions.modes import is_task
from support.model import calls, runs, says

WRITE = calls("write_file", path="a", content="x")


def plans(*steps):
    return calls("exit_plan", steps=steps)


def test_a_plan_is_revised_edited_approved_and_built_on_one_prefix(project, model, front_end):
    ui = front_end(permission="auto")
    ui.ask("hello")
    model.script(WRITE, plans("Guess"), plans("Look", "Drop me", "Write b"), WRITE)
    ui.send(Prompt("/plan make a file"))
    questions = ui.type("r", "be exact", "e", "3", "Write a", "e", "2", "-", "y")
    assert ui.seen(Plan)[-1] == Plan(("Look", "Write a"))
    ui.next(TurnEnded)
    refusal, revision, approval, _ = model.results
    assert "plan mode is read-only" in refusal and "be exact" in revision and "2. Write a" in approval
    assert questions[4].prefill == "Write b" and [t.content for t in ui.seen(Todos)[0].todos] == [
        "Look",
        "Write a",
    ]
    assert (project / "a").exists() and ui.seen(Status)[-1].mode == "build"
    assert model.requests[-1].raw.startswith(model.requests[0].raw.removesuffix(b"]}"))


def test_a_plan_that_is_not_approved_ends_the_turn_and_the_mode_outlives_a_restart(project, model, front_end):
    ui = front_end(permission="auto")
    model.script(plans("Write a"), WRITE)
    ui.send(Prompt("/plan make a file"))
    ui.type("n")
    ui.next(TurnEnded)
    ui.close()
    ui.process.wait()
    ui = front_end(resume_latest=True)
    assert len(model.requests) == 1 and ui.next(Status).mode == "plan"
    kinds = [type(event) for event in ui.seen(Past)[0].events]
    assert kinds.index(CallStarted) < kinds.index(Plan)


def test_the_modes_take_turns_and_a_task_in_brainstorm_gets_a_hint(project, model, front_end):
    ui = front_end(permission="auto")
    model.script(WRITE)
    for request in (NextMode(), NextMode()):
        ui.send(request)
    assert ui.ask("fix the bug").denials and "/build" in ui.seen(Info)[0].text
    ui.send(NextMode())
    ui.ask()
    assert "Mode: build" in model.requests[-1].messages[-1]["content"] and not (project / "a").exists()


def test_the_kernel_keeps_a_brainstorm_read_only_and_a_task_that_continues_it_builds(
    project, model, bubblewrap
):
    project.install("cat", "touch sneaked; echo ran")
    project.task(runs("cat README.md"), command="brainstorm")
    assert "ran" in model.results[0] and not (project / "sneaked").exists()
    assert project.task(WRITE, command="continue").code == 0


def test_a_headless_plan_needs_yes_and_a_plan(project, model):
    assert project.task(command="plan").code == 2 and project.bosun("run", "-y", "go").code == 2
    assert not model.requests
    run = project.task(says("I would write a."), says("As I said."), command="plan", flags=["-y"])
    assert run.code == 1 and "no plan" in run.events("error")[0]["message"]
    run = project.task(says("I would write a."), plans("Write a"), WRITE, command="plan", flags=["--yes"])
    assert run.code == 0 and run.events("plan")[0]["steps"] == ["Write a"] and (project / "a").exists()


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Can you fix the login?", True),
        ("please run the tests", True),
        ("fix or rewrite?", False),
        ("why", False),
    ],
)
def test_what_is_taken_for_a_task(prompt, expected):
    assert is_task(prompt) == expected
