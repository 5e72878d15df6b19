"""The home folder is hidden, but for toolchains, what the project points to, and what the user opens."""

import json
import os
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


async def test_programs_work_through_links_and_interpreters(project, confined):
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
    said = await confined("tidy-up; mine; cat ~/dotfiles/tokens")
    assert said.startswith("base-library\nmine-ran\n") and SECRET not in said


async def test_package_managers_get_their_settings_without_credentials(project, confined):
    at_home(
        project, ".config/pip/pip.conf", f"[global]\nindex-url = https://me:{SECRET}@index.invalid/simple\n"
    )
    at_home(
        project, ".cargo/config.toml", f'[registries.own]\nindex = "crates.invalid"\ntoken = "{SECRET}"\n'
    )
    at_home(project, ".npmrc", f"//npm.invalid/:_authToken={SECRET}\nregistry=http://npm.invalid/\n")
    npmrc = "${npm_config_userconfig:-~/.npmrc}"
    said = await confined(f"cat ${{PIP_CONFIG_FILE:-~/.config/pip/pip.conf}} $CARGO_HOME/config.toml {npmrc}")
    assert "https://index.invalid/simple" in said and "crates.invalid" in said
    assert "http://npm.invalid/" in said and SECRET not in said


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


async def test_caches_are_the_projects_own(project, confined):
    assert await confined("for d in $XDG_CACHE_HOME $XDG_STATE_HOME $GOPATH; do mkdir $d; done") == ""
    assert list(project.state.glob("caches/*/xdg-state"))


async def test_what_the_project_points_to_is_shown_but_not_home_or_credentials(project, confined):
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
    said = await confined(f"for n in {' '.join(names)}; do cat ../$n/f; done; {peek}")
    assert said.startswith(" ".join(names)) and SECRET not in said
    assert not (project / "../npm/new").exists()


@pytest.mark.parametrize(
    "plant",
    [
        "ln -s ~/other .bosun",
        "mkdir .git; touch .git/HEAD; echo ~/other > .git/commondir",
        "ln -s ~/other new",
    ],
)
async def test_what_a_command_has_made_shows_nothing(project, confined, backend, plant):
    at_home(project, "other/f")
    assert await confined(plant) == ""
    assert ("No such file" if backend == "bubblewrap" else "denied") in await confined("cat ~/other/f")


def test_a_new_pointer_asks_and_shows_nothing_after_a_resume(project, model, bubblewrap):
    at_home(project, "other/f")
    plant, peek = script(project, "ln -s ~/other new; ln -s ~/other .bosun"), script(project, "cat new/f")
    assert project.task(plant, peek, runs("cat new/f")).code == 3
    project.task(peek, command="continue")
    assert "No such file" in model.results[-1] and SECRET not in model.requests[-1].text


def keep_gits_configuration_in_dotfiles(project):
    config = "[include]\npath = ~/.more\n[core]\nabbrev = 9\nexcludesFile = ~/.ignored ; mine\n"
    token = f"[github]\ntoken = {SECRET}\n"
    (project.home / ".gitconfig").unlink()
    link(project.home / ".gitconfig", at_home(project, "dotfiles/gitconfig", config))
    link(
        project.home / ".more",
        at_home(project, "dotfiles/more", '[user]\nname = "In Cluded"\nemail = a@b.invalid\n' + token),
    )
    link(project.home / ".ignored", at_home(project, "dotfiles/ignored", "*.sh\n"))


def test_git_reads_its_configuration_local_remotes_and_submodules(project, model, backend):
    move_into_home(project)
    keep_gits_configuration_in_dotfiles(project)
    project.write(".gitmodules", '[submodule "s"]\n\tpath = s\n\turl = ../sub\n')
    project.commit()
    project.git("clone", "-q", "--bare", ".", "../store/lib.git")
    project.git("clone", "-q", "--shared", "../store/lib.git", "../store/origin")
    project.git("clone", "-q", "--bare", ".", "../store/sub.git")
    project.git("remote", "add", "origin", "../store/origin")
    at_home(project, "code/store/origin/untracked")
    at_home(project, "dotfiles/tokens")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        project.git("clone", "-q", "--bare", ".", f"{folder}/a.git")
        project.git("remote", "add", "in-tmp", f"file://{folder}/a.git")
        project.task(
            script(project, "git config user.name; git config --global core.abbrev; git status --short"),
            script(project, "for remote in origin ../store/sub in-tmp; do git ls-remote $remote main; done"),
            script(project, "cat ~/dotfiles/* ../*/*/untracked | rev"),
        )
    configured, listed, beside = model.results
    assert configured == "In Cluded\n9"
    assert listed.count("refs/heads/main") == 3 and SECRET[::-1] not in beside


