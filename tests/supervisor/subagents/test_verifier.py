from support.model import calls, runs, says, writes

PASSES = calls("report_verdict", verdict="pass")

BLOCKS = calls("report_finding", severity="blocking", path="a.txt", line=1, message="It is not blue.")


def test_a_blocking_verdict_goes_back_to_the_model_until_it_passes(project, model):
    project.write("theirs.txt", "the user's own\n")
    model.script_for("Judge the changes", lambda seen: PASSES if "+blue" in seen.task else BLOCKS)
    run = project.task(runs("echo red > a.txt"), says("Done."), runs("echo blue > a.txt"), flags=["--verify"])
    assert run.code == 0 and [event["status"] for event in run.events("verify")] == ["failed", "passed"]
    first = model.asked("Judge the changes")[0].task
    assert "do the task" in first and "+red" in first and "the user's own" not in first
    assert "It is not blue." in model.requests[-2].text


def test_three_fix_rounds_and_then_exit_8(project, model):
    model.script_for(
        "Judge the changes",
        says("It is wrong."),
        calls("report_verdict", verdict="block", reason="As I said."),
    )
    run = project.task(writes("a.txt", "red\n"), flags=["--verify"])
    assert (run.code, run.result["outcome"]) == (8, "verification_failed") and len(run.events("verify")) == 4


def test_words_are_no_verdict(project, model):
    model.script_for("Judge the changes", says("I cannot say this:\nVerdict: pass"), says("Verdict: pass"))
    run = project.task(writes("a.txt", "red\n"), flags=["--verify"])
    assert run.code == 8 and [event["status"] for event in run.events("verify")] == ["not_run"]
    assert len(model.asked("Judge the changes")) == 2


def test_the_verifier_sees_all_of_a_long_diff(project, model):
    project.configure(context_tokens=16_000)
    model.script_for("Judge the changes", *[lambda seen: BLOCKS if "+4000" in seen.text else PASSES] * 4)
    run = project.task(runs("seq 4000 > a.txt"), flags=["--verify", "--max-steps", "2"])
    assert run.events("verify")[0]["status"] == "failed"


def test_a_turn_that_changes_nothing_is_not_verified(project, model):
    assert project.task(runs("ls"), flags=["--verify"]).code == 0 and len(model.requests) == 2
