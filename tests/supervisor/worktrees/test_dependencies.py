import contextlib
import re
import shlex
import shutil
import socket
import sys
import threading
import urllib.request
import venv

import psutil
import pytest

from bosun.supervisor.git.client import find_repository
from bosun.supervisor.worktrees.named import place_of
from support.landing import make_worktree, work_in_isolation
from support.model import calls, delegates, runs, says
from support.processes import below
from support.waiting import until

SIDE = ["--worktree", "side"]
TO_THE_PARENT = 'cd "$(git rev-parse --git-common-dir)/.."'
CHANGE = (
    "echo 'WHO = \"the worktree\"' > src/keel.py; echo new > node_modules/added; rm node_modules/pad/index.js"
)


@pytest.fixture
def installed(project):
    """With an editable install, and its virtual environment active."""
    project.write(".gitignore", ".venv/\nnode_modules/\n.env\nout/\n__pycache__/\n")
    project.write("src/keel.py", "WHO = 'the parent'\n")
    project.write("uv.lock")
    project.commit()
    venv.create(project / ".venv", symlinks=True)
    project.write(next(project.root.glob(".venv/lib/*/site-packages")) / "keel.pth", f"{project.root}/src\n")
    python = shlex.quote(f"{project.root}/.venv/bin/python")
    project.write(".venv/bin/who", f"#!/bin/sh\nexec {python} -Bc 'import keel; print(keel.WHO)'\n").chmod(
        0o755
    )
    project.write("node_modules/pad/index.js", "pad\n")
    project.write("node_modules/pad/private.js", "walrus\n")
    project.write(".env", "PORT=3000\n")
    project.env["PATH"] = f"{project.root}/.venv/bin:{project.env['PATH']}"
    return project


def test_a_worktree_runs_its_own_code_with_its_parents_dependencies(installed, model, backend):
    project = installed
    look = runs("who; ls node_modules node_modules/pad .env")
    model.script_for("rework", look, runs("echo x > node_modules/helpers; mkdir out; echo 42 > out/report"))
    read = calls("read_file", path="node_modules/added")
    project.task(runs(CHANGE), read, delegates("rework", isolate=True), look, flags=SIDE)
    assert "new" in model.results[1]
    for seen in (model.asked("rework")[-1].results[0], model.results[-1]):
        assert seen.split() == [
            "the",
            "worktree",
            ".env",
            "node_modules:",
            "added",
            "pad",
            "node_modules/pad:",
            "private.js",
        ]
    assert sorted(path.name for path in project.root.glob("node_modules/**/*")) == [
        "index.js",
        "pad",
        "private.js",
    ]
    side = project / ".bosun/worktrees/side"
    assert [path.read_text() for path in side.glob(".bosun/kept/*/out/report")] == ["42\n"]
    assert "uv sync" in (side / "WORKTREE-README.txt").read_text()
    assert project.git("-C", side, "status", "--porcelain") == " M src/keel.py\n"


def test_the_mounts_follow_the_parent_and_its_rules(installed, model, bubblewrap):
    project = installed
    project.configure(permissions={"deny": ["Read(node_modules/pad/private.js)"]})

    def reinstall(_):
        (project / "node_modules").rename(project.base / "old")
        project.write("node_modules/later", "later\n")
        return runs("cat node_modules/later")

    parents = calls("read_file", path=str(project / "src/keel.py"))
    project.task(runs("find node_modules -type f | xargs cat"), reinstall, parents, flags=SIDE)
    assert model.results[:2] == ["pad", "later"] and "Your own copy is" in model.results[2]
    assert not list((project / ".bosun/worktrees/side/node_modules").iterdir())


def test_checks_and_file_tools_see_what_commands_see(installed, model, bubblewrap):
    project = installed
    project.write("test_keel.py")
    project.write(".venv/bin/pytest")
    for name, target in {"old": "pad", "kept": "pad", "secret": "../.env"}.items():
        (project / "node_modules" / name).symlink_to(target)
    relink = "cd node_modules; rm old; mkdir old; echo own > old/index.js; ln -s kept new"
    project.commit()
    project.configure(find_checks=True, permissions={"deny": ["Read(.env)"]})
    reads = (
        calls("read_file", path=f"node_modules/{name}") for name in ("new/index.js", "old/index.js", "secret")
    )
    project.task(runs(relink), *reads, calls("check_work"), flags=SIDE)
    new, old, secret, checked = model.results[1:5]
    assert (new, old) == ("1\tpad", "1\town") and "deny rule" in secret
    assert ".venv/bin/python: No module named pytest" in checked


