import pytest

from bosun.supervisor.errors import UsageError
from bosun.supervisor.git.projects import projects_of
from bosun.supervisor.secrets.store import SecretStore
from support.model import calls, runs, says

VALUE = "made-up-7006652"


@pytest.fixture
def store_in(project, monkeypatch):
    """The secrets as a session in a folder has them."""
    monkeypatch.setenv("HOME", str(project.home))

    def store(folder=project.root):
        folder.mkdir(parents=True, exist_ok=True)
        return SecretStore(project.state, projects_of(folder))

    return store


def file_of(project, name):
    [path] = project.state.glob(f"secrets/project-*/{name}")
    return path


def is_usable(store, name="DB"):
    try:
        return store.get(name) == VALUE
    except UsageError:
        return False


def reaches_a_command(project, folder):
    project.model.script(calls("run_with_secrets", command='echo "$DB" > got', use=["DB"]))
    project.bosun("run", "--permission-mode", "auto", "go", cwd=folder)
    return (got := folder / "got").exists() and got.read_text() == f"{VALUE}\n"


def stored_elsewhere(project):
    """Besides undo's copies of the project's own files."""
    paths = [path for path in project.state.rglob("*") if path.is_file() and "secrets" not in path.parts]
    copies = {path.read_bytes() for path in project.root.iterdir() if path.is_file()}
    return b"".join({path.read_bytes() for path in paths} - copies).decode(errors="replace")


def test_a_secret_is_made_and_used_without_being_seen(project, model):
    make = "v=made-up-$((1234 * 5678)); echo $v; echo made $v >&2"
    use = 'echo "$DB" > used; head -c 6 used; sleep 0.2; tail -c +7 used'
    run = project.task(
        calls("run_with_secrets", command=make, save_as="DB"),
        calls("run_with_secrets", command=use, use=["DB"]),
        runs('echo "[$DB]"'),
        calls("read_file", path="used"),
    )
    assert (project / "used").read_text() == f"{VALUE}\n"
    assert model.results[0].startswith("made [redacted]") and model.results[1:3] == ["[redacted]", "[]"]
    assert VALUE not in run.out + model.requests[-1].text + stored_elsewhere(project)
    assert file_of(project, "DB").stat().st_mode & 0o777 == 0o600


def test_a_failed_command_saves_nothing_and_the_users_secret_is_not_replaced(project, model, store_in):
    store_in().set("DB", VALUE.encode())
    project.task(
        calls("run_with_secrets", command="echo another-value", save_as="DB"),
        calls("run_with_secrets", command="echo half-$((1+1))-value; exit 4", save_as="NEW"),
        calls("run_with_secrets", command="true", use=["DBS"]),
        calls("run_with_secrets", command="echo another-value", save_as="../x"),
    )
    assert "another name" in model.results[0] and model.results[1] == "[Exit code 4. Nothing was saved.]"
    assert "Did you mean DB?" in model.results[2] and "cannot name a secret" in model.results[3]
    assert store_in().names() == ["DB"]


def test_a_secret_is_set_named_to_the_model_and_removed(project, model, store_in):
    assert project.bosun("secrets", "set", "DB", piped=f"\ufeff{VALUE}\r\n".encode()).code == 0
    assert file_of(project, "DB").read_text() == VALUE
    run = project.task(says(f"It is {VALUE}."))
    assert "Secrets for run_with_secrets: DB" in model.requests[0].text and VALUE not in run.out
    assert project.bosun("secrets", "rm", "DB").code == 0 and not store_in().names()


def test_a_value_that_cannot_be_kept_is_refused(project, store_in):
    assert project.bosun("secrets", "set", "DB", piped=b"x" * 70_000).code == 2
    for value in (b"abc", b"binary\0value", b"latin-\xe9-value"):
        with pytest.raises(UsageError, match="must be UTF-8 text of at least"):
            store_in().set("DB", value)


