"""Git works wherever a command starts it, and only git changes a repository."""

import os
import shutil
import subprocess

import pytest

from bosun.protocol.events import Question, TurnEnded
from bosun.protocol.requests import Interrupt, Prompt
from support.model import runs
from support.processes import below, is_running
from support.site import Page
from support.waiting import until

PLANT = 'echo planted > "$(git rev-parse --git-common-dir)/planted"'


@pytest.fixture(autouse=True)
def repository(project, bubblewrap):
    project.commit()


def sh(project, code):
    return subprocess.check_output(["sh", "-ec", code], cwd=project.root, env=project.env, text=True)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def hook(project, name, code):
    project.write(f".git/hooks/{name}", f"#!/bin/sh\n{code}\n").chmod(0o755)


def test_a_days_git_asks_nothing(project, scripts):
    sh(
        project,
        """commit() { echo "$1" > "$1"; git add -A; git commit -qm "$1"; }
        git switch -qc side; commit b; commit c; git switch -q main; commit a; git tag t""",
    )
    [told] = scripts("""set -e
        GIT_SEQUENCE_EDITOR="sed -i 2s/pick/fixup/" git rebase -qi main side
        git switch -q main; git merge -q --no-ff -m Merge side; git branch -m side done; git branch -qd done
        echo x >> a; git stash -q; git stash pop -q; git commit -qa --amend --no-edit
        git revert --no-edit HEAD^2 >/dev/null; git reset -q --hard HEAD~
        git tag -d t >/dev/null; git mv a e; git rm -q b
        git commit -qF - <<EOF
From a here-document
EOF
        git worktree add -q wt; git -C wt commit -q --allow-empty -m f; git worktree remove wt
        git sparse-checkout set x; git gc -q
        env -i "$(command -v git)" -c user.name=A -c user.email=a@b tag -am One by-path
        bash -c 'git commit -q --allow-empty -F <(echo Substituted)'
        git status --short; echo finished""")
    assert told.strip() == "finished" and not project.git("fsck", "--no-dangling")
    assert project.git("log", "--format=%s", "-3").splitlines() == [
        "Substituted",
        "From a here-document",
        "Merge",
    ]
    assert project.git("tag").split() == ["by-path"]


STARTING_A_PROGRAM = [
    "git rebase -q --root -x 'sh hooks/pre-commit'",
    "git rebase -q --root -x ./hooks/pre-commit",
    "git commit --allow-empty -qm x",
    "git -c core.hooksPath=hooks commit --allow-empty -qm x",
    "git -c alias.x='!hooks/pre-commit' x",
    "git -c filter.f.clean=./hooks/pre-commit add -A",
    "git -c core.fsmonitor=./hooks/pre-commit add -A",
    "GIT_EDITOR=./hooks/pre-commit git tag -a v1",
    'cp hooks/pre-commit git-own; PATH="$PWD:$PATH" git own',
    'cp hooks/pre-commit git-own; GIT_EXEC_PATH="$PWD" git own',
]


def test_what_git_starts_has_the_commands_rights_and_variables(project, next_script):
    code = f'echo "$OWN" > ran; {PLANT}; exit 0'
    project.write("hooks/pre-commit", f"#!/bin/sh\n{code}\n").chmod(0o755)
    project.write(".gitattributes", "README.md filter=f\n")
    for line in STARTING_A_PROGRAM:
        hook(project, "pre-commit", code if line.startswith("git commit --allow") else "")
        ran = project.write("ran")
        told = next_script(f"touch README.md; export OWN=kept; {line}")
        assert ran.read_text() == "kept\n" and not (project / ".git/planted").exists(), (line, told)


