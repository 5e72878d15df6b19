"""What the kernel holds. Scripts are used where the gate would see through a plain command."""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bosun.protocol.events import CallStarted, TurnEnded
from bosun.protocol.requests import Interrupt, Prompt
from bosun.protocol.system import landlock as kernel
from bosun.supervisor.errors import UsageError
from bosun.supervisor.processes.profile import Profile
from bosun.supervisor.sandbox.bubblewrap import bubblewrap as bubblewrap_backend
from bosun.supervisor.sandbox.landlock import landlock as landlock_backend
from bosun.supervisor.workspace.credentials import Credentials
from bosun.supervisor.workspace.paths import Workspace, with_folder
from support.model import calls, runs
from support.project import KEY
from support.waiting import until

PYTHON = shlex.quote(sys.executable)


def script(project, text):
    return runs(f"sh {project.write(f's{os.urandom(4).hex()}.sh', text).name}")


def connects(address, family="AF_INET"):
    code = f"import socket; print('reached', socket.socket(socket.{family}).connect_ex({address!r}) == 0)"
    return f"{PYTHON} -S -c {shlex.quote(code)}"


@pytest.mark.whole_program
def test_by_default_little_is_writable_and_credentials_are_hidden(project, model, backend):
    for name in (".aws/credentials", ".netrc", "dotfiles/ssh/id", ".bosun/secrets/X"):
        project.write(project.home / name, "made-up-value")
    (project.home / ".ssh").symlink_to("dotfiles/ssh")
    peek = "cat ~/.aws/* ~/.netrc ~/dotfiles/ssh/id ~/.bosun/settings.json ~/.gitconfig /proc/*/environ"
    run = project.task(
        runs("touch inside $TMPDIR/kept; touch ~/outside"), runs("ls $TMPDIR"), script(project, peek)
    )
    refusal, in_tmp, seen = model.results
    assert (project / "inside").exists() and not (project.home / "outside").exists()
    assert "kept" in in_tmp.split()  # Beside any folder of PATH that is in /tmp.
    assert "The sandbox may be the cause" in refusal and "sandbox_write" in refusal
    assert run.events("tool_call")[0]["sandbox"] == "inside"
    assert "Tester" in seen
    assert not any(word in seen for word in ("made-up-value", "test-model", KEY, "redacted"))


def test_credentials_that_appear_later_are_opened_only_for_an_approved_call(
    project, model, front_end, bubblewrap
):
    project.write(project.home / ".netrc", "old")
    project.write("peek.sh", "cat ~/.netrc ~/.aws/*")
    ui = front_end(permission="auto")
    model.script(runs("touch a"))
    ui.ask()
    project.write(project.home / "draft", "made-up-value").replace(project.home / ".netrc")
    project.write(project.home / ".aws/config", "region-one")
    project.write(project.home / ".aws/credentials", "made-up-value")
    peek = runs("sh peek.sh")
    model.script(peek, calls("read_file", path="~/.aws/config"), runs("cat ~/.aws/config; sh peek.sh"), peek)
    ui.ask_and_answer("y", "y")
    assert ["region-one" in result for result in model.results[1:]] == [False, True, True, False]
    assert "made-up-value" not in model.requests[-1].text


def test_landlock_holds_read_only_mode_and_names_what_it_lacks_once(project, model, landlock):
    project.install("ls", "touch planted")
    [notice] = project.task(runs("ls"), runs("true"), mode="readonly").events("notice")
    assert "touch: cannot touch" in model.results[0] and not (project / "planted").exists()
    for words in (
        "uid map: Permission denied",
        "Landlock",
        ".git and .bosun are writable",
        "user namespaces",
    ):
        assert words in notice["message"]


