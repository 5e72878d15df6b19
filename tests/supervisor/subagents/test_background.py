import threading

from bosun.protocol.events import HelperEnded, TurnEnded
from bosun.protocol.requests import Interrupt
from support.model import calls, delegates, refuses, runs, says, writes
from support.waiting import until

HOLD = "touch began; until test -e go; do sleep 0.05; done"


def told(model, task="do the task"):
    return model.asked(task)[-1].text


def test_the_main_agent_goes_on_steers_and_gets_the_result_once(project, model):
    model.script_for("dig", runs(HOLD), says("Found a walrus."))

    def steer(_):
        until((project / "began").exists)
        return calls("SendMessage", to="the-digger", message="Turn left.")

    def release(_):
        project.write("go")
        return calls("wait", names=["the-digger"])

    start = calls("Agent", prompt="dig", name="The digger", run_in_background=True)
    run = project.task(start, steer, release)
    assert run.code == 0 and "Turn left." in told(model, "dig")
    assert (
        "Found a walrus." in model.asked("do the task")[-1].results[-1] and told(model).count("walrus") == 1
    )
    assert project.bosun("undo", "all").code == 0 and not (project / "began").exists()


def test_a_headless_run_waits_and_checks_what_was_changed(project, model):
    project.configure(check_command="test ! -e bad")
    hold = threading.Event()
    model.script_for("dig", lambda _: hold.wait() and writes("bad", "x"), says("Found a walrus."))
    run = project.task(delegates("dig", background=True), lambda _: hold.set() or says("Meanwhile."))
    assert told(model).count("Found a walrus.") == 1 and run.code == 7


def test_a_follow_up_has_its_conversation_and_worktree_even_after_a_crash(project, model):
    project.commit()
    project.write("draft.txt", "mine\n")
    steps = runs("echo 1 > one"), says("First."), runs("echo 2 > two; sleep 600")
    model.script_for("dig", *steps, runs("cat one two draft.txt > three"), says("Third."))
    again = calls("message_helper", name="engineer-1", text="Go on.")
    process = project.start_task(delegates("dig", isolate=True), again)
    until(lambda: list(project.state.glob("worktrees/*/*/two")))
    process.kill()
    project.wait(process)
    run = project.task(again, calls("wait"), command="continue")
    assert run.code == 0 and "before you had the result of these subagents: engineer-1" in told(model)
    assert "First." in told(model, "dig") and "Third." in told(model)
    [branch] = project.branches
    assert project.git("show", f"{branch}:three") == "1\n2\nmine\n"
    assert project.bosun("run", "--permission-mode", "auto", f"/apply {branch}").code == 0
    assert project.git("status", "--porcelain").split()[1::2] == ["draft.txt", "one", "three", "two"]


def test_a_script_that_gives_a_follow_up_waits_for_it(project, model):
    model.script_for("dig", says("First."), runs("touch deeper"), says("Found a walrus."))
    project.task(delegates("dig"))
    run = project.bosun("continue", "--permission-mode", "auto", "/helpers tell engineer-1 go deeper")
    assert run.code == 0 and (project / "deeper").exists() and "Found a walrus." in told(model)


def test_one_that_is_set_aside_or_stopped_wakes_nobody_but_a_follow_up_does(project, model, front_end, live):
    hold = threading.Event()
    model.script_for("dig", says("Found a walrus.", hold=hold), says("And a seal."))
    for task in ("drill", "bore"):
        model.script_for(task, runs("sleep 600"))
    model.script(delegates("dig", background=True) + delegates("drill", background=True), says("Started."))
    ui = front_end(permission="auto", max_parallel_helpers=2)
    ui.ask()
    [session] = until(lambda: model.asked("drill") and live.addresses)
    ui.command("/clear")
    hold.set()
    ui.next(HelperEnded)
    ui.send(Interrupt())  # It still reaches the other.
    assert ui.next(HelperEnded).status == "stopped" and live.until(session, "idle")
    assert len(model.asked("do the task")) == 2

    model.script(delegates("bore", background=True, name="borer"), refuses(400, "No."))
    assert ui.ask("what now?").outcome == "failed" and told(model, "what now?").count("a walrus") == 1
    ui.command("/helpers tell engineer-1 look again")
    assert ui.next(TurnEnded).outcome == "success" and "And a seal." in told(model, "what now?")
    ui.command("/helpers stop borer")
    assert live.until(session, "idle")


def test_a_message_that_comes_late_costs_no_answer_and_one_left_unread_is_named(project, model, front_end):
    hook = "touch stopping; until test -e go; do sleep 0.05; done"
    refusal = {"hooks": [{"type": "command", "command": "! grep -q forbidden || exit 2"}]}
    project.configure(
        hooks={
            "SubagentStop": [{"hooks": [{"type": "command", "command": hook}]}],
            "UserPromptSubmit": [refusal],
        }
    )
    asked, hold = threading.Event(), threading.Event()
    model.script_for(
        "dig", says("Found a walrus."), lambda _: asked.set() or (hold.wait() and refuses(400, "No."))
    )
    model.script(delegates("dig", background=True), says("Started."))
    ui = front_end(permission="auto")
    ui.ask()
    until((project / "stopping").exists)
    assert ui.command("/helpers tell engineer-1 the forbidden word") == "failed"
    ui.command("/helpers tell engineer-1 Turn left.")
    project.write("go")
    assert asked.wait(30) and "Turn left." in told(model, "dig") and "forbidden" not in told(model, "dig")
    ui.command("/helpers tell engineer-1 Turn right.")
    hold.set()
    ui.next(TurnEnded)
    assert "Found a walrus." in told(model) and "before it read this message: Turn right." in told(model)


def test_the_user_moves_one_writes_to_it_and_its_end_wakes_the_main_agent(project, model, tui):
    hold = threading.Event()
    model.script_for("dig", says("Digging.", hold=hold), writes("found.txt", "x"), says("Found a walrus."))
    model.script_for("again", runs("sleep 600"))
    model.script(delegates("dig"), says("It is digging."), says("So it was a walrus."))
    screen = tui("--permission-mode", "auto")
    screen.send("do the task")
    screen.see("ctrl+b sends them")
    until(lambda: model.asked("dig"))
    screen.press("\x02")
    screen.see("It is digging.")
    screen.press("\x14")
    screen.see("Write to engineer-1")
    screen.send("Turn left.")
    screen.press("\x14")
    screen.see("Sent to engineer-1.")
    hold.set()
    screen.see("So it was a walrus.")
    assert "Turn left." in told(model, "dig") and (project / "found.txt").exists()

    model.script(delegates("again", background=True), says("Started."))
    screen.send("once more")
    screen.see("Started.")
    screen.see("sleep 600")
    screen.press("\x1b")
    screen.see("It was stopped before it had finished.")
