"""The home folder is hidden, but for toolchains, what the project points to, and what the user opens."""

import json
import os
import shutil
import tempfile

import pytest

from bosun.supervisor.sandbox.tool_config import without_credentials
from support.model import calls, runs

SECRET = "made-up-value"


def script(project, text):
    return runs(f"sh {project.write(f's{os.urandom(4).hex()}.sh', text).name}")


def at_home(project, name, content=SECRET, *, runnable=False):
    path = project.write(project.home / name, f"#!/bin/sh\n{content}\n" if runnable else content)
    path.chmod(0o755 if runnable else 0o644)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def move_into_home(project):
    project.root = project.home / "code/app"
    project.write("README.md", "Hello.\n")


def test_a_script_sees_neither_content_nor_names_and_is_told_why(project, model, backend):
    at_home(project, "my notes/plan.txt")
    at_home(project, "diary-name")
    project.env["PATH"] += f":{project.home}:{project.home}/bin:{project.home}/.local/bin"
    at_home(project, "bin/tool", "echo tool-ran", runnable=True)
    at_home(project, ".local/bin/other", "true", runnable=True)
    at_home(project, ".local/share/mail")
    project.task(
        script(project, "tool; ls -a ~; cat ~/'my notes/plan.txt' ~/.local/share/mail; echo x > ~/new")
    )
    [result] = model.results
    assert "tool-ran" in result and SECRET not in result and "diary-name" not in result
    assert (
        f"{project.home}/my notes/plan.txt" in result.partition("hides the home folder, and")[2]
        and "sandbox_read" in result
    )
    assert "The sandbox may be the cause" in result and not (project.home / "new").exists()


def test_programs_work_through_links_and_interpreters(project, model, backend):
    venv = ".local/share/elsewhere/lint"
    at_home(project, f"{venv}/pyvenv.cfg", f"home = {project.home}/pythons/3/bin\n")
    at_home(project, "pythons/3/lib/os.py", "base-library\n")
    at_home(project, "pythons/3/bin/python", "cat ~/pythons/3/lib/os.py", runnable=True)
    link(project.home / venv / "bin/python", project.home / "pythons/3/bin/python")
    link(
        project.home / ".local/bin/tidy-up",
        at_home(project, f"{venv}/bin/tidy-up", f"~/{venv}/bin/python", runnable=True),
    )
    link(
        project.home / ".local/bin/mine",
        at_home(project, "dotfiles/bin/mine", "echo mine-ran", runnable=True),
    )
    at_home(project, "dotfiles/tokens")
    project.env["PATH"] += f":{project.home}/.local/bin"
    project.task(script(project, "tidy-up; mine; cat ~/dotfiles/tokens"))
    assert model.results[0].startswith("base-library\nmine-ran\n") and SECRET not in model.results[0]


def test_gits_configuration_works_from_a_dotfiles_folder(project, model, backend):
    config = "[include]\npath = ~/.more\n[core]\nexcludesFile = ~/.ignored ; mine\n"
    (project.home / ".gitconfig").unlink()
    link(project.home / ".gitconfig", at_home(project, "dotfiles/gitconfig", config))
    link(
        project.home / ".more",
        at_home(project, "dotfiles/more", '[user]\nname = "In Cluded"\nemail = a@b.invalid'),
    )
    link(project.home / ".ignored", at_home(project, "dotfiles/ignored", "*.sh\n"))
    at_home(project, "dotfiles/tokens")
    project.commit()
    project.task(script(project, "git config user.name; git status --short; echo end; cat ~/dotfiles/tokens"))
    assert model.results[0].startswith("In Cluded\nend\n") and SECRET not in model.results[0]


def test_package_managers_get_their_settings_without_credentials(project, model, backend):
    at_home(
        project, ".config/pip/pip.conf", f"[global]\nindex-url = https://me:{SECRET}@index.invalid/simple\n"
    )
    at_home(
        project, ".cargo/config.toml", f'[registries.own]\nindex = "crates.invalid"\ntoken = "{SECRET}"\n'
    )
    project.task(script(project, "cat ${PIP_CONFIG_FILE:-~/.config/pip/pip.conf} $CARGO_HOME/config.toml"))
    assert "https://index.invalid/simple" in model.results[0] and "crates.invalid" in model.results[0]
    assert SECRET not in model.results[0] and "redacted" not in model.results[0]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (
            "//r.invalid/:_authToken=SECRET\r\n_auth=SECRET\r\nregistry=https://r.invalid",
            "registry=https://r.invalid",
        ),
        ("npmScopes:\n  own:\n    npmAuthToken: SECRET\n    npmRegistryServer: x\n", "npmRegistryServer: x"),
        ('"//r.invalid/:_authToken" "SECRET"\nregistry "x"\n', 'registry "x"'),
        ('own = { token = "SECRET", url = "x" }\n', 'url = "x"'),
        ("channels:\n  - https://c.invalid/t/SECRET/own\n", "https://c.invalid/own"),
        (
            "GOPROXY=https://a:SECRET@p.invalid,https://b:SECRET@q.invalid\n",
            "https://p.invalid,https://q.invalid",
        ),
        ("<settings><id>own</id><password>\nSECRET</password></settings>", "<id>own</id>"),
        ("[github]\n\ttoken = SECRET\n[user]\n\tsigningkey = ABC\n", "signingkey = ABC"),
        ("[http]\nextraHeader = Authorization: SECRET\n[alias]\nkeys = log\n", "keys = log"),
        ('[url "ssh://git@h.invalid/"]\ninsteadOf = https://SECRET@h.invalid/\n', "ssh://git@h.invalid/"),
    ],
)
def test_credentials_are_taken_out_of_settings(text, kept):
    assert "SECRET" not in without_credentials(text) and kept in without_credentials(text)