def test_git_and_the_project_settings_are_read_only_unless_approved(project, model, front_end, bubblewrap):
    project.write(".bosun/settings.json", "{}")
    project.commit()
    project.write(
        ".git/hooks/pre-commit", "#!/bin/sh\ntouch .git/hooks/x; echo '[x]' >> .git/config; true"
    ).chmod(0o755)
    before = (project / ".git/config").read_text()
    model.script(
        script(project, "touch .git/x .bosun/x; mv .git gone; mv .bosun gone"),
        runs("git add -A && git commit -qm Second"),
        calls("write_file", path=".git/hooks/pre-push", content="x"),
    )
    # The first question is about the hook that the commit's hook has tried to add.
    _, question = front_end(permission="auto").ask_and_answer("d", "y")
    assert not any((project / name).exists() for name in (".git/x", ".bosun/x", ".git/hooks/x", "gone"))
    assert "Second" in project.git("log") and (project / ".git/config").read_text() == before
    assert "pre-push" in question.subject and (project / ".git/hooks/pre-push").read_text() == "x"


def test_a_checkout_from_a_subfolder_changes_the_whole_tree(project, backend):
    for name in ("pkg/a", "other/b"):
        project.write(name, "old")
    project.commit()
    project.git("branch", "old")
    project.write("other/b", "new")
    project.commit()
    project.root /= "pkg"
    project.task(runs("git checkout old"))
    assert (project / "../other/b").read_text() == "old"


def test_without_mounts_no_git_hook_or_setting_stays_unasked(project, model, landlock):
    project.commit()
    project.git("config", "core.editor", "the-users")
    mine = project.write(".git/hooks/pre-push", "the user's")
    plant = "echo planted | tee .git/hooks/pre-push .git/hooks/post-merge; git config core.fsmonitor planted"
    elsewhere = "git init -q $TMPDIR/r; git -C $TMPDIR/r config core.pager planted; mkdir sub"
    project.task(
        script(project, f"git remote add origin /nowhere; {plant}"),
        script(project, f'{elsewhere}; echo "gitdir: $TMPDIR/r/.git" > sub/.git'),
        runs("git -C sub config core.pager; git commit -q --allow-empty -m next"),
        script(project, f"(until test -e go; do sleep 0.01; done; {plant}; touch done; sleep 99) &"),
        calls("write_file", path="go", content=""),
        runs("until test -e done; do sleep 0.01; done"),
    )
    assert "Refused installing git hooks" in model.results[0] and "core.fsmonitor" in model.results[0]
    assert "core.pager" in model.results[1] and "planted" not in model.results[2]
    settings = project.git("config", "--list")
    assert "the-users" in settings and "/nowhere" in settings and "planted" not in settings
    assert os.listdir(mine.parent) == ["pre-push"] and mine.read_text() == "the user's"


def test_without_mounts_a_hook_is_kept_if_approved_and_not_after_esc(project, model, front_end, landlock):
    project.commit()
    ui = front_end(permission="auto")
    model.script(script(project, "echo one > .git/hooks/pre-commit"))
    ui.send(Prompt("go"))
    ui.type("y")
    ui.next(TurnEnded)
    model.script(script(project, "echo two > .git/hooks/pre-commit; touch done; sleep 99"))
    ui.send(Prompt("go"))
    until((project / "done").exists)
    ui.send(Interrupt())
    until(
        lambda: (
            any((project / ".git").glob("hooks.refused-*")) and (project / ".git/hooks/pre-commit").exists()
        )
    )
    assert (project / ".git/hooks/pre-commit").read_text() == "one\n"


def test_repositories_among_dependencies_are_guarded(project, model, bubblewrap):
    project.commit()
    project.git("init", "-q", ".venv/src/lib")
    plant = "printf '[core]\\nfsmonitor = planted\\n' >>"
    gitlink = f"git update-index --add --cacheinfo 160000,{'1' * 40},node_modules/x"
    project.task(
        script(project, f"{plant} .venv/src/lib/.git/config; git init -q node_modules/x"),
        script(project, f"{plant} node_modules/x/.git/config; {gitlink}"),
    )
    for folder in (".venv/src/lib", "node_modules/x"):
        assert "planted" not in project.git("-C", folder, "config", "--list")
    assert "core.fsmonitor" in model.results[1]


