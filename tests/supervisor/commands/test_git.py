import pytest

from bosun.protocol.events import Error, Question, TurnEnded
from bosun.protocol.interaction import Copy, Status
from bosun.protocol.requests import Prompt
from support.model import calls, runs, says


def finds(severity, message="It breaks."):
    return calls("report_finding", severity=severity, path="new.py", line=3, message=message)


@pytest.fixture
def branch(project):
    project.write("old.env", "TOKEN=tracked-made-up\n")
    project.commit()
    project.git("checkout", "-qb", "work")
    project.write("committed.py", "on_the_branch\n")
    project.git("add", "-A")
    project.git("commit", "-qm", "Add a module")
    project.write("staged.py", "in_the_index\n")
    project.git("add", "staged.py")
    project.write("new.py", "not_tracked\n")


def test_what_a_review_is_given(project, model, branch, front_end):
    def reviewed(flags):
        model.requests.clear()
        ui.command("/clear")
        ui.ask(f"/review {flags} the errors")
        first = model.requests[0]
        assert "Focus: the errors" in first.text and "report_finding" in first.tools
        return [word for word in ("on_the_branch", "in_the_index", "not_tracked") if word in first.text]

    ui = front_end()
    assert reviewed("") == ["in_the_index", "not_tracked"]
    assert reviewed("--staged") == ["in_the_index"]
    assert reviewed("--base main") == ["on_the_branch", "in_the_index", "not_tracked"]

    project.configure(context_tokens=20_000)
    project.write("a.lock", "generated line\n" * 10_000)
    project.git("add", "a.lock")
    model.requests.clear()
    assert "too large" in project.bosun("review", "--base", "main", "the", "errors").err
    for words in ("Focus: the errors", "on_the_branch", "in_the_index", "not_tracked"):
        assert words in model.requests[0].text, "a large change crowds out no small one"


def test_credentials_are_named_and_never_sent_and_no_program_of_the_repository_runs(project, model, branch):
    project.git("mv", "old.env", "renamed.txt")
    project.write("sub/.env", "TOKEN=untracked-made-up\n")
    project.write("private/x", "ruled-out-made-up\n")
    (project / "link").symlink_to(project.write(project.home / "key", "linked-made-up"))
    project.configure(permissions={"deny": ["Read(private/**)"]})
    project.write(".gitattributes", "* diff=x\n")
    for setting in ("diff.external", "diff.x.textconv"):
        project.git("config", setting, f"touch '{project.base}/ran' #")
    project.bosun("review")
    text = model.requests[0].text
    assert "made-up" not in text and "sub/.env" in text and not (project.base / "ran").exists()


def test_only_a_blocking_finding_fails_a_review_which_never_writes(project, model, branch):
    model.script(finds("warning"), finds("warning"))
    run = project.bosun("review")
    assert (run.code, run.out) == (0, "new.py:3: warning: It breaks.\nDone.\n")
    in_other_words = calls("report_finding", severity="Critical", path="new.py", message="It breaks.")
    for finding, flags in ((finds("blocking"), ["--legacy-exit-codes"]), (in_other_words, ["--staged"])):
        run = project.task(runs("touch a"), finding, command="review", flags=flags)
        assert (run.code, run.result["outcome"]) == (9, "review_blocking") and not (project / "a").exists()
    assert "in_the_index" in model.requests[-1].text and "not_tracked" not in model.requests[-1].text


def test_a_review_that_cannot_start_sends_nothing(project, model):
    assert "not in a git repository" in project.bosun("review").err
    project.commit()
    assert project.bosun("review").code == 0
    for flags in (["--base", "nowhere"], ["--base=--output=x"], ["--base", "main", "--staged"]):
        assert project.bosun("review", *flags).code == 2
    assert not model.requests


def test_after_a_review_the_session_can_build_again(project, model, front_end):
    project.git("init", "-q")  # With no commit yet.
    ui = front_end(permission="auto")
    ui.command("/review")
    ui.next(TurnEnded)
    model.script(runs("touch a"))
    ui.ask()
    assert "+Hello." in model.requests[0].text and (project / "a").exists()
    assert "review" in [status.mode for status in ui.seen(Status)]


