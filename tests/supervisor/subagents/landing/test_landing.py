import os
import shutil
import threading

import pytest

from bosun.protocol.events import Error, Notice, Past, Relayed, SessionStarted, Verify
from bosun.protocol.interaction import Info, Table
from bosun.supervisor.subagents.landing.installing import advice_on_dependencies
from support.front_end import FrontEnd
from support.landing import helpers_branch, land, worktrees
from support.model import calls, refuses, runs, says, writes
from support.trees import tree
from support.waiting import until


def own_files(project):
    return {name: entry for name, entry in tree(project.root).items() if not name.startswith(".bosun")}


@pytest.fixture
def session(front_end):
    """What `bosun land` runs, kept open for several commands."""
    return lambda: front_end(attendance="nobody", permission="auto")


def answer_to(line, ui):
    """A command's outcome, and all that the user is told, as one text."""
    ui.events.clear()
    outcome = ui.command(line)
    told = [one.text if isinstance(one, Info) else one.message for one in ui.seen(Info | Notice | Error)]
    return "\n".join([f"{outcome}:", *told])


def fails_with(words, answer):
    return answer.startswith("failed:") and words in answer


def test_it_commits_merges_checks_and_cleans_up_and_one_undo_takes_it_back(project, model, side):
    project.write(".gitignore", "out/\n")
    project.write("gone.txt", "x\n")
    project.commit()
    side("side", "echo a > a.txt; rm gone.txt; mkdir out; echo report > out/report.md")
    project.write(".bosun/worktrees/side/.env", "TOKEN=made-up\n")
    project.write("b.txt", "b\n")
    project.commit()
    project.write("README.md", "Staged.\n")
    project.git("add", "README.md")
    project.write("README.md", "Mine.\n")
    project.configure(check_command="test -e a.txt && test -e b.txt && touch coverage.txt")
    [listed] = project.bosun("worktrees", "--json").events()
    facts = {"task": "do the task", "base": "main", "removed": 1, "ahead": 0, "behind": 1, "check": None}
    assert facts.items() <= listed.items()
    before, head = own_files(project), project.git("rev-parse", "main")

    model.script(says("Add a"))
    run = land(project, "side")
    assert run.code == 0 and run.events("verify")[-1]["status"] == "passed", run
    assert project.git("log", "--format=%s", "--first-parent") == "Merge bosun/side into main\nBegin\nBegin\n"
    assert project.git("log", "-1", "--format=%s", "main^2") == "Add a\n"
    assert project.git("ls-files").split() == [".gitignore", "README.md", "a.txt", "b.txt"]
    assert project.git("status", "--porcelain") == "MM README.md\n" and not worktrees(project)
    [kept] = project.root.glob(".bosun/kept/side")
    assert {"out/report.md", ".env", "coverage.txt"} <= tree(kept).keys() and str(kept) in run.out

    assert project.bosun("undo").code == 0 and project.git("rev-parse", "main") == head
    assert own_files(project) == before
    assert project.git("status", "--porcelain") == "MM README.md\n" and project.branches == ["bosun/side"]


def test_the_model_meets_a_conflict_knowing_both_tasks_and_one_that_it_leaves_does_not_land(
    project, model, side, session
):
    project.commit()
    side("one", "echo One. > README.md", "greet the walrus")
    side("two", "echo Two. > README.md")
    project.git("switch", "-qc", "other")  # The base need not be checked out.
    model.script(refuses(400, "no"))
    ui = session()
    assert ui.command("/land one") == "success" and (project / "README.md").read_text() == "Hello.\n"
    assert project.git("log", "-1", "--format=%s", "main") == "greet the walrus\n"
    head = project.git("rev-parse", "main")

    assert fails_with("Conflicts remain in README.md.", answer_to("/land two", ui))
    assert "landed on main:\\ngreet the walrus" in (told := model.requests[-1].text) and "do the task" in told
    [listed] = project.bosun("worktrees", "--json").events()
    assert listed["state"].startswith("a merge to finish") and listed["files"] == 1
    assert project.git("rev-parse", "main") == head and not project.git("status", "--porcelain")