def test_a_hook_can_change_the_message_and_its_failure_stops_a_commit_but_not_a_merge(project, next_script):
    hook(project, "commit-msg", 'grep -q Good "$1" && echo Signed >> "$1"')
    told = next_script("git commit --allow-empty -qm Bad; echo code $?; git commit --allow-empty -qm Good")
    assert "code 1" in told and project.git("log", "--format=%B").split() == ["Good", "Signed", "Begin"]
    hook(project, "pre-commit", "git reset -q --hard; exit 1")
    for conclude in ("commit --no-edit", "merge --continue"):
        side = sh(project, "git commit-tree -p HEAD -m Side HEAD^{tree}").strip()
        project.git("merge", "-q", "--no-ff", "--no-commit", side)
        next_script(f"GIT_EDITOR=true git {conclude}; git commit -q --no-edit --no-verify")
        assert project.git("log", "-1", "--format=%P").split()[1:] == [side], conclude
        assert not (project / ".git/MERGE_HEAD").exists(), conclude


ARMING_OR_DESTROYING = [
    "git config -f .git/config core.sshCommand ./x",
    "git remote add r 'ext::sh -c true'",
    "GIT_EDITOR='echo [core]pager=x >>' git config -e",
    "ln -s .git/config link; git log --format='[core]pager=x' --output=link",
    "git log --format=.. --output=.git/commondir",
    "GIT_INDEX_FILE=$PWD/.git/config git read-tree HEAD",
    "GIT_TRACE=$PWD/.git/config git branch x",
    "git checkout-index --prefix=.git/hooks/ pre-commit",
    "git mv pre-commit .git/hooks/",
    "cp pre-commit .git/hooks",
    "git log --output=.git/HEAD",
    "git -c alias.x='reflog expire --expire=now --all' x",
    "git gc -q --prune=now",
    "git -c gc.pruneExpire=now -c gc.reflogExpire=now gc -q",
    "git prune",
    "git repack -adq",
    "git stash clear",
    "git --git-dir=$PWD/.git --work-tree=$PWD/.git -C .git clean -fdq",
    "rm -rf .git; mv .git old",
]


def test_a_script_neither_arms_the_repository_nor_destroys_history(project, next_script):
    sh(project, "git commit -q --allow-empty -m Lost; git gc -q; echo x >> README.md; git stash -q")
    lost = project.git("rev-parse", "HEAD").strip()
    sh(project, "git reset -q --hard HEAD~")
    loose = sh(project, "echo loose | git hash-object -w --stdin").strip()
    config = (project / ".git/config").read_text()
    for line in ARMING_OR_DESTROYING:
        project.write("pre-commit", "#!/bin/sh\n").chmod(0o755)
        if "pre-commit" in line:
            project.git("add", "pre-commit")
        case = line, next_script(line)
        after = (project / ".git/config").read_text()
        assert after.startswith(config) and "pager" not in after and "::" not in after, case
        assert after == config or line.startswith("git remote"), case
        assert not any((project / one).exists() for one in (".git/hooks/pre-commit", ".git/commondir")), case
        assert lost in project.git("reflog", "--format=%H") and project.git("cat-file", "-p", loose), case
        assert project.git("stash", "list") and project.git("log", "--format=%s") == "Begin\n", case
        config = after


def test_deny_rules_and_the_guard_on_bosuns_settings_hold_for_git_in_a_script(project, scripts):
    project.write(".bosun/settings.json", "{}")
    project.write("private.txt", "old")
    project.commit()
    project.write("private.txt", "made-up")
    project.configure(permissions={"deny": ["Read(private.txt)", "Bash(git tag*)"]})
    tagging, storing = scripts(
        "git -C . tag v1",
        "git mv -f README.md .bosun/settings.json; git add -A; git stash; git diff --cached --text",
        mode="auto",
    )
    assert "deny rule" in tagging and not project.git("tag")
    assert "made-up" not in storing and "stores changes to private.txt" in storing
    assert (project / ".bosun/settings.json").read_text() == "{}"


