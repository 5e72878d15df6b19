import json
import os
from functools import partial

from bosun.protocol.events import CallDenied, Question, Settled, TurnEnded
from bosun.protocol.interaction import Table
from bosun.protocol.requests import Answer, Interrupt, Prompt
from support.model import calls, runs


def test_an_edit_shows_its_diff_and_waits_unless_it_misses(project, model, front_end):
    model.script(
        *(calls("edit_file", path="README.md", old_string=old, new_string="Ahoy") for old in ("Hi", "Hello"))
    )
    ui = front_end()
    ui.send(Prompt("go"))
    question = ui.next(Question)
    assert "+Ahoy." in question.diffs[0].hunks and (project / "README.md").read_text() == "Hello.\n"
    ui.send(Answer(question.id + 1, "d"))
    ui.send(Answer(question.id, "y"))
    assert ui.next(TurnEnded).outcome == "success" and (project / "README.md").read_text() == "Ahoy.\n"
    assert "not found" in model.results[0]


def test_a_turn_goes_on_after_a_refusal_and_an_interrupt_withdraws_the_question(project, model, front_end):
    model.script(runs("touch a"), runs("touch b"), runs("touch c"))
    ui = front_end()
    ui.send(Prompt("go"))
    for answer in (("d", "use b"), ("y",)):
        ui.send(Answer(ui.next(Question).id, *answer))
    question = ui.next(Question)
    ui.send(Interrupt())
    assert ui.next(Settled).id == question.id and ui.next(TurnEnded).outcome == "interrupted"
    ui.send(Answer(question.id, "y"))
    assert ui.ask().outcome == "success" and "use b" in model.results[0]
    assert sorted(os.listdir(project.root)) == ["README.md", "b"]


def test_this_session_is_forgotten_and_always_is_kept_for_this_project(project, model, front_end):
    model.script(runs("touch a"), runs("touch b"), runs("mkdir c"), runs("cp a b"))
    ui = front_end()
    ui.ask_and_answer("s", "a", "a")
    ui.send(Prompt("/permissions list"))
    rows = ui.next(Table).rows
    assert rows[0] == ("touch", "this session")
    assert sorted(rows[1:]) == [("cp a b", "this project"), ("mkdir", "this project")]
    [(folder, kept)] = project.saved["project_allowed"].items()
    assert (folder, sorted(kept)) == (str(project.root), ["cp a b", "mkdir"])
    assert project.saved["model"] == "test-model"
    run = project.task(runs("mkdir d"), runs("touch e"), mode="ask")
    assert [event["name"] for event in run.events("tool_denied")] == ["run_command"]
    assert (project / "d").exists()
    project.root = project.write(project.base / "other/x").parent
    assert project.task(runs("mkdir d"), mode="ask").code == 3


def test_a_sensitive_path_asks_each_time_even_for_an_edit_that_misses(project, model, front_end):
    project.write(".env", "TOKEN=made-up\n")
    read = calls("read_file", path=".env")
    model.script(calls("edit_file", path=".env", old_string="TOKEN=x", new_string="y"), read, read)
    ui = front_end()
    questions = ui.ask_and_answer("d", "y", "a")
    assert [option.key for option in questions[1].options] == ["y", "d"]
    assert "made-up" not in model.results[0] and "TOKEN=" in model.results[1]
    assert len(ui.seen(CallDenied)) == 2


def test_a_link_is_judged_by_both_its_names(project, model):
    (project / "notes").symlink_to(project.write(project.home / ".aws/credentials", "made-up"))
    (project / ".env").symlink_to(project.write("config/dev", "made-up"))
    steps = [calls("read_file", path=name) + runs(f"cat {name}") for name in ("notes", ".env")]
    assert len(project.task(*steps, flags=["--sandbox", "off"]).events("tool_denied")) == 4