def test_of_all_one_whose_checks_go_on_failing_stays_and_does_not_hold_up_the_rest(project, model, side):
    project.commit()
    for name in ("wrong", "right"):
        side(name, f"touch {name}.txt")
    project.git("branch", "bosun/attempt-1-abc123")
    project.configure(check_command="test ! -e wrong.txt")
    run = land(project, "--all")
    assert run.code == 7 and "1 of 2 did not land: wrong" in run.out, run
    assert run.out.index("wrong did not land") < run.out.index("Landed right")
    assert project.git("ls-files").split() == ["README.md", "right.txt"]
    assert "round 3 of 3" in "".join(seen.text for seen in model.requests)
    listing = project.bosun("worktrees")
    assert "checks fail" in listing.out and project.branches == ["bosun/wrong"]
    assert "git branch bosun/wrong" in project.bosun("worktrees", "remove", "wrong", "--discard").out
    assert not worktrees(project) and land(project, "wrong").code == 1


@pytest.mark.usefixtures("any_git")
def test_a_conflict_is_no_dead_end_for_apply(project, model, session):
    project.commit()
    branch, ui = helpers_branch(project, "echo Theirs. > README.md; touch new.txt"), session()
    project.write("README.md", "Ours.\n")
    before = tree(project.root)
    assert "Conflicts remain" in answer_to(f"/apply {branch}", ui) and tree(project.root) == before
    model.script_for("merge conflicts", runs("echo Both. > README.md"))
    assert ui.command(f"/apply {branch}") == "success" and (project / "README.md").read_text() == "Both.\n"
    assert (project / "new.txt").exists() and project.branches == [branch]
    assert ui.command("/checkpoints") == "success" and ui.seen(Table)[-1].rows[0][1].startswith(
        "Apply branch"
    )
    assert ui.command("/undo") == "success" and tree(project.root) == before

    model.script(calls("apply_branch", branch=branch, mark_conflicts=True))
    ui.ask()
    assert "Ours.\n=======\nTheirs.\n" in (project / "README.md").read_text()
    project.write("README.md", "Theirs.\n")
    assert branch[6:] in project.bosun("worktrees").out and project.branches
    project.commit()
    assert project.bosun("worktrees").code == 0 and not project.branches


def test_an_attempt_that_conflicts_with_what_the_user_did_meanwhile_is_applied(project, model):
    def attempt(_):
        project.write("README.md", "Ours.\n")
        return runs("echo Theirs. > README.md")

    project.commit()
    project.configure(check_command="! grep Broken README.md")
    resolution = runs("echo Broken. > README.md"), says("Resolved.")
    model.script_for("merge conflicts", *resolution, runs("echo Both. > README.md"))
    assert project.task(attempt, flags=["--attempts", "1"]).code == 0
    assert (project / "README.md").read_text() == "Both.\n" and len(project.branches) == 1


def test_each_changed_project_is_checked_with_the_dependencies_that_the_merge_names(project, side, session):
    project.write(".gitignore", ".venv/\n")
    project.write("api/requirements.txt", "2\n")  # Newer than what is installed, as after a pull.
    project.write("api/Makefile", "test:\n\tcmp requirements.txt .venv/lib/installed\n")
    project.write("web/Makefile", "test:\n\tfalse\n")
    project.commit()
    project.write("api/.venv/pyvenv.cfg")
    installed = project.write("api/.venv/lib/installed", "1\n")
    project.write("api/.venv/bin/pip", '#!/bin/sh\ngrep [0-9] "$3" > .venv/lib/installed\n').chmod(0o755)
    os.utime(project / "api/.venv", (0, 0))
    side("later", "touch api/later.txt")
    side("typo", "echo two > api/requirements.txt")
    project.configure(find_checks=True)
    ui = session()
    assert fails_with("old packages", answer_to("/land typo", ui))
    assert (project / "api/requirements.txt").read_text() == "2\n"
    assert ui.command("/land later") == "success"
    verdicts = [one.event.status for one in ui.seen(Relayed) if isinstance(one.event, Verify)]
    assert verdicts == ["passed"] and installed.read_text() == "1\n"


def test_the_user_is_told_to_update_the_packages_of_a_lock_file_that_has_landed(project):
    project.write("api/.venv/pyvenv.cfg")
    advice = advice_on_dependencies(["api/requirements.txt", "web/requirements.txt"], project.root)
    assert "api/requirements.txt has changed" in advice and "web/" not in advice


def test_a_sessions_helper_lands_on_its_branch_and_one_without_a_record_on_the_checkouts(project):
    project.write("lib/x.txt", "x\n")
    project.commit()
    project.write("local.cfg", "mine\n")
    project.configure(worktree_include=["local.cfg"])
    project.task(flags=["--worktree", "side"])
    helper = helpers_branch(project, "touch helped.txt", project / ".bosun/worktrees/side")
    assert "on bosun/side" in land(project, helper).out and not (project / "helped.txt").exists()
    shutil.rmtree(project.state / "branches")
    [listed] = project.bosun("worktrees", "--json").events()
    assert (listed["task"], listed["base"], listed["ahead"]) == ("do the task", "main", 1)
    project.configure(check_command="test -e x.txt")
    assert project.bosun("land", "side", cwd=project / "lib").code == 0 and not worktrees(project)
    assert (project / "helped.txt").exists() and project.git("status", "--porcelain") == "?? local.cfg\n"