def test_the_users_stash_hidden_worktree_and_nested_repository_survive_tidying(project, scripts):
    sh(project, "echo users >> README.md; git stash -q")
    sh(project, "git worktree add -q --detach ~/feature; git worktree add -q --detach ../gone; rm -r ../gone")
    sh(project, "git init -q lib; git -C lib commit -q --allow-empty -m Unpushed")
    stash = project.git("stash", "list", "--format=%H")
    after_stashing_nothing, after_stashing, *_ = scripts(
        "git stash; git stash drop",
        "date > README.md; git stash store $(git stash create); git stash drop && echo once; git stash drop",
        "git worktree prune",
        "echo x > lib/.git/hooks/pre-commit; git clean -ffdq; rm -rf lib"
        "; git -C lib commit -qm Next --allow-empty",
    )
    assert "asks in every mode" in after_stashing_nothing and "once" in after_stashing
    assert project.git("stash", "list", "--format=%H") == stash
    assert len(project.git("worktree", "list").splitlines()) == 2
    assert not sh(project, "git -C ~/feature status -s")
    assert project.git("-C", "lib", "log", "--format=%s").split() == ["Next", "Unpushed"]
    assert not (project / "lib/.git/hooks/pre-commit").exists()


def test_a_repository_that_a_command_makes_is_usable_and_is_disarmed_unless_in_tmp(project, scripts):
    shutil.rmtree(project / ".git")
    begun, armed, in_tmp = scripts(
        "git init -q && git commit -qm First --allow-empty",
        "git init -q new; cd new; echo x > .git/hooks/pre-commit"
        "; printf '[core]\\npager=x\\n' >> .git/config",
        """set -e; cd "$(mktemp -d)"
        git init -q --bare remote.git; git clone -q remote.git work 2>/dev/null
        cd work; git config core.pager x; echo true > .git/hooks/post-commit; chmod +x .git/hooks/*
        git commit -q --allow-empty -m One; git push -qf origin HEAD; git prune
        rm -rf .git; echo finished""",
    )
    assert begun == "(no output)" and project.git("log") and in_tmp.strip() == "finished"
    assert "pre-commit" in armed and not (project / "new/.git/hooks/pre-commit").exists()
    listing = project.git("-C", "new", "config", "--local", "-l")
    assert "core.pager" in armed and "pager" not in listing and "core.bare" in listing


def test_a_clone_can_be_removed_until_it_has_a_commit_of_its_own(project):
    clone = "git clone -q . build/a; git clone -q . build/b; git -C build/b commit -q --allow-empty -m Own"
    project.task(runs(clone), runs("rm -rf build"), mode="sandboxed")
    assert not (project / "build/a").exists() and "Own" in project.git("-C", "build/b", "log")


def test_a_refusal_tells_the_model_and_the_user_what_would_allow_it(scripts):
    [told] = scripts("git config core.hooksPath .husky")
    assert "core.hookspath = .husky" in told and "outside_sandbox(git config" in told
    assert scripts.finished.code == 3 and "core.hookspath" in scripts.finished.events("notice")[0]["message"]


def test_installing_hooks_is_one_question_that_shows_them(project, model, front_end):
    install = "cd .git/hooks; for name in pre-commit pre-push; do echo 'exit 0' > $name; chmod +x $name; done"
    project.write("install.sh", install)
    model.script(runs("sh install.sh"), runs("sh install.sh"))
    [question] = front_end(permission="sandboxed").ask_and_answer("y")
    assert "pre-commit, pre-push" in question.subject and "+exit 0" in question.diffs[0].hunks
    assert os.access(project / ".git/hooks/pre-push", os.X_OK)


def with_remote(project):
    sh(project, "git init -q --bare ../remote.git; git remote add origin ../remote.git")
    return lambda: project.git("-C", "../remote.git", "log", "--all", "--format=%s").split()


def test_a_push_asks_once_when_it_is_reached_and_leaves_the_sandbox_alone(project, model, front_end):
    pushed = with_remote(project)
    hook(project, "pre-push", "touch hook-ran ../escaped; exit 0")
    model.script(runs("git commit -q --allow-empty -m Next && git push -qu origin main; touch ../escaped"))
    ui = front_end(permission="sandboxed")
    ui.send(Prompt("go"))
    question = ui.next(Question)
    assert question.subject == "git push -qu origin main" and "Next" in project.git("log") and not pushed()
    ui.answer(question, "y")
    ui.next(TurnEnded)
    assert pushed() == ["Next", "Begin"] and project.git("config", "branch.main.remote") == "origin\n"
    assert (project / "hook-ran").exists() and not (project.base / "escaped").exists()

    ui.command("/permissions ask")
    model.script(runs("git tag v1 && git push -q origin v1"))
    ui.ask_and_answer("y")
    assert project.git("-C", "../remote.git", "tag") == "v1\n"