def test_searches_skip_what_is_guarded_and_a_refusal_names_the_rule_and_its_file(project, model):
    for name in (".env", "deep/.env.local", "private/plan.md", "keys/a.pem", ".env.example"):
        project.write(name, "needle\n")
    project.configure(permissions={"deny": ["Read(private/**)"], "ask": ["Read(*.pem)"]})
    path = project.write(".bosun/settings.json", json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}}))
    run = project.task(calls("grep_files", pattern="needle"), runs("env A=1 touch a"))
    found, [denial] = model.results[0], run.events("tool_denied")
    assert found.splitlines()[0] == ".env.example:1:needle" and found.count("needle") == 1
    assert f"Bash(touch:*) in {path}" in denial["reason"]


def test_a_saved_name_covers_neither_an_interpreter_nor_a_launcher(project):
    project.install("black", "true")
    project.configure(allowed_commands=["python3", "touch"], project_allowed={str(project.root): ["black"]})
    run = project.task(*map(runs, ("python3", "touch a", "black .", "python3 -m black .")), mode="ask")
    denied = [event["type"] == "tool_denied" for event in run.events("tool_denied", "tool_result")]
    assert denied == [True, False, False, True] and (project / "a").exists()
    assert "python3" in run.events("notice")[0]["message"]


def test_git_is_no_read_where_the_repository_makes_it_run_a_program(project):
    def with_only(setting, _):
        project.write(".git/config", plain)
        project.git("config", setting, f"touch '{project.root}/ran'; cat")
        return runs("git status; git diff")

    project.write(".gitattributes", "* filter=x\n")
    project.commit()
    project.write("README.md", "Howdy.\n")
    plain, settings = (
        (project / ".git/config").read_text(),
        ["core.fsmonitor", "diff.external", "filter.x.clean"],
    )
    run = project.task(*(partial(with_only, one) for one in settings), mode="ask", flags=["--sandbox", "off"])
    for setting, denial in zip(settings, run.events("tool_denied"), strict=True):
        assert setting in denial["reason"]
    assert not (project / "ran").exists()


def test_a_headless_run_on_a_terminal_asks(project, model, terminal):
    model.script(runs("touch a\ntouch b"), runs("touch c"))
    screen = terminal("run", "go")
    screen.see("[y/s/a/d]")
    assert "touch a ⏎ touch b" in screen.text and "saves the rule: touch" in screen.text
    screen.send("yes please")
    screen.until(lambda: screen.text.count("[y/s/a/d]") == 2)
    screen.send("y")
    screen.until(
        lambda: screen.text.count("Allow this command?") == 2 and screen.text.rstrip().endswith("d]")
    )
    screen.press("\x03")
    assert screen.wait_for_exit() == 130 and (project / "b").exists() and not (project / "c").exists()


def test_explain_gives_a_verdict_for_each_part_and_runs_nothing(project):
    project.configure(permissions={"allow": ["Bash(touch *)"], "deny": ["Bash(git push*)", "run_comand(x)"]})
    run = project.bosun("permissions", "explain", "ls && touch a && sort -o b; git push", "--json")
    [verdict] = run.events()
    assert [part["verdict"] for part in verdict["parts"]][0::3] == ["allow", "deny"] and verdict[
        "verdict"
    ] == "deny"
    assert "Did you mean run_command?" in run.err and not (project / "a").exists()
    text = project.bosun("permissions", "explain", "touch a && sort -o b").out
    assert text.startswith("ask (mode: ask") and "the allow rule Bash(touch *)" in text


def test_allowing_a_tool_covers_its_other_spellings_but_no_other_code(project, model, front_end):
    project.install("uv", "true")
    model.script(
        runs("uv run pytest a"), runs("CI=1 uv run python -m pytest b | tail"), runs("uv run python x")
    )
    first, second = front_end().ask_and_answer("s", "d")
    assert (first.options[1].detail, second.subject) == ("pytest (any launcher)", "uv run python x")