def test_the_users_files_in_the_way_stop_it_and_no_program_of_the_repository_runs(project, side, session):
    project.write(".gitignore", "*.local\n")
    project.commit()
    work = side("side", "echo Theirs. > README.md; echo theirs > x.local; git add -f x.local")
    ran = f"touch '{project.base}/ran'"
    for name in ("pre-commit", "post-merge", "post-checkout", "reference-transaction", "post-index-change"):
        project.write(f".git/hooks/{name}", f"#!/bin/sh\n{ran}").chmod(0o755)
    with (project / ".git/config").open("a") as config:
        config.write(f'[filter "x"]\nclean = {ran}\nsmudge = {ran}\nrequired = true\n')
    (work / ".gitattributes").write_text("*.secret filter=x\n")
    (work / "a.secret").write_text("plain\n")
    ui = session()
    assert project.bosun("worktrees").code == 0 and fails_with("filter", answer_to("/land side", ui))
    (work / "a.secret").unlink()
    for name in ("README.md", "x.local"):
        mine = project.write(name, "mine\n")
        answer = answer_to("/land side", ui)
        assert fails_with("in the way", answer) and name in answer and mine.read_text() == "mine\n"
        project.write("README.md", "Hello.\n")
    mine.unlink()
    assert ui.command("/land side") == "success" and not (project.base / "ran").exists()
    assert project.git("status", "--porcelain") == ""


def test_landings_take_turns_and_a_base_that_moves_is_checked_again(project, model, side):
    project.commit()
    for name in ("one", "two"):
        side(name, f"touch {name}.txt")
    project.configure(check_command="ls *.txt; test ! -e one.txt -o -e fixed.txt")
    hold = threading.Event()
    model.script_for("checks pass", runs("touch fixed.txt"), says("Done.", hold=hold))
    first = project.start("land", "one", "--json", "--permission-mode", "auto")
    until(lambda: len(model.asked("checks pass")) == 2)
    second = project.start("land", "two", "--json", "--permission-mode", "auto")
    while b"Waiting for another landing" not in (line := second.stdout.readline()):
        assert line
    second.kill()
    project.write("users.txt", "x")
    project.commit()
    hold.set()
    assert "users.txt" in project.wait(first).events("verify")[-1]["report"]
    assert first.returncode == 0
    assert project.git("ls-files").split() == ["README.md", "fixed.txt", "one.txt", "users.txt"]


def test_a_session_that_lands_its_own_worktree_goes_on_in_the_checkout(project, model, closing):
    project.commit()
    project.configure(check_command="test -e a.txt", permission="auto")
    ui = closing(FrontEnd(project, worktree="side", attendance="present")).started()
    model.script(writes("a.txt", "x"))
    ui.ask()
    assert "in use" in land(project, "side").out and "checks pass" in project.bosun("worktrees").out
    assert ui.command("/land") == "success" and ui.next(SessionStarted).cwd == str(project.root)
    assert "Landed side on main" in ui.seen(Info)[-1].text and not worktrees(project)
    assert (
        "> Landed side on main"
        in project.bosun("sessions", "export", ui.seen(SessionStarted)[-1].session_id).out
    )
    assert ui.command("/undo", "y") == "success" and not (project / "a.txt").exists()
    assert project.branches == ["bosun/side"] and not ui.seen(Past)  # It would be on the screen twice.


@pytest.mark.parametrize(
    ("flags", "key", "words"),
    [(["--plain"], "l", "Landed side"), ([], "d", "Discarded"), (["--plain"], "k", "land side")],
)
def test_leaving_offers_to_land_keep_or_discard(project, side, terminal, flags, key, words):
    project.commit()
    side("side", "touch a.txt")
    screen = terminal("--worktree", "side", *flags)
    screen.see("/help") if flags else screen.ready()
    screen.press("\x04")
    screen.see("What becomes of the worktree side?")
    screen.send(key)
    screen.see(words)
    assert screen.wait_for_exit() == 0
    assert (project / "a.txt").exists() == (key == "l") and bool(worktrees(project)) == (key == "k")