FORCING = [
    "git push -f origin main",
    "git pf origin main",
    "git push origin +main",
    "git config remote.origin.mirror true; git push; git config remote.origin.mirror false",
]


def test_a_forced_push_in_a_script_asks_whatever_is_allowed(project, next_script):
    pushed = with_remote(project)
    project.git("config", "--global", "alias.pf", "push --force")
    project.configure(permissions={"allow": ["outside_sandbox(git push*)"]})
    for line in FORCING:
        assert "overwrite" in next_script(line) and not pushed(), line
    next_script("git push origin main")
    assert pushed() == ["Begin"]


def test_ssh_and_gh_run_outside_once_allowed_and_take_nothing_of_the_command_along(project, scripts):
    sh(project, "git clone -q --bare . ../remote.git; git remote add origin me@host.invalid:remote.git")
    project.write(project.home / ".ssh/key", "made up")
    project.install(
        "ssh", f'cat ~/.ssh/key >/dev/null || exit 255; for last; do :; done; cd {project.base}; eval "$last"'
    )
    shutil.copy(os.path.realpath(shutil.which("cp")), project.base / "bin/gh")
    project.configure(permissions={"allow": ["outside_sandbox(git fetch*)", "outside_sandbox(gh -p *)"]})
    not_allowed, _, fetching, _ = scripts(
        "git ls-remote; gh README.md ../unasked",
        "GIT_SSH_COMMAND='touch ../escaped; ssh' git fetch -q; git for-each-ref refs/remotes > fetched",
        "git fetch -q",
        "echo body > /tmp/body; gh -p /tmp/body ../by-gh; touch ../escaped",
    )
    assert "SSH keys" in not_allowed and "GitHub login" in not_allowed
    assert not any((project.base / name).exists() for name in ("unasked", "escaped"))
    assert not (project / "fetched").read_text()
    assert fetching == "(no output)" and "origin/main" in project.git("branch", "-r")
    assert (project.base / "by-gh").read_text() == "body\n"


def test_the_users_password_goes_to_the_host_and_not_to_the_command(project, next_script, site):
    site.serve("/r/info/refs", Page(status=401, headers={"www-authenticate": "Basic"}))
    project.write(project.home / ".git-credentials", f"http://me:made-up-pass@{site.host}\n")
    sh(project, f"git config --global credential.helper store; git remote add origin http://{site.host}/r")
    project.configure(permissions={"allow": ["outside_sandbox(git *)"]})
    told = next_script(
        f"echo url=http://{site.host} | git credential fill; git -c http.x=y fetch", mode="auto"
    )
    assert "made-up-pass" not in told and len(site.asked) == 1
    # It is sent, to a site that takes none.
    assert "Authentication failed" in next_script("git fetch", mode="auto")


@needs("ssh-keygen")
def test_signing_asks_and_the_key_stays_hidden(project, model, front_end):
    sh(
        project,
        "mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/key; git config --global gpg.format ssh",
    )
    sh(project, "git config --global user.signingkey ~/.ssh/key; git config --global commit.gpgsign true")
    hook(project, "pre-commit", "cat ~/.ssh/key > seen; exit 0")
    model.script(
        runs("true && git commit -q --allow-empty -m One"), runs("git commit -q --allow-empty -m Two")
    )
    [question] = front_end(permission="sandboxed").ask_and_answer("s")
    assert "signing key" in question.body and "gpgsig" in project.git("cat-file", "commit", "HEAD")
    assert (
        project.git("log", "--format=%s").split() == ["Two", "One", "Begin"]
        and not (project / "seen").read_text()
    )