def test_caches_are_the_projects_own(project, model, backend):
    project.task(script(project, "for d in $XDG_CACHE_HOME $XDG_STATE_HOME $GOPATH; do mkdir $d; done"))
    assert model.results == ["(no output)"] and list(project.state.glob("caches/*/xdg-state"))


def test_what_the_project_points_to_is_shown_but_not_home_or_credentials(project, model, backend):
    move_into_home(project)
    names = ("npm", "crate", "inner", "gomod", "editable", "linked")
    for name in names:
        at_home(project, f"code/{name}/f", f"{name} ")
    for name in ("code/npm/.env", "code/unrelated/f", ".bashrc", ".aws/credentials"):
        at_home(project, name)
    project.write("package.json", json.dumps({"dependencies": {"a": "file:../npm", "b": "file:../.."}}))
    project.write("rust/Cargo.toml", '[dependencies]\na = { path = "../../crate" }\n')
    at_home(project, "code/crate/Cargo.toml", "[dependencies.b]\npath = '../inner'\n")
    project.write("go.mod", "module a\nreplace b => ../gomod\n")
    project.write(".venv/lib/python3.12/site-packages/a.pth", f"{project.home}/code/editable\n")
    for name, target in {
        "data": "../linked",
        "h": "../..",
        "rc": "../../.bashrc",
        "aws": "../../.aws",
    }.items():
        link(project / name, target)
    peek = "cat ../npm/.env h/code/unrelated/f rc aws/credentials; touch ../npm/new"
    project.task(script(project, f"for n in {' '.join(names)}; do cat ../$n/f; done; {peek}"))
    assert model.results[0].startswith(" ".join(names)) and SECRET not in model.results[0]
    assert not (project / "../npm/new").exists()


def test_a_new_pointer_asks(project, model, backend):
    at_home(project, "other/f")
    run = project.task(script(project, "ln -s ~/other new"), script(project, "cat new/f"), runs("cat new/f"))
    assert run.code == 3 and SECRET not in model.requests[-1].text


def test_local_remotes_and_submodules_can_be_read(project, model, backend):
    move_into_home(project)
    project.commit()
    project.git("clone", "-q", "--bare", ".", "../store/lib.git")
    project.git("clone", "-q", "--shared", "../store/lib.git", "../store/origin")
    project.git("clone", "-q", "--bare", ".", "../store/sub.git")
    at_home(project, "code/store/origin/untracked")
    project.git("remote", "add", "origin", "../store/origin")
    project.write(".gitmodules", '[submodule "s"]\n\tpath = s\n\turl = ../sub\n')
    project.task(
        script(project, "git ls-remote origin main; git ls-remote ../store/sub main; cat ../*/*/untracked")
    )
    assert model.results[0].count("refs/heads/main") == 2 and SECRET not in model.results[0]


def test_a_repository_of_dotfiles_does_not_show_the_home(project, model, backend):
    at_home(project, ".bashrc")
    project.git("init", "-q", str(project.home))
    project.git("-C", str(project.home), "add", ".bashrc")
    move_into_home(project)
    project.task(script(project, "cat ~/.bashrc; git show :.bashrc; echo end"))
    assert "end" in model.results[0] and SECRET not in model.results[0]


def test_home_as_the_workspace_keeps_its_credentials(project, model, backend):
    project.root = project.home
    at_home(project, ".aws/credentials")
    project.task(runs("cat .gitconfig"), script(project, "cat .aws/* .bosun/settings.json; touch made"))
    assert (
        "Tester" in model.results[0]
        and SECRET not in model.results[1]
        and "test-model" not in model.results[1]
    )
    assert (project / "made").exists() == (backend == "bubblewrap")


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_read_of_home_asks_in_every_mode(project, model, sandbox):
    at_home(project, "notes/a")
    steps = (
        calls("read_file", path="~/notes/a"),
        calls("grep_files", pattern="made", path="~"),
        runs("cat ~/notes/a"),
        runs("ls ~/notes"),
        runs("cd ~/notes && cat a"),
    )
    run = project.task(*steps, flags=["--sandbox", sandbox])
    assert len(run.events("tool_denied")) == len(steps) and "sandbox_read" in model.results[0]
    project.task(
        calls("grep_files", pattern="made", path=".."), runs("grep -r made .."), flags=["--sandbox", sandbox]
    )
    assert SECRET not in model.requests[-1].text