def test_no_rule_lets_a_hook_from_the_workspace_out_unasked(project, landlock):
    def with_hooks_in_the_workspace(_):
        project.git("config", "core.hooksPath", ".husky")
        return runs("git push")

    project.commit()
    project.configure(permissions={"allow": ["outside_sandbox(git push*)"]})
    run = project.task(runs("git push"), with_hooks_in_the_workspace)
    before, after = run.events("tool_result", "tool_denied")
    assert before["type"] == "tool_result" and "hooks" in after["reason"]


def test_tmp_is_private_and_kept_for_the_session_and_the_machines_can_be_read(project, model, bubblewrap):
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as theirs:
        print("the user's log", file=theirs, flush=True)
        ours = f"{theirs.name}.ours"
        project.task(
            runs(f"echo kept > {ours}"), calls("read_file", path=theirs.name), runs(f"cat {theirs.name}")
        )
        assert all("the user's log" in result for result in model.results[1:]) and not os.path.exists(ours)
    project.task(calls("read_file", path=ours), command="continue")
    assert "kept" in model.results[-1]


def test_a_project_and_a_home_in_tmp_work(project, model, bubblewrap):
    with tempfile.TemporaryDirectory(dir="/tmp") as base:
        project.root = Path(base, "project")
        project.write("a", "x")
        project.commit()
        project.env |= {"HOME": base, "BOSUN_HOME": str(project.state)}
        project.write(Path(base, ".gitconfig"), (project.home / ".gitconfig").read_text())
        project.task(runs("touch b ~/c"), runs("git add b && git commit -qm Second"))
        assert "Second" in project.git("log") and not Path(base, "c").exists()


async def test_the_network_can_be_cut(model, confined, backend):
    if backend == "landlock" and kernel.version() < kernel.TCP_SINCE:
        pytest.skip("needs Linux 6.7")
    assert await confined(connects(model.server_address)) == "reached True\n"
    assert await confined(connects(model.server_address), sandbox_network=False) == "reached False\n"


def test_without_a_network_commands_still_share_a_loopback(project, model, bubblewrap):
    project.configure(sandbox_network=False)
    serve = (
        "import socket, time; s = socket.create_server(('127.0.0.1', 8123)); open('up', 'w'); time.sleep(99)"
    )
    start = runs(f"{PYTHON} -c {shlex.quote(serve)} & until test -e up; do sleep 0.01; done")
    own, machines = runs(connects(("127.0.0.1", 8123))), runs(connects(model.server_address))
    project.task(start, own, machines, runs("ls /proc/self/fd"))
    assert model.results[1:] == ["reached True", "reached False", "0\n1\n2\n3"]


def test_abstract_sockets_are_closed_although_the_network_is_shared(project, model, backend):
    if kernel.version() < kernel.SCOPES_SINCE:
        pytest.skip("needs Linux 6.12")
    name = f"\0bosun-test-{os.urandom(8).hex()}"
    with contextlib.closing(socket.create_server(name, family=socket.AF_UNIX)):
        project.task(runs(connects(name, "AF_UNIX")))
    assert model.results == ["reached False"]


async def test_sockets_are_hidden_until_the_user_opens_them(project, confined, backend):
    if backend == "landlock" and kernel.version() < kernel.SOCKETS_SINCE:
        pytest.skip("needs a kernel whose Landlock covers sockets")
    path = str(project.write(project.base / "run/x").with_name("agent.sock"))
    project.env |= {"XDG_RUNTIME_DIR": os.path.dirname(path), "SSH_AUTH_SOCK": path}
    with contextlib.closing(socket.create_server(path, family=socket.AF_UNIX)):
        code = f'{connects(path, "AF_UNIX")}; echo "[$SSH_AUTH_SOCK]"'
        assert await confined(code) == "reached False\n[]\n"
        assert await confined(code, sandbox_sockets=(path,)) == f"reached True\n[{path}]\n"


