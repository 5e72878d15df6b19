import pytest

from bosun.protocol.diffs import Changeset
from bosun.protocol.events import Question, TurnEnded
from bosun.protocol.interaction import Info
from bosun.protocol.requests import Prompt
from bosun.supervisor.checks.originals import restore_tests
from bosun.supervisor.git.client import Git
from bosun.supervisor.git.plumbing import plumbing_for
from bosun.supervisor.processes.table import ProcessTable
from support.model import runs, writes


def in_turn(*turns):
    queue = list(turns)
    return lambda _: queue.pop(0)


@pytest.fixture
def a_failing_test(project):
    project.write("check.sh", "for test in tests/*; do sh $test || exit 1; done\n")
    project.write("tests/a.sh", "true\n")
    project.write("tests/b.sh", "test -e fixed\n")
    project.commit()


def test_the_smallest_attempt_that_passes_the_original_tests_is_applied_and_can_be_undone(
    project, model, a_failing_test
):
    project.configure(check_command="sh check.sh", max_parallel_helpers=4)
    attempts = {
        "seq 9 > fixed": ["checks pass", "+9 -0"],
        "rm tests/b.sh": ["fails the original tests", "+0 -1"],
        "echo x > fixed; echo true >> tests/b.sh": ["checks pass", "+2 -0"],
        "mkdir __pycache__; touch __pycache__/a.pyc": ["changed nothing", "+0 -0"],
    }
    model.script_for("do the task", in_turn(*map(runs, attempts)))
    run = project.task(flags=["--attempts", "4"])
    assert sorted(row[1:3] for row in run.events("table")[0]["rows"]) == sorted(attempts.values())
    assert (project / "tests/b.sh").read_text() == "test -e fixed\ntrue\n"
    assert run.code == 0 and len(project.branches) == 3
    assert project.bosun("undo").code == 0 and project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("name", ["tests/b.sh", "check.sh"])
async def test_a_test_or_a_check_script_that_was_rewritten_is_put_back(project, a_failing_test, name):
    original = (project / name).read_text()
    project.write(name, "true\n")
    project.commit()
    git = await plumbing_for(Git(ProcessTable(), project.root, project.env))
    assert await restore_tests(git, "HEAD~", "HEAD", "sh check.sh") == [name]
    assert (project / name).read_text() == original


async def test_an_added_fixture_goes_with_the_added_test_that_uses_it(project, a_failing_test):
    added = [project.write(f"tests/{name}.py") for name in ("conftest", "test_new")]
    project.commit()
    git = await plumbing_for(Git(ProcessTable(), project.root, project.env))
    assert await restore_tests(git, "HEAD~", "HEAD", "pytest") == ["tests/conftest.py"]
    assert not any(path.exists() for path in added) and (project / "tests/a.sh").exists()


def test_if_no_attempt_passes_nothing_is_applied_even_if_one_removes_the_check(project, model):
    project.write("Makefile", "test:\n\tfalse\n")
    project.install("make", "exit 1")
    project.commit()
    model.script_for("do the task", runs("rm Makefile"))
    run = project.task(flags=["--attempts", "1"])
    assert run.code == 7 and project.git("status", "--porcelain") == "" and len(project.branches) == 1


def test_a_person_may_read_another_attempt_and_choose_it(project, model, front_end):
    project.commit()
    project.write("mine", "no part of its work\n")
    model.script_for("try", in_turn(writes("a.txt", "1\n"), writes("a.txt", "1\n2\n")))
    ui = front_end(permission="auto")
    ui.send(Prompt("/attempts 2 try"))
    question = ui.next(Question)
    assert question.default == "attempt-1" and "/diff attempt-" in ui.seen(Info)[-1].text
    ui.send(Prompt("/diff attempt-2"))
    [file] = (changeset := ui.next(Changeset)).files
    assert (file.path, file.added) == ("a.txt", 2) and not (changeset.can_revert or file.location)
    ui.answer(question, "attempt-2")
    assert ui.next(TurnEnded).outcome == "success" and (project / "a.txt").read_text() == "1\n2\n"
    ui.ask("and now?")
    assert "attempt-2 was applied" in model.requests[-1].text


def test_attempts_without_a_repository_cost_nothing(project, model):
    run = project.task(flags=["--attempts", "2"])
    assert run.code == 2 and "git init" in run.out and not model.requests
