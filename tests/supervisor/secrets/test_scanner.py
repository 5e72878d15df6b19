import os

import pytest

from bosun.supervisor.secrets import scanner
from bosun.supervisor.secrets.redaction import Redactor
from bosun.supervisor.secrets.scanner import SecretScanner
from bosun.supervisor.workspace.index import NameIndex
from support.hooks import hook
from support.model import calls, runs, says, writes
from support.private_keys import FOOTER, HEADER, key_file, key_lines

VALUE = "made-up-7006652"


async def redactor_for(folder, name, content):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    await SecretScanner(redactor := Redactor()).scan([folder])
    return redactor


def was_sent(model, *values):
    return any(value in request.text for request in model.requests for value in values or [VALUE])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", f"\ufeffA_TOKEN={VALUE}\r\nPORT=8000"),
        ("apps/web/.env.local", f'export A_SECRET = "{VALUE}" # why\n'),
        ("prod.env", f"not a binding '\ndb_password='{VALUE}'\n"),
        (".env", f'A_KEY="first line\r\nsecond-{VALUE}"\r\nB_KEY={VALUE}'),
        (".env", f"# A_TOKEN={VALUE}\n"),
        (".env", f"DATABASE_URL=postgres://app:{VALUE}@db/x\n"),
        (".envrc", f"use nix\nexport A=1 A_TOKEN={VALUE}\n"),
        (".envrc", f'export A_TOKEN="${{A_TOKEN:-{VALUE}}}"\n'),
    ],
)
async def test_a_secret_in_an_env_file_is_redacted_anywhere(tmp_path, name, content):
    redactor = await redactor_for(tmp_path, name, content)
    assert redactor.text(f"it is {VALUE}.") == "it is [redacted]."
    assert VALUE not in redactor.text(content) and redactor.authored(VALUE) == VALUE


async def test_a_value_is_redacted_as_written_and_as_loaded_and_a_token_under_any_name(tmp_path):
    content = 'A_KEY="q\\"uoted-{1234"\nSTRIPE=sk_live_4eC39HqLyjWDarjtT1zdp7dc\n'
    redactor = await redactor_for(tmp_path, ".env", content)
    assert redactor.text(content + 'q"uoted-{1234') == 'A_KEY="[redacted]"\nSTRIPE=[redacted]\n[redacted]'


async def test_settings_and_stand_ins_are_no_secrets(tmp_path):
    content = (
        "PORT=8000\nDEBUG=true\nUSE_AUTH=true\nTOKEN_TTL=86400\nHOST=db1.internal.example\nA_KEY=\n"
        "B_KEY=your-api-key-here\nC_KEY=${OTHER_KEY}\nD_KEY=./certs/d.pem\nexport E_TOKEN=$(pass show e)\n"
        "GIT_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8\nMODEL=llama-3.1-70b-instruct\n"
    )
    assert (await redactor_for(tmp_path, ".env", content)).text(content) == content
    assert (await redactor_for(tmp_path, ".env.example", f"A_KEY={VALUE}")).text(VALUE) == VALUE


async def test_a_weak_password_is_redacted_only_beside_its_name(tmp_path):
    redactor = await redactor_for(tmp_path, ".env", "DB_PASSWORD=postgres\n")
    assert redactor.text("DB_PASSWORD=postgres, image: postgres") == "DB_PASSWORD=[redacted], image: postgres"


async def test_an_env_file_that_is_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / ".env")
    assert (await redactor_for(tmp_path, ".envrc", f"A_KEY={VALUE}")).text(VALUE) == "[redacted]"


def test_env_values_reach_commands_and_not_the_model(project, model):
    project.write("api/.env", f"A_TOKEN={VALUE}\nPORT=8000\n")
    project.write("show.sh", ". api/.env; echo $A_TOKEN $PORT | tee copy.txt")
    project.write("make.sh", "mkdir new; echo B_KEY=fresh-$((1234 * 5678))-1 | tee new/.env")
    project.configure(hooks={"PostToolUse": hook("cat copy.txt >&2; exit 2", "read_file")})
    project.task(
        runs("sh show.sh"),
        runs("sh make.sh"),
        calls("read_file", path="copy.txt"),
        calls("grep_files", pattern="made"),
        runs("seq 50000; sh show.sh; seq 50000"),
    )
    assert model.results[:2] == ["[redacted] 8000", "B_KEY=[redacted]"] and not was_sent(model)
    assert model.results[2].count("[redacted] 8000") == 2 and "[redacted] 8000" in model.results[3]
    [spool] = project.state.glob("sessions/*/spool/*.txt")
    assert VALUE not in spool.read_text() + project.journal.read_text()


