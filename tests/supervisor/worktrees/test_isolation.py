import os
import re
import shlex
import shutil
import signal
import sys

import pytest

from bosun.protocol.events import Diff
from support.hooks import hook
from support.landing import helpers_branch
from support.model import calls, delegates, runs, says, writes
from support.trees import tree


def applies(seen):
    return calls("apply_branch", branch=re.search(r"bosun/engineer[\w-]+", "".join(seen.results))[0])


def leaves_nothing(project):
    return not list(project.state.glob("worktrees/*/*")) and not (project / ".git/worktrees").exists()


def test_it_starts_from_the_present_files_and_only_its_own_changes_are_applied(project, model, front_end):
    for name in ("gone.txt", "old.txt", "staged.txt"):
        project.write(name, f"{name}\n")
    project.write("long.txt", "".join(f"{n}\r\n" for n in range(20)))
    project.write(".gitignore", "deps/\nlocal.cfg\n")
    project.commit()
    project.git("switch", "-qc", "feature")
    (project / "gone.txt").unlink()
    project.write("staged.txt", "staged\n")
    project.git("add", "staged.txt")
    for name in ("draft é.txt", ".env", "deps/lib.js", "local.cfg"):
        project.write(name, "here\n")
    project.configure(worktree_include=["deps"], worktree_setup="echo built > built.txt")
    work = (
        "sed -i s/^1.$/one/ long.txt; mv old.txt new.txt; printf '\\0\\377' > blob; chmod +x README.md; "
        "ln -s new.txt link; git init -q lib; echo x > lib/x.py"
    )
    model.script_for("rework", runs("ls -A . deps; cat staged.txt; git status --short"), runs(work))
    index = (project / ".git/index").read_bytes()
    model.script(delegates("rework", isolate=True), says("."), applies, applies)
    (ui := front_end(attendance="nobody", permission="auto")).ask()
    listing = model.asked("rework")[-1].results[0].split("\n")
    assert {"draft é.txt", ".env", "lib.js", "built.txt", "staged"} <= set(listing)
    assert not {"gone.txt", "local.cfg"} & set(listing)
    assert (project / ".git/index").read_bytes() == index and leaves_nothing(project)
    [branch] = project.branches
    assert ".env" not in project.git("ls-tree", "--name-only", branch).split("\n")
    assert project.git("log", "-1", "--format=%an: %s", branch) == "Tester: rework\n"

    project.write("long.txt", (project / "long.txt").read_bytes() + b"mine\r\n")
    before = tree(project.root)
    ui.ask()
    after = tree(project.root)
    changed = {name for name in {*before, *after} if before.get(name) != after.get(name)}
    assert changed == {"long.txt", "old.txt", "new.txt", "blob", "README.md", "link", "lib", "lib/x.py"}
    assert after["long.txt"][1].startswith(b"0\r\none\n2") and after["long.txt"][1].endswith(b"mine\r\n")
    assert after["blob"][1] == b"\0\xff" and "already in these files" in model.results[-1]
    assert "long.txt" in [event.path for event in ui.seen(Diff)]
    assert (project / ".git/index").read_bytes() == index
    assert ui.command("/undo") == "success" and tree(project.root) == before


def test_a_conflict_or_a_rule_leaves_everything_as_it_was(project, model):
    project.commit()
    apply = calls("apply_branch", branch=helpers_branch(project, "echo Theirs. > README.md; touch other.txt"))
    project.write("README.md", "Ours.\n")
    project.task(apply)
    assert "conflicts" in model.results[-1] and "README.md" in model.results[-1]
    assert project.git("status", "--porcelain") == " M README.md\n"

    project.git("restore", ".")
    project.configure(permissions={"deny": ["Edit(other.txt)"]})
    assert project.task(apply).code == 3 and project.git("status", "--porcelain") == ""