def test_rules_hold_for_copies_and_the_parents_path_opens_nothing(project, model, bubblewrap):
    project.write(".gitignore", ".env\nnotes\n")
    project.write("conf/live.yml", "walrus\n")
    project.commit()
    project.write(".env", "NAME=walrus\n")
    project.write(".bosun/kept/gone/conf/live.yml", "walrus\n")
    project.configure(permissions={"deny": ["Read(.env)", "Read(conf/*.yml)"]})
    head = project.git("rev-parse", "main")
    make_worktree(project, "other", "cp ../../../.env .")
    search = runs(f'{TO_THE_PARENT}; grep -Rs "wal*rus" .; git commit -qam Links')
    project.task(search, flags=SIDE)
    assert "walrus" not in model.results[0] and "Run git in" in model.results[0]
    assert project.git("rev-parse", "main") == head
    project.task(
        runs("grep -r 'wal*rus' ."),
        calls("read_file", path=".bosun/worktrees/other/conf/live.yml"),
        calls("grep_files", pattern="wal*rus", path=".bosun/worktrees/other"),
    )
    assert len(model.results) == 3 and "walrus" not in "".join(model.results)


def test_in_a_hidden_home_the_parents_own_files_stay_hidden(project, model, bubblewrap):
    project.write(".gitignore", "notes\n")
    project.commit()
    project.git("clone", "-q", ".", root := project.home / "work")
    for name in ("notes", ".bosun/kept/gone/notes"):
        project.write(root / name, "walrus\n")
    model.script(runs(f'git remote add other /x; {TO_THE_PARENT}; cat README.md; grep -Rs "wal*rus" .; true'))
    project.bosun("run", "--permission-mode", "auto", *SIDE, "look", cwd=root)
    assert model.results == ["Hello."]


def test_it_starts_from_and_lands_in_the_users_own_linked_worktree(project, model):
    project.write(".gitignore", "/node_modules/\nout/\n")
    project.commit()
    project.git("clone", "-q", ".", store := project.base / "store")
    project.git("-C", store, "worktree", "add", "-qb", "mine", root := project.base / "mine")
    project.write(root / "node_modules/pad", "pad\n")
    project.write(root / ".husky/_/.gitignore", "*\n")
    project.write(root / ".husky/_/h", "hook\n")
    work = "mkdir -p out fixtures/node_modules; touch out/report fixtures/node_modules/x"
    model.script(runs(f"{work}; cat node_modules/pad .husky/_/h"))
    project.bosun("run", "--permission-mode", "auto", *SIDE, "work", cwd=root)
    assert model.results == ["pad\nhook"] and project.bosun("land", "side", cwd=root).code == 0
    assert project.git("-C", root, "ls-files", "fixtures") == "fixtures/node_modules/x\n"
    assert len(list(project.base.glob("*/.bosun/kept/side/out/report"))) == 1


def test_those_of_a_bare_repository_belong_to_the_users_linked_worktree(project):
    project.commit()
    project.git("clone", "-q", "--bare", ".", store := project.base / "store")
    mine, side = project.base / "mine", project.base / "mine/.bosun/worktrees/side"
    for folder in (mine, side):
        project.git("-C", store, "worktree", "add", "-q", folder)
        assert place_of("side", find_repository(folder)) == side


def test_links_to_the_parents_folders_go_on_working(installed, model, bubblewrap):
    project, side = installed, make_worktree(installed, "side")
    project.write("out/data", "data\n")
    for name in (".venv", "out"):
        (side / name).symlink_to(project / name)
    project.task(runs(f"{CHANGE}; who; cat out/data"), flags=SIDE)
    assert model.results == ["the worktree\ndata"]