def test_a_key_stored_in_mid_session_and_another_projects_secret_are_redacted(
    project, model, front_end, store_in
):
    store_in(project.base / "other").set("THEIR_DB", VALUE.encode())
    project.write("copy.txt", VALUE)
    ui = front_end()
    key = project.write("key.txt", "first-made-up-line-of-a-key\nsecond-made-up-line-of-a-key")
    store_in().set("KEY", key.read_bytes())
    model.script(calls("read_file", path="key.txt"), runs("cat copy.txt"))
    ui.ask()
    assert model.results == ["1\t[redacted]\n2\t[redacted]", "[redacted]"]
    assert "THEIR_DB" not in model.requests[-1].text and store_in().names() == ["KEY"]
    with pytest.raises(UsageError, match="No secret is called"):
        store_in().remove("THEIR_DB")


def test_the_placeholder_is_never_written_over_the_secret(project, model, store_in):
    store_in().set("DB", VALUE.encode())
    path = project.write("conf.py", f"KEY = '{VALUE}'\nA = 1\n")
    project.task(
        calls("read_file", path="conf.py"),
        calls("write_file", path="conf.py", content="KEY = '[redacted]'\nA = 2\n"),
        calls("edit_file", path="conf.py", old_string="KEY = '[redacted]'", new_string="K = '[redacted]'"),
        calls("write_file", path="notes.md", content="Logs show [redacted].\n"),
    )
    assert all("stands for a secret" in result for result in model.results[1:3])
    assert path.read_text() == f"KEY = '{VALUE}'\nA = 1\n" and (project / "notes.md").exists()


def test_a_secret_belongs_to_its_repository_with_its_worktrees_and_subfolders(project, store_in):
    project.write("src/a.txt")
    project.commit()
    project.git("worktree", "add", "-q", str(project.base / "linked"))
    project.write(project.base / "forged/.git", f"gitdir: {project.root}/.git/worktrees/linked\n")
    store_in(project / "src").set("DB", VALUE.encode())
    assert is_usable(store_in()) and reaches_a_command(project, project.base / "linked")
    assert not is_usable(store_in(project.base / "other"))
    assert not is_usable(store_in(project.base / "forged"))


def test_without_git_subfolders_share_a_secret_but_the_home_shares_none(project, store_in):
    store_in().set("DB", VALUE.encode())
    store_in(project.home).set("AT_HOME", VALUE.encode())
    assert is_usable(store_in(project / "sub"))
    assert not is_usable(store_in(project.home / "other"), "AT_HOME")


def test_a_global_secret_serves_every_project_that_has_none_of_that_name(project, store_in):
    project.bosun("secrets", "set", "--global", "DB", piped=VALUE.encode())
    assert is_usable(store_in(project.base / "other"))
    store_in().set("DB", b"the-projects-own")
    assert store_in().get("DB") == "the-projects-own"
    store_in().remove("DB")
    assert "Global: DB" in project.bosun("secrets", "list").err
    with pytest.raises(UsageError, match="--global"):
        store_in().remove("DB")
    assert project.bosun("secrets", "list", "--global").out == "DB\n"
    assert project.bosun("secrets", "rm", "--global", "DB").code == 0
    assert not store_in().names()


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_project_is_asked_once_about_unscoped_secrets(project, model, front_end, store_in, answer):
    project.write(project.state / "secrets/DB", VALUE)
    project.configure(permission="auto")
    use = calls("run_with_secrets", command="touch ran", use=["DB"])
    model.script(use, use)
    [question] = front_end(attendance="present").ask_and_answer(answer)
    assert "DB" in question.title and (project / "ran").exists() == (answer == "y")
    assert is_usable(store_in()) == store_in().may_use_unscoped == (answer == "y")
    assert not is_usable(store_in(project.base / "other"))


def test_with_nobody_to_ask_an_unscoped_secret_is_refused_with_the_remedy(project, model, store_in):
    project.write(project.state / "secrets/DB", VALUE)
    assert not reaches_a_command(project, project.root) and "`bosun secrets allow`" in model.results[0]
    assert project.bosun("secrets", "allow").code == 0 and is_usable(store_in())
    assert project.bosun("secrets", "allow", "--revoke").code == 0 and not is_usable(store_in())
    assert project.bosun("secrets", "rm", "DB").code == 0 and not (project.state / "secrets/DB").exists()