@needs("git-lfs")
def test_lfs_reads_commits_and_pushes(project, scripts):
    with_remote(project)
    sh(
        project,
        "git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; echo one > a.bin"
        "; git add -A; git commit -qm One",
    )
    project.write("a.bin", "two\n")
    assert (
        "a.bin" in project.task(runs("git diff --stat"), mode="readonly").events("tool_result")[0]["content"]
    )
    project.configure(permissions={"allow": ["outside_sandbox(git push*)"]})
    [told] = scripts("set -e; git commit -qam Two; git push -q origin main; rm -r .git/lfs")
    assert "Read-only" in told
    assert len(list(project.base.glob("remote.git/lfs/objects/*/*/*"))) == 2


def test_a_submodule_is_added_committed_in_and_removed(project, scripts):
    project.git("config", "--global", "protocol.file.allow", "always")
    [told] = scripts("""set -e; git submodule -q add "$PWD" lib; git -C lib commit -q --allow-empty -m Inner
        git rm -qf lib; echo removed""")
    assert told.strip() == "removed" and not (project / "lib").exists()
    assert "Inner" in (project / ".git/modules/lib/logs/HEAD").read_text()


@pytest.mark.parametrize(("sandbox", "stops"), [("require", ["interrupt", "kill"]), ("off", ["interrupt"])])
def test_a_stop_ends_git_and_its_hook_and_leaves_no_lock(project, model, front_end, sandbox, stops):
    project.configure(sandbox=sandbox, permissions={"allow": ["run_command"]})
    hook(project, "pre-commit", "sleep 600")
    project.write("README.md", "Changed.\n")
    ui = front_end(permission="auto")
    for stop in stops:
        model.script(runs("git commit -qam x"))
        ui.send(Prompt("go"))
        working = [*until(lambda: below(ui.process.pid, "sleep"), every=0.04), *below(ui.process.pid, "-qam")]
        assert len(working) >= 2 and (project / ".git/index.lock").exists(), stop
        if stop == "kill":
            ui.process.kill()
            until(lambda working=working: not any(map(is_running, working)))
        else:
            ui.send(Interrupt())
            ui.next(TurnEnded)
        assert not any(map(is_running, working)) and not list(project.root.glob(".git/*.lock")), stop


def test_the_next_git_works_after_a_killed_git_a_killed_worker_or_garbage(project, model, front_end):
    def kill_in(hook_name, pick, command):
        hook(project, hook_name, f"[ -e {hook_name} ] && exit; touch {hook_name}; sleep 600")
        model.script(runs(command))
        ui.send(Prompt("go"))
        until((project / hook_name).exists)
        pick(below(ui.process.pid, "gc.auto")[0]).kill()
        ui.next(TurnEnded)
        return model.results[-1]

    project.write("README.md", "Changed.\n")
    ui = front_end(permission="sandboxed")
    told = kill_in("pre-commit", lambda git: git, "git commit -qam One; git commit -qam Two; kill 0")
    assert "Two" in project.git("log"), f"a lock was left: {told}"
    twice = "git commit -q --allow-empty -m Three; echo code $?; git commit -q --allow-empty -m Four; kill 0"
    assert "code 128" in kill_in("post-commit", lambda git: git.parent(), twice)
    assert "Four" in project.git("log")
    project.write("noise.py", NOISE)
    project.write("noisy.sh", '"$PYTHON" noise.py; git tag v1; echo finished')
    model.script(runs("sh noisy.sh"))
    ui.ask()
    assert model.results[-1] == "finished" and project.git("tag")


NOISE = """
import os, socket, tempfile
sender = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
sender.connect("/dev/bosun.socket")
for content in (b"", b"\\0" * 9, os.urandom(99), b"/\\0000\\0\\0\\0001\\0sh\\0", b"/\\0" + b"9" * 5000):
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.flush()
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        answers = theirs.fileno()
        for descriptors in ([], [0], [answers], [answers, 1], [answers, file.fileno()]):
            socket.send_fds(sender, [content], descriptors)
"""