def test_a_pull_request_is_drafted_from_the_branch_and_a_commit_from_what_is_staged(
    project, model, branch, front_end
):
    model.otherwise = says("A title\n\nA body.")
    ui = front_end()
    ui.command("/pr")
    assert ui.seen(Copy) == [Copy("A title\n\nA body.")]
    assert "on_the_branch" in model.requests[0].text and "in_the_index" not in model.requests[0].text
    assert project.bosun("run", "/pr main").out == "A title\n\nA body.\n"

    model.otherwise = says("```\nAdd $(touch x) `it`\n\nBecause.\n```")
    ui.command("/commit", "n")
    assert "Add a module" in model.requests[-1].text and "not_tracked" not in model.requests[-1].text
    ui.command("/commit", "c")
    assert project.git("log", "-1", "--format=%B") == "Add $(touch x) `it`\n\nBecause.\n\n"
    assert project.git("status", "--porcelain") == "?? new.py\n"


def test_with_nothing_staged_commit_takes_all_but_credentials_and_hooks_run(project, model, front_end):
    project.write("gone")
    project.commit()
    (project / "gone").unlink()
    project.write(":*odd", "x")
    project.write(".env", "A=1")
    hook = project.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    ui = front_end()
    assert ui.command("/commit", "c") == "failed" and "message is kept" in ui.seen(Error)[0].message
    hook.unlink()
    ui.command("/commit", "e", "My words", "c")
    assert (
        ui.seen(Question)[-2].prefill == "Done." and project.git("log", "-1", "--format=%s") == "My words\n"
    )
    assert project.git("status", "--porcelain") == "?? .env\n"


def test_agents_md_is_approved_as_a_diff_whatever_is_allowed(project, model, front_end, no_servers):
    project.configure(permissions={"allow": ["Write"]})
    model.script(calls("write_file", path="AGENTS.md", content="Run make.\n"))
    ui = front_end(permission="auto")
    ui.send(Prompt("/init"))
    ui.type(None, "")
    approval = ui.next(Question)
    assert ui.command("/build") == "misused" and not (project / "AGENTS.md").exists()
    ui.answer(approval, "y")
    ui.next(TurnEnded)
    assert "+Run make." in approval.diffs[0].hunks and (project / "AGENTS.md").exists()

    model.script(calls("write_file", path="AGENTS.md", content="Run ninja.\n"))
    ui.send(Prompt("/init agents-md"))
    assert "+Run ninja." in ui.next(Question).diffs[0].hunks


def test_init_agents_md_without_a_terminal_may_write_that_file_alone(project, model):
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    model.script(*(calls("write_file", path=name, content="x") for name in ("AGENTS.md", "other")))
    assert project.bosun("init", "--agents-md").code == 3
    assert (project / "AGENTS.md").exists() and not (project / "other").exists()


def test_init_agents_md_fails_without_the_file_and_auto_opens_no_other(project):
    assert project.bosun("init", "--agents-md").code == 1
    project.model.script(runs("touch other"))
    assert project.bosun("init", "--agents-md", "--permission-mode", "auto").code == 3
    assert not (project / "other").exists()


def test_the_models_own_git_shows_no_guarded_file(project, model, branch):
    project.write("old.env", "TOKEN=changed-made-up\n")
    project.write("private/x", "ruled-out-made-up\n")
    project.write(".env.example", "TOKEN=a-template\n")
    project.write("etc/app.conf", "ordinary\n")
    project.write("sub/a.pem", "anywhere-made-up\n")
    project.git("add", "-A")
    project.configure(permissions={"deny": ["Read(private/**)", "Read(/etc/**)", "Read(/**/*.pem)"]})
    project.write(project.home / "attributes", "new.py -diff")
    project.write(project.home / "more", "[core]\nattributesFile = ~/attributes\n")
    project.git("config", "--global", "include.path", "more")
    project.task(runs("git diff HEAD; git log -p"), command="review")
    [shown] = model.results
    assert "made-up" not in shown and "not_tracked" not in shown
    assert all(word in shown for word in ("a-template", "on_the_branch", "ordinary"))


def test_from_a_subfolder_review_and_commit_cover_the_repository(project, model, branch, front_end):
    project.git("reset", "-q")
    project.root = project.write("sub/file").parent
    (ui := front_end()).ask("/review")
    assert "not_tracked" in model.requests[0].text
    assert ui.command("/commit", "c") == "success" and not project.git("status", "--porcelain")


def test_a_draft_is_the_answer_and_is_counted_unless_it_was_cut(project, model, branch):
    result = project.bosun("run", "--json", "/commit").result
    assert (result["answer"], result["turns"]) == ("Done.", 1) and result["tokens_in"]
    model.script(says("Add a", stop="length"))
    assert project.bosun("run", "/commit").code == 1