def test_each_worktree_has_the_same_port_to_itself(project, model, bubblewrap):
    project.commit()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    python, hold = shlex.quote(sys.executable), threading.Event()
    serve = f'basename "$PWD" > index.html; {python} -S -m http.server -b 127.0.0.1 {port}'
    model.script_for("serve", calls("start_server", name="web", command=serve), says("Done.", hold=hold))
    first = project.start("run", "--permission-mode", "auto", *SIDE, "serve")
    url = until(lambda: re.search(rb"http://localhost:\d+", first.stderr.readline()))[0].decode()
    assert urllib.request.urlopen(url).read() == b"side\n"
    address = f'("127.0.0.1", {port})'
    reach, take = (
        runs(f"{python} -ISc 'import socket; socket.{how}({address}); print(42)'")
        for how in ("create_connection", "create_server")
    )
    project.task(reach, take, flags=["--worktree", "other"])
    hold.set()
    results = model.asked("do the task")[-1].results
    assert "ConnectionRefusedError" in results[0] and results[1] == "42" and project.wait(first).code == 0


@pytest.fixture
def with_a_submodule(project):
    project.commit()
    project.git("clone", "-q", ".", project.base / "lib")
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", project.base / "lib", "lib")
    project.commit()
    (project.base / "lib").rename(project.base / "out of reach")


def test_a_helper_has_the_submodules_and_they_are_no_work_of_its_own(project, with_a_submodule):
    isolation = work_in_isolation(project, 'grep -q Hello lib/README.md; test -z "$(git status --short)"')
    assert not isolation.work and not isolation.remarks


def test_a_helpers_work_in_a_submodule_is_kept(project, model, with_a_submodule):
    change = "cd lib; touch one; git add one; git commit -qm One; touch two out; echo out > .gitignore"
    model.script_for("change", runs(change))
    project.task(delegates("change", isolate=True))
    [branch] = project.branches
    assert f"on its branch {branch}" in model.results[0] and next(project.root.glob(".bosun/kept/*/lib/out"))
    assert project.git("-C", "lib", "ls-tree", "--name-only", branch).split()[-2:] == ["one", "two"]
    assert project.git("status", "--porcelain") == ""


def test_a_submodule_that_was_added_in_a_worktree_keeps_its_history_when_that_lands(project):
    project.commit()
    add = 'git -c protocol.file.allow=always submodule -q add "$(cd ../../..; pwd)" new'
    make_worktree(project, "side", f"{add}; git -C new commit -qm Mine --allow-empty")
    assert project.bosun("land", "side").code == 0
    assert project.git("-C", ".bosun/kept/side/new", "log", "-1", "--format=%s") == "Mine\n"


def test_one_that_was_cut_off_does_not_pass_for_whole(project, model):
    project.write(".gitattributes", "README.md filter=fragile\n")
    project.commit()
    side, setting = project / ".bosun/worktrees/side", ("config", "filter.fragile.smudge")
    project.git("config", "filter.fragile.required", "true")
    project.git("config", "filter.fragile.clean", "cat")
    project.git(*setting, "false")
    assert project.task(flags=SIDE).code == 1 and not side.exists() and not project.branches
    project.git(*setting, "cat")
    project.configure(worktree_setup="echo x >> begun; test -e go || sleep 600")
    process = project.start_task(flags=SIDE)
    until((side / "begun").exists)
    process.kill()
    project.wait(process)
    project.write(side / "go")
    for _ in range(2):
        assert project.task(flags=SIDE).code == 0 and (side / "begun").read_text() == "x\nx\n"
    (side / "README.md").unlink()
    project.git("worktree", "lock", "--reason", "bosun has not finished making this worktree", side)
    project.configure(worktree_setup=None)
    assert project.task(flags=SIDE).code == 0 and (side / "README.md").exists()


def test_a_probe_or_a_mounter_that_is_killed_costs_neither_sandbox_nor_overlays(installed, model, bubblewrap):
    project = installed
    project.task(runs("echo new > node_modules/added"), flags=SIDE)
    kinds = '*"test -x"*) kind=probe;; *"read _"*) kind=network;; *) kind=.;;'
    once = f"mkdir {shlex.quote(str(project.base))}/$kind 2>&- && kill -9 $$"
    project.install("bwrap", f'case "$*" in {kinds} esac; {once}; exec {shutil.which("bwrap")} "$@"')
    process = project.start_task(runs("cat node_modules/added"), flags=SIDE)

    def kill_the_mounter():
        """It may be over before it is seen, and so may the whole run."""
        with contextlib.suppress(psutil.NoSuchProcess):
            for mounter in below(process.pid, "mount_overlays"):
                mounter.kill()
                return True
        return False

    until(lambda: process.poll() is not None or kill_the_mounter(), every=0.01)
    assert project.wait(process).code == 0 and model.results == ["new"]