def test_a_yes_opens_a_path_for_the_session_and_for_commands(project, model, front_end, backend):
    at_home(project, "cloud/notes/a", "opened")
    link(project.home / "notes", "cloud/notes")
    at_home(project, "cloud/b")
    model.script(
        calls("read_file", path="~/notes"), runs("cat ~/notes/a"), script(project, "cat ~/notes/a ~/cloud/b")
    )
    front_end(permission="auto").ask_and_answer("y")
    assert model.results[1] == "opened" and "opened" in model.results[2] and SECRET not in model.results[2]


def test_a_yes_to_all_of_home_is_for_one_call(project, model, front_end, backend):
    at_home(project, "a")
    model.script(runs("ls ~"), script(project, "cat ~/a"))
    front_end(permission="auto").ask_and_answer("y")
    assert model.results[0] == "a" and SECRET not in model.results[1]


def test_rules_settings_and_mentions_open_paths(project, model, backend):
    for name in ("notes/a", "set/b", "named", "docs/c.md"):
        at_home(project, name, f"{name} ")
    at_home(project, "docs/d.txt")
    project.configure(
        permissions={"allow": ["Read(~/notes/**)", "Read(~/docs/*.md)"]}, sandbox_read=["~/set"]
    )
    model.script(
        script(project, "cd ~; cat notes/a set/b named docs/c.md docs/d.txt"),
        calls("read_file", path="~/notes/a"),
    )
    assert project.bosun("run", "--permission-mode", "auto", "see @~/named").code == 0
    assert model.results[0].startswith("notes/a set/b named docs/c.md") and SECRET not in model.results[0]


@pytest.mark.parametrize("linked", ["skills", "skills/tides", "skills/tides/*"])
def test_a_skill_in_a_dotfiles_folder_runs_its_script(project, model, backend, linked):
    at_home(project, "dotfiles/skills/tides/SKILL.md", "---\ndescription: Tides\n---\nRun it.\n")
    at_home(project, "dotfiles/skills/tides/run.sh", "echo high-tide", runnable=True)
    at_home(project, "dotfiles/tokens")
    for path in (project.home / "dotfiles").glob(linked):
        link(project.state / path.relative_to(project.home / "dotfiles"), path)
    name = f"{project.state}/skills/tides/run.sh"
    run = project.task(
        runs(name), runs(f"sh {name}"), calls("read_file", path=name), script(project, "cat ~/dotfiles/t*")
    )
    assert run.code == 0 and all("high-tide" in result for result in model.results[:3])
    assert SECRET not in model.results[3]


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_a_member_of_a_workspace_installs_at_its_root(project, model, backend):
    move_into_home(project)
    top = project.root
    project.write("package.json", json.dumps({"name": "top", "workspaces": ["packages/*"]}))
    project.root = project.write(
        "packages/a/package.json", json.dumps({"name": "a", "version": "1.0.0"})
    ).parent
    install = script(project, "npm install --offline --no-audit --no-update-notifier")
    run = project.task(install, install, script(project, "echo x > ../../README.md; touch ../../planted"))
    assert not any(one["is_error"] for one in run.events("tool_result")[:2]), model.results
    assert (top / "node_modules/a").exists() and (top / "package-lock.json").exists()
    assert (top / "README.md").read_text() == "Hello.\n" and not (top / "planted").exists()


def test_an_answer_of_always_opens_a_path_in_later_sessions(project, model, front_end):
    at_home(project, "notes/python", "opened")
    model.script(calls("read_file", path="~/notes/python"))
    front_end(permission="auto").ask_and_answer("a")
    run = project.task(script(project, "cat ~/notes/python"))
    assert model.results == ["opened"] and not run.events("notice")


def test_a_remote_in_the_machines_tmp_can_be_read(project, model, backend):
    project.commit()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        project.git("clone", "-q", "--bare", ".", f"{folder}/a.git")
        project.git("remote", "add", "origin", f"file://{folder}/a.git")
        project.task(script(project, "git ls-remote origin main"))
    assert "refs/heads/main" in model.results[0]


def test_a_workspace_that_holds_the_home_works(project, model, bubblewrap):
    project.root = project.base
    at_home(project, ".aws/credentials")
    project.task(
        script(project, "cat ~/.aws/* ~/.gitconfig; touch ~/made"), calls("read_file", path="~/made")
    )
    assert (
        "Tester" in model.results[0] and SECRET not in model.results[0] and (project.home / "made").exists()
    )


@pytest.mark.parametrize(
    "plant",
    [
        "ln -s ~/other .bosun",
        "mkdir .git; touch .git/HEAD; echo ~/other > .git/commondir",
        "ln -s ~/other new",
    ],
)
def test_what_a_command_has_made_shows_nothing_also_after_a_resume(project, model, bubblewrap, plant):
    at_home(project, "other/f")
    peek = script(project, "cat ~/other/f")
    project.task(script(project, plant), peek)
    if "commondir" not in plant:
        project.task(peek, command="continue")
    assert "No such file" in model.results[-1] and SECRET not in model.requests[-1].text
