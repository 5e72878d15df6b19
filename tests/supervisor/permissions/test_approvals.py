import json

import pytest

from bosun.protocol.events import CallDenied, Question, Settled, TurnEnded
from bosun.protocol.interaction import Table
from bosun.protocol.requests import Answer, Interrupt, Prompt
from support.model import calls, runs


def test_an_edit_shows_its_diff_and_waits(project, model, front_end):
    model.script(calls("edit_file", path="README.md", old_string="Hello", new_string="Ahoy"))
    ui = front_end()
    ui.send(Prompt("go"))
    question = ui.next(Question)
    assert "+Ahoy." in question.diffs[0].hunks and (project / "README.md").read_text() == "Hello.\n"
    ui.send(Answer(question.id + 1, "d"))
    ui.send(Answer(question.id, "y"))
    assert ui.next(TurnEnded).outcome == "success" and (project / "README.md").read_text() == "Ahoy.\n"


def test_an_edit_that_misses_is_not_asked_about_unless_the_file_is_guarded(project, model, front_end):
    project.write(".env", "TOKEN=made-up\n")
    model.script(
        *(
            calls("edit_file", path=path, old_string="TOKEN=x", new_string="y")
            for path in ("README.md", ".env")
        )
    )
    front_end().ask_and_answer("d")
    assert "not found" in model.results[0] and "made-up" not in model.results[1]


def test_a_refusal_carries_its_reason_and_the_turn_goes_on(project, model, front_end):
    model.script(runs("touch a"), runs("touch b"))
    front_end().ask_and_answer("d use b", "y")
    assert "use b" in model.results[0] and not (project / "a").exists() and (project / "b").exists()


def test_an_interrupt_withdraws_the_question(project, model, front_end):
    model.script(runs("touch a"))
    ui = front_end()
    ui.send(Prompt("go"))
    question = ui.next(Question)
    ui.send(Interrupt())
    assert ui.next(Settled).id == question.id and ui.next(TurnEnded).outcome == "interrupted"
    ui.send(Answer(question.id, "y"))
    assert ui.ask().outcome == "success" and not (project / "a").exists()


def test_this_session_is_forgotten_and_always_is_kept_for_this_project(project, model, front_end):
    model.script(runs("touch a"), runs("touch b"), runs("mkdir c"))
    front_end().ask_and_answer("s", "a")
    saved = json.loads((project.state / "settings.json").read_text())
    assert saved["project_allowed"] == {str(project.root): ["mkdir"]} and saved["model"] == "test-model"
    run = project.task(runs("mkdir d"), runs("touch e"), mode="ask")
    assert [event["name"] for event in run.events("tool_denied")] == ["run_command"] and (
        project / "d"
    ).exists()
    project.root = project.write(project.base / "other/x").parent
    assert project.task(runs("mkdir d"), mode="ask").code == 3


def test_remembered_approvals_can_be_listed(project, model, front_end):
    model.script(runs("touch a"), runs("cp a b"))
    ui = front_end()
    ui.ask_and_answer("s", "a")
    ui.send(Prompt("/permissions list"))
    assert ui.next(Table).rows == (("touch", "this session"), ("cp a b", "this project"))


def test_a_sensitive_path_cannot_be_remembered(project, model, front_end):
    project.write(".env", "TOKEN=made-up\n")
    model.script(calls("read_file", path=".env"), calls("read_file", path=".env"))
    ui = front_end()
    questions = ui.ask_and_answer("y", "a")
    assert [option.key for option in questions[0].options] == ["y", "d"]
    assert "TOKEN=" in model.results[0] and len(ui.seen(CallDenied)) == 1


def test_a_link_is_judged_by_both_its_names(project, model):
    (project / "notes").symlink_to(project.write(project.home / ".aws/credentials", "made-up"))
    (project / ".env").symlink_to(project.write("config/dev", "made-up"))
    steps = [calls("read_file", path=name) + runs(f"cat {name}") for name in ("notes", ".env")]
    assert len(project.task(*steps, flags=["--sandbox", "off"]).events("tool_denied")) == 4


def test_searches_skip_what_is_guarded(project, model):
    for name in (".env", "deep/.env.local", "private/plan.md", "keys/a.pem", ".env.example"):
        project.write(name, "needle\n")
    project.configure(permissions={"deny": ["Read(private/**)"], "ask": ["Read(*.pem)"]})
    project.task(calls("grep_files", pattern="needle"))
    assert (
        model.results[0].splitlines()[0] == ".env.example:1:needle" and model.results[0].count("needle") == 1
    )


def test_a_refusal_names_the_rule_and_its_file(project):
    path = project.write(".bosun/settings.json", json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}}))
    [denial] = project.task(runs("env A=1 touch a")).events("tool_denied")
    assert f"Bash(touch:*) in {path}" in denial["reason"]


def test_an_interpreter_saved_by_name_alone_is_ignored(project):
    project.configure(allowed_commands=["python3", "touch"])
    run = project.task(runs("python3"), runs("touch a"), mode="ask")
    assert len(run.events("tool_denied")) == 1 and (project / "a").exists()
    assert "python3" in run.events("notice")[0]["message"]


@pytest.mark.parametrize("setting", ["core.fsmonitor", "diff.external", "filter.x.clean"])
def test_git_is_no_read_where_the_repository_makes_it_run_a_program(project, setting):
    project.write(".gitattributes", "* filter=x\n")
    project.commit()
    project.git("config", setting, f"touch '{project.root}/ran'; cat")
    project.write("README.md", "Howdy.\n")
    run = project.task(runs("git status; git diff"), mode="ask", flags=["--sandbox", "off"])
    assert setting in run.events("tool_denied")[0]["reason"] and not (project / "ran").exists()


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


def test_a_saved_approval_of_a_bare_program_covers_no_launcher(project, model):
    project.install("black", "true")
    project.configure(project_allowed={str(project.root): ["black"]})
    assert project.task(runs("black ."), mode="ask").code == 0
    assert project.task(runs("python3 -m black ."), mode="ask").code == 3