def test_login_files_and_parts_of_a_key_file_of_any_name_are_redacted(project, model):
    npmrc = "registry=https://npm.test/\r\n//npm.test/:_authToken=made-up-11\r\nsave-exact=true"
    project.write(".npmrc", npmrc)
    project.write("ci/.netrc", "machine h login me password made-up-22\n")
    project.write(".pypirc", "[pypi]\npassword = made-up-33\n")
    project.write(".pgpass", "h:5432:db:me:made-up-44\n")
    for seed, name in enumerate(["certs/server.pem", "deploy", "conf.yaml", "other.txt"]):
        project.write(name, key_file(seed))
    project.task(
        runs("find . -type f -name '.*' | xargs cat"),
        runs("cat certs/* | tail -n 4"),
        runs("tail -n 4 deploy"),
        calls("read_file", path="conf.yaml", start_line=3),
        calls("grep_files", pattern="^[^-]"),
    )
    assert all("[redacted]" in result for result in model.results) and "save-exact=true" in model.results[0]
    assert not was_sent(model, "made-up", *(line for seed in range(4) for line in key_lines(seed)))


def test_what_the_user_typed_goes_as_typed_and_what_comes_with_it_does_not(project, model):
    project.write("api/.env", f"A_TOKEN={VALUE}\nB_TOKEN=typed-123456\n")
    project.write("copy.txt", VALUE)
    project.write("AGENTS.md", "The database is postgres://app:hunter22@db/x\n")
    model.script(runs("true"), says("It is x://me:typed-pw1@h."))
    typed = "Use typed-123456 and x://me:typed-pw1@h with @copy.txt"
    run = project.bosun("run", "--permission-mode", "auto", typed, piped=f"log: {VALUE}".encode())
    assert was_sent(model, typed) and "x://me:typed-pw1@h" in run.out
    assert not was_sent(model, VALUE, "hunter22") and model.requests[-1].text.count("The database is") == 1


def test_diffs_and_the_users_commands_are_redacted(project, model, front_end):
    project.write(".gitignore", ".env\n")
    project.write("old.txt", key_file(1))
    project.write(".envrc", "export B_TOKEN=earlier-123456\n")
    project.commit()
    project.write(".envrc", "use nix\n")
    project.write("old.txt", key_file(1) + "Added.\n")
    ui = front_end()
    for number, line in enumerate(["/review", "/commit", "/pr main", "!cat copy.txt"]):
        value = f"made-up-{number}-123456"  # A new one, which no earlier command has found.
        project.write("api/.env", f"A_TOKEN={value}\n")
        project.write("copy.txt", f"{value}\nx://me:hunter22@h{number}\n{key_file()}")
        ui.command(line, *["n"] * (line == "/commit"))
        ui.ask()
        assert was_sent(model, f"x://me:[redacted]@h{number}"), line
        assert not was_sent(model, value, "hunter22", "earlier-123456", *key_lines(), *key_lines(1)), line


def test_a_file_with_a_secret_can_be_edited_but_not_given_the_placeholder(project, model):
    cases = {
        "url.txt": ("x://me:hunter22@h\n", "x://me:[redacted]@h\n"),
        "key.txt": (key_file(), HEADER + "\n[redacted]" * len(key_lines()) + f"\n{FOOTER}\n"),
    }
    steps = []
    for name, (secret, shown) in cases.items():
        project.write(name, f"{secret}a = 1\n")
        edit = calls("edit_file", path=name, old_string="a = 1", new_string="a = '[redacted]'")
        steps += calls("read_file", path=name), writes(name, f"{shown}a = 2\n"), edit
    project.task(*steps)
    for (name, (secret, _)), refusal in zip(cases.items(), model.results[1::3], strict=True):
        assert "stands for a secret" in refusal, name
        assert (project / name).read_text() == f"{secret}a = '[redacted]'\n"


async def test_a_project_that_is_slow_to_walk_and_not_watched_is_still_searched_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "name_index", NameIndex(worth_watching=10**9))
    monkeypatch.setattr(scanner, "_SLOW_WALK_S", 0)
    monkeypatch.setattr(scanner, "_MAX_WALK_S", 0)
    secrets = SecretScanner(redactor := Redactor())
    for number in range(4):
        (folder := tmp_path / f"apps/{number}").mkdir(parents=True)
        (folder / ".env").write_text(f"A_TOKEN={number}{VALUE}")
        await secrets.scan([tmp_path])
        assert VALUE not in redactor.text(f"{number}{VALUE}")


def test_a_secret_is_found_after_lost_events_and_a_rename(project, model):
    for number in range(120):
        project.write(f"many/{number}/file")
    flood = "yes many/0/file many/1/file | head -9000 | xargs chmod 600"
    hide = f"printf 'A_TOKEN=%s%s' {VALUE[:6]} {VALUE[6:]} > moved/7/.env"
    project.write("setup.sh", f"{flood}; mv many moved; {hide}; cut -c9- moved/7/.env")
    project.task(runs("true > first"), runs("sh setup.sh"))
    assert "[redacted]" in model.results[-1] and not was_sent(model)