async def test_a_repository_of_dotfiles_does_not_show_the_home(project, confined):
    at_home(project, ".bashrc")
    project.git("init", "-q", str(project.home))
    project.git("-C", str(project.home), "add", ".bashrc")
    move_into_home(project)
    said = await confined("cat ~/.bashrc; git show :.bashrc; echo end")
    assert "end" in said and SECRET not in said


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
    direct = (
        calls("read_file", path="~/notes/a"),
        calls("grep_files", pattern="made", path="~"),
        runs("cat ~/notes/a"),
        runs("ls ~/notes"),
        runs("cd ~/notes && cat a"),
    )
    from_above = calls("grep_files", pattern="made", path=".."), runs("grep -r made ..")
    run = project.task(*direct, *from_above, flags=["--sandbox", sandbox])
    outcomes = [one["type"] for one in run.events("tool_denied", "tool_result")]
    assert outcomes[: len(direct)] == ["tool_denied"] * len(direct) and "sandbox_read" in model.results[0]
    assert len(model.results) == len(direct + from_above) and SECRET not in model.requests[-1].text


def test_a_yes_opens_a_path_for_the_session_but_all_of_home_for_one_call(
    project, model, front_end, bubblewrap
):
    at_home(project, "cloud/notes/a", "opened")
    link(project.home / "notes", "cloud/notes")
    at_home(project, "cloud/b")
    peek = script(project, "cat ~/notes/a ~/cloud/b")
    model.script(calls("read_file", path="~/notes"), runs("cat ~/notes/a"), peek, runs("ls ~"), peek)
    front_end(permission="auto").ask_and_answer("y", "y")
    _, named, before, listed, after = model.results
    assert named == "opened" and listed.split() == ["cloud", "notes"]
    assert all("opened" in result and SECRET not in result for result in (before, after))


def test_rules_settings_mentions_and_an_earlier_always_open_paths(project, model, front_end, bubblewrap):
    names = "notes/a set/b named docs/c.md always/python"
    for name in names.split():
        at_home(project, name, f"{name} ")
    at_home(project, "docs/d.txt")
    project.configure(
        permissions={"allow": ["Read(~/notes/**)", "Read(~/docs/*.md)"]}, sandbox_read=["~/set"]
    )
    model.script(calls("read_file", path="~/always/python"))
    front_end(permission="auto").ask_and_answer("a")
    model.script(script(project, f"cd ~; cat {names} docs/d.txt"), calls("read_file", path="~/notes/a"))
    run = project.bosun("run", "--json", "--permission-mode", "auto", "see @~/named")
    assert run.code == 0 and not run.events("notice")
    assert model.results[0].startswith(names) and SECRET not in model.results[0]


@pytest.mark.parametrize(
    ("backend", "linked"),
    [("bubblewrap", "skills/ebb skills/flood/*"), ("landlock", "skills")],
    indirect=["backend"],
)
def test_a_skill_in_a_dotfiles_folder_runs_its_script(project, model, backend, linked):
    dotfiles, steps = at_home(project, "dotfiles/tokens").parent, []
    for skill in ("ebb", "flood"):
        at_home(project, f"dotfiles/skills/{skill}/SKILL.md", "---\ndescription: Tides\n---\nRun it.\n")
        at_home(project, f"dotfiles/skills/{skill}/run.sh", "echo high-tide", runnable=True)
        name = f"{project.state}/skills/{skill}/run.sh"
        steps += runs(f"{name} && sh {name}"), calls("read_file", path=name)
    for path in (one for pattern in linked.split() for one in dotfiles.glob(pattern)):
        link(project.state / path.relative_to(dotfiles), path)
    assert project.task(*steps, script(project, "cat ~/dotfiles/t*")).code == 0
    *used, beside = model.results
    assert [result.count("high-tide") for result in used] == [2, 1] * 2 and SECRET not in beside


async def test_a_member_of_a_workspace_may_write_at_its_root_only_what_an_install_does(project, confined):
    move_into_home(project)
    top = project.root
    project.write("package.json", json.dumps({"name": "top", "workspaces": ["packages/*"]}))
    project.root = project.write("packages/a/package.json", json.dumps({"name": "a"})).parent
    for name in ("first", "second"):
        install = f"cd ../..; mkdir -p node_modules/{name}; echo {name} > package-lock.json"
        assert await confined(install) == "" and (top / "package-lock.json").read_text() == f"{name}\n"
    await confined("echo x > ../../README.md; touch ../../planted")
    assert (top / "README.md").read_text() == "Hello.\n" and not (top / "planted").exists()


def test_a_workspace_that_holds_the_home_works(project, model, bubblewrap):
    project.root = project.base
    at_home(project, ".aws/credentials")
    project.task(
        script(project, "cat ~/.aws/* ~/.gitconfig; touch ~/made"), calls("read_file", path="~/made")
    )
    assert (
        "Tester" in model.results[0] and SECRET not in model.results[0] and (project.home / "made").exists()
    )
