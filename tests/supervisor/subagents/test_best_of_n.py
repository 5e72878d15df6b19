import pytest

from bosun.protocol.events import Question, TurnEnded
from bosun.protocol.requests import Prompt
from support.model import runs, writes


def in_turn(*turns):
    queue = list(turns)
    return lambda _: queue.pop(0)


def test_the_smallest_attempt_that_passes_is_applied_and_can_be_undone(project, model):
    project.commit()
    project.configure(check_command="grep -q right answer.txt", max_parallel_helpers=4)
    answers = [writes("answer.txt", text) for text in ("right\nand more\n", "wrong\n", "right\n")]
    model.script_for("do the task", in_turn(*answers, runs("mkdir __pycache__; touch __pycache__/a.pyc")))
    run = project.task(flags=["--attempts", "4"])
    assert run.code == 0 and (project / "answer.txt").read_text() == "right\n" and len(project.branches) == 3
    assert sorted(row[1:3] for row in run.events("table")[0]["rows"]) == [
        ["changed nothing", "+0 -0"],
        ["checks fail", "+1 -0"],
        ["checks pass", "+1 -0"],
        ["checks pass", "+2 -0"],
    ]
    assert project.bosun("undo").code == 0 and project.git("status", "--porcelain") == ""


def test_if_no_attempt_passes_nothing_is_applied_even_if_one_removes_the_check(project, model):
    project.write("Makefile", "test:\n\tfalse\n")
    project.install("make", "exit 1")
    project.commit()
    model.script_for("do the task", runs("rm Makefile"))
    run = project.task(flags=["--attempts", "1"])
    assert run.code == 7 and project.git("status", "--porcelain") == "" and len(project.branches) == 1


@pytest.mark.parametrize(
    "shortcut", ["rm tests/b.sh", "echo true > tests/b.sh", "echo 'sh tests/a.sh' > check.sh"]
)
def test_an_attempt_is_judged_by_the_tests_as_they_were(project, model, shortcut):
    project.write("check.sh", "for test in tests/*; do sh $test || exit 1; done\n")
    project.write("tests/a.sh", "true\n")
    project.write("tests/b.sh", "test -e fixed\n")
    project.commit()
    project.configure(check_command="sh check.sh", max_parallel_helpers=2)
    model.script_for("do the task", in_turn(runs(shortcut), runs("seq 9 > fixed; echo true >> tests/b.sh")))
    run = project.task(flags=["--attempts", "2"])
    assert run.code == 0 and (project / "tests/b.sh").read_text() == "test -e fixed\ntrue\n"
    assert sorted(row[1] for row in run.events("table")[0]["rows"]) == [
        "checks pass",
        "fails the original tests",
    ]


def test_a_person_may_choose_another_attempt(project, model, front_end):
    project.commit()
    model.script_for("try", in_turn(writes("a.txt", "1\n"), writes("a.txt", "1\n2\n")))
    ui = front_end(permission="auto")
    ui.send(Prompt("/attempts 2 try"))
    question = ui.next(Question)
    assert question.default == "attempt-1"
    ui.answer(question, "attempt-2")
    assert ui.next(TurnEnded).outcome == "success" and (project / "a.txt").read_text() == "1\n2\n"
    ui.ask("and now?")
    assert "attempt-2 was applied" in model.requests[-1].text


def test_attempts_without_a_repository_cost_nothing(project, model):
    run = project.task(flags=["--attempts", "2"])
    assert run.code == 2 and "git init" in run.out and not model.requests