def test_the_kernel_keeps_it_out_of_its_parents_tree_and_rules_follow_it(project, model, backend):
    project.write("private/plan.txt", "the plan")
    project.write(".gitignore", "ignored\n")
    project.write("ignored", "Hello")
    project.write("sneak.sh", f"cd {shlex.quote(str(project.root))}; cat ignored; echo x > escaped")
    project.commit()
    project.configure(permissions={"deny": ["Read(private/**)"]})
    theirs = str(project / "README.md")
    tries = (
        calls("read_file", path=theirs)
        + writes(theirs, "x")
        + runs(f"cd {shlex.quote(str(project.root))} && make")
        + runs("sh sneak.sh")
        + calls("read_file", path="private/plan.txt")
        + calls("grep_files", pattern="the plan|Hello")
        + runs("cat README.md")
    )
    model.script_for("roam", tries)
    project.task(delegates("roam", isolate=True))
    *redirected, sneaked, ruled, found, own = model.asked("roam")[-1].results
    for result in redirected:
        assert f"Your own copy is {project.state}/worktrees/" in result
    assert "Hello" not in sneaked and not (project / "escaped").exists() and own == "Hello."
    assert "Read(private/**)" in ruled and "README.md" in found and "the plan" not in found
    assert "changed nothing" in model.results[0] and not project.branches and leaves_nothing(project)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_work_reaches_a_branch_after_an_interrupt_or_a_crash(project, model, escapists, number):
    project.commit()
    model.script_for("dig", runs(f"touch a.txt; echo y > b.txt; {escapists.command}"))
    process = project.start_task(delegates("dig", isolate=True))
    escapists.wait_until_started(process.pid)
    [folder] = (path.parent for path in project.state.glob("worktrees/*/*/a.txt"))
    project.git("-C", folder, "add", "a.txt")
    project.git("-C", folder, "commit", "-qm", "Mine")
    assert "a subagent's" in project.bosun("worktrees").out and not project.branches
    process.send_signal(number)
    project.wait(process)
    escapists.wait_until_gone()
    assert len(project.branches) == (number == signal.SIGINT)
    project.task(says("Back."), command="continue")
    [branch] = project.branches
    assert project.git("log", "--format=%s", branch) == "dig\nMine\nBegin\n" and leaves_nothing(project)
    assert project.git("show", f"{branch}:b.txt") == "y\n" and branch in model.requests[-1].text


def test_what_stands_in_the_way_is_named(project, model):
    def complaint():
        project.task(delegates("work", isolate=True))
        return model.results[0]

    assert "git init" in complaint()
    project.git("init", "-q")
    assert "Commit first" in complaint()
    project.write(".gitattributes", "* filter=x\n")
    project.commit()
    project.git("config", "filter.x.smudge", f"touch '{project.base}/ran'")
    project.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch '{project.base}/ran'").chmod(0o755)
    project.configure(worktree_setup="echo no compiler; false")
    assert "no compiler" in complaint() and leaves_nothing(project)
    assert not model.asked("work") and not (project.base / "ran").exists()