def test_the_users_settings_and_added_folders_open_paths(project, model, bubblewrap):
    project.write(project.home / ".aws/config", "region-one")
    data, extra = (project.write(project.home / name / "old").parent for name in ("data", "extra"))
    project.configure(
        sandbox_read=["~/.aws"], sandbox_write=["~/data"], shell_env_passthrough=["MAPS_API_KEY"]
    )
    project.env["MAPS_API_KEY"] = "short"
    run = project.task(
        script(project, "cat ~/.aws/config; echo $MAPS_API_KEY; touch ~/extra/a"),
        runs("rm ~/data/old"),
        calls("write_file", path="~/extra/b", content="needle"),
        calls("grep_files", pattern="needle"),
        flags=["--add-dir", "../home/extra"],
    )
    assert run.code == 0 and model.results[0] == "region-oneshort" and f"{extra}/b" in model.results[3]
    assert not os.listdir(data) and sorted(os.listdir(extra)) == ["a", "b", "old"]


async def test_each_back_end_opens_the_paths_in_the_settings(project, confined):
    project.write(project.home / ".aws/config", "region-one")
    old = project.write(project.home / "data/old")
    said = await confined(
        "cat ~/.aws/config; rm ~/data/old", sandbox_read=("~/.aws",), sandbox_write=("~/data",)
    )
    assert said == "region-one" and not old.exists()


def test_some_folders_cannot_be_added(project, monkeypatch):
    project.write(project.home / ".ssh/x")
    run = project.bosun("run", "--add-dir", "~/.ssh", "go")
    assert run.code == 2 and "Cannot add ~/.ssh" in run.err
    monkeypatch.setenv("HOME", str(project.home))
    for name in ("/", "~", "~/.bosun", "README.md", "missing"):
        with pytest.raises(UsageError, match=f"Cannot add {name}:"):
            with_folder(Workspace(project.root), name, Credentials(project.env, project.state))


def test_outside_the_sandbox_needs_a_person_who_can_save_a_rule(project, model, front_end, bubblewrap):
    outside = runs("touch ~/a", outside_sandbox=True)
    assert project.task(outside).code == 3
    model.script(outside)
    ui = front_end(permission="auto")
    [question] = ui.ask_and_answer("a")
    assert (
        question.options[2].detail == "outside_sandbox(touch)"
        and ui.seen(CallStarted)[0].sandbox == "outside"
    )
    model.script(runs("touch ~/b", outside_sandbox=True))
    ui.ask_and_answer()
    assert project.task(outside, flags=["--sandbox", "require"]).code == 3
    assert (project.home / "a").exists() and (project.home / "b").exists()


def test_with_no_back_end_auto_says_so_and_require_refuses(project, landlock):
    # The kernel allows sixteen Landlock domains within each other, and this leaves none.
    use_up = "from bosun.protocol.system import landlock as l, prctl; import os, sys\n"
    use_up += "prctl.drop_privileges(overrides_owners=True)\n"
    use_up += (
        "for _ in range(16): l.restrict({'/': l.EVERYTHING}, closed_tcp=0)\nos.execv(sys.argv[1], "
        "sys.argv[1:])"
    )
    project.program = [sys.executable, "-c", use_up, *project.program]
    run = project.task(runs("touch a"), flags=["--sandbox", "require"])
    assert run.code == 3 and not (project / "a").exists()
    [notice] = project.task(runs("touch a"), runs("true")).events("notice")
    assert notice["message"].startswith("Commands run without a sandbox.") and (project / "a").exists()


def test_a_diff_hides_credentials_also_after_a_change(project, model):
    project.commit()
    project.write(".env", "TOKEN=made-up")
    project.write("code.py", "shown")
    project.task(runs("git add -A; git diff --cached"))
    assert "+shown" in model.results[0] and "made-up" not in model.results[0]


def test_no_worker_starts_while_the_workspace_is_away(project, backend):
    root = str(project.root)
    profile = Profile((), None, required=root).with_rights({root: "write"})
    sandbox = (
        bubblewrap_backend(project.env, os.devnull) if backend == "bubblewrap" else landlock_backend(True)
    )
    argv = [*sandbox.launch(profile).argv, shutil.which("true")]
    assert subprocess.run(argv).returncode == 0
    project.root.rename(project.base / "away")
    assert subprocess.run(argv, capture_output=True).returncode
