from bosun.protocol.events import Question, TurnEnded
from bosun.protocol.requests import Prompt
from support.model import calls, runs, says, writes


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


BLOCKS = calls("report_finding", severity="blocking", path="a.txt", line=1, message="It is not blue.")


def test_a_blocking_verdict_goes_back_to_the_model_until_it_passes(project, model):
    project.write("theirs.txt", "the user's own\n")
    model.script_for(
        "Judge the changes", lambda seen: says("Verdict: pass") if "+blue" in seen.task else BLOCKS
    )
    run = project.task(writes("a.txt", "red\n"), says("Done."), runs("echo blue > a.txt"), flags=["--verify"])
    assert run.code == 0 and [event["status"] for event in run.events("verify")] == ["failed", "passed"]
    first = model.asked("Judge the changes")[0].task
    assert "do the task" in first and "+red" in first and "the user's own" not in first
    assert "It is not blue." in model.requests[-2].text


def test_three_fix_rounds_and_then_exit_8(project, model):
    model.script_for("Judge the changes", says("It is wrong."), says("As I said. Final verdict: **block**"))
    run = project.task(writes("a.txt", "red\n"), flags=["--verify"])
    assert (run.code, run.result["outcome"]) == (8, "verification_failed") and len(run.events("verify")) == 4


def test_no_verdict_is_not_reported_as_a_pass(project, model):
    [verdict] = project.task(writes("a.txt", "red\n"), flags=["--verify"]).events("verify")
    assert verdict["status"] == "not_run" and len(model.asked("Judge the changes")) == 2


def test_a_turn_that_changes_nothing_is_not_verified(project, model):
    assert project.task(runs("ls"), flags=["--verify"]).code == 0 and len(model.requests) == 2