def test_what_git_would_drop_or_convert_is_kept_and_what_must_stay_out_does(project, model):
    project.write(".gitattributes", "* text=auto\n")
    project.write(".gitignore", "local.cfg\n*.log\n")
    project.write("dos.txt", "a\r\nb\r\n")
    project.write("unwatched.txt", "committed\n")
    project.commit()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendored")
    project.git("commit", "-qm", "A submodule")
    (project / "vendored").mkdir()
    project.git("config", "core.safecrlf", "true")
    project.git("update-index", "--assume-unchanged", "unwatched.txt")
    for name in ("unwatched.txt", ".env", "deploy/local.cfg"):
        project.write(name, "mine\n")
    for name in ("changed", "untouched"):
        project.write(f"{name}/lib.py", "old\n")
        project.git("init", "-q", name)
    project.configure(worktree_include=["local.cfg"])
    work = "sed -i s/a/x/ dos.txt; echo more >> unwatched.txt; touch deploy/new.yml vendored/new.py out.log"
    nested = runs("echo new > changed/lib.py")
    scaffold = "git init -q app; touch app/main.py; cd app; git add .; git commit -qm x"
    staging = runs("git add app .env && git commit -qm All")
    model.script_for("rework", runs(work), nested, runs(f"sh -c '{scaffold}'"), staging, runs("git stash"))
    project.task(delegates("rework", isolate=True), applies)
    assert "stash is shared" in model.asked("rework")[-1].results[-1]
    assert "out.log" in model.results[0] and list(project.root.glob(".bosun/kept/*/vendored/new.py"))
    [kept] = project.root.glob(".bosun/kept/*/*/lib.py")
    assert (kept.parent.name, kept.read_text()) == ("changed", "new\n") and "changed/" in model.results[0]
    assert (project / "changed/lib.py").read_text() == "old\n"
    assert ".env" not in project.git("log", "--name-only", project.branches[0])
    assert (project / "dos.txt").read_bytes() == b"x\r\nb\r\n", model.results
    assert (project / "unwatched.txt").read_text() == "mine\nmore\n"
    assert (project / "deploy/new.yml").exists() and (project / "app/main.py").exists()
    [history] = project.root.glob(".bosun/kept/*/app/.git")
    assert project.git(f"--git-dir={history}", "log", "--format=%s") == "x\n"


def test_applying_takes_only_the_helpers_commit_and_all_of_it_or_nothing(project, model, front_end):
    project.write("tool/x.py", "x\n")
    project.write(".gitignore", "*.pyc\n")
    project.commit()
    project.write("dropped.txt", "x\n")
    project.commit()
    work = "rm -r tool; echo file > tool; echo more >> README.md; git add -A; git commit -qm Mine"
    apply = calls("apply_branch", branch=helpers_branch(project, f"{work}; git checkout -q HEAD~1"))
    model.script(apply, says("."), apply)
    ui = front_end(attendance="nobody", permission="auto")
    project.git("reset", "-q", "--hard", "HEAD~1")
    cached = project.write("tool/x.pyc")
    before = tree(project.root)
    ui.ask()
    assert "tool/x.pyc is in the way" in model.results[-1] and tree(project.root) == before
    cached.unlink()
    ui.ask()
    assert project.git("status", "--porcelain") == " M README.md\n D tool/x.py\n?? tool\n"


def test_a_helper_is_not_led_to_install_into_the_users_environment(project, model, bubblewrap):
    project.commit()
    model.script_for("the errand", runs("touch ~/site-packages"), runs(f"cat '{project.root}/.venv/x'"))
    project.task(delegates("the errand", isolate=True))
    refused, missing = model.asked("the errand")[-1].results
    assert "virtual environment there" in refused and "outside_sandbox" not in refused
    assert "not there yet" in missing


@pytest.mark.skipif(sys.platform != "linux", reason="needs files in memory")
def test_nothing_that_a_kill_could_leave_is_ever_made_in_the_temporary_folder(project, model):
    project.commit()
    (temporary := project.base / "tmp").mkdir()
    os.utime(temporary, (0, 0))
    project.env["TMPDIR"] = str(temporary)
    project.configure(sandbox="off", hooks={"PostToolUse": hook("cat /dev/stdin > heard")})
    model.script_for("rework", writes("new", "text"))
    [result] = project.task(delegates("rework", isolate=True)).events("subagent_result")
    assert result["git_command"] == f"git merge {project.branches[0]}"
    assert "PostToolUse" in (project / "heard").read_text()
    assert temporary.stat().st_mtime == 0


def test_a_run_that_ends_with_a_helpers_work_unsaved_has_failed(project, model):
    project.commit()
    failing = f'case "$*" in *commit-tree*) test -e "{project.base}/full" && exit 128;; esac'
    project.install("git", f'{failing}; exec {shutil.which("git")} "$@"')
    model.script_for("rework", writes("new", "x"), lambda _: project.write("../full") and says("Done."))
    run = project.task(delegates("rework", isolate=True))
    assert run.code == 1 and "could not be put on a branch" in model.results[0]
