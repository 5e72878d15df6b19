import subprocess
import sys

import pytest

from bosun.protocol.system.keys import is_secret_variable
from bosun.supervisor.processes.environment import withheld_hint
from support.hooks import hook
from support.model import runs

VALUE = "made-up-7006652"
SECRET_NAMES = """GITHUB_TOKEN GITHUB_TOKEN_WORK AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID
    DB_PASSWD DB_PASS MYSQL_PWD STRIPE_KEY API_KEY_2 GOOGLE_CREDENTIALS AZURE_PAT REDISCLI_AUTH
    npm_config__authToken GPG_PASSPHRASE TF_VAR_db_password BW_SESSION SECRET_KEY_BASE PGPASSWORD
    SLACK_WEBHOOK_URL"""
OTHER_NAMES = """PWD OLDPWD PATH GIT_CONFIG_KEY_0 SSH_AUTH_SOCK TOKENIZERS_PARALLELISM TLS_KEY_FILE MAX_TOKENS
    GIT_AUTHOR_NAME GIT_ASKPASS XAUTHORITY PASSWORD_STORE_DIR PYTHON_KEYRING_BACKEND KEYMAP STRIPE_PUBLIC_KEY
    OAUTH_TOKEN_URL DATABASE_URL"""


@pytest.mark.parametrize("name", [*SECRET_NAMES.split(), *OTHER_NAMES.split()])
def test_a_secret_is_known_by_its_name(name):
    assert is_secret_variable(name, VALUE) == (name in SECRET_NAMES.split())


def test_a_switch_or_the_path_of_a_file_is_no_secret():
    assert not is_secret_variable("USE_AUTH", "false")
    assert not is_secret_variable("GOOGLE_APPLICATION_CREDENTIALS", __file__)
    assert is_secret_variable("AWS_SECRET_ACCESS_KEY", "/made/Up+7006652")


def test_a_failure_that_names_a_withheld_variable_says_how_to_pass_it():
    inherited, given = {"A_TOKEN": VALUE, "B_TOKEN": VALUE}, {"B_TOKEN": VALUE}
    [hint] = withheld_hint("KeyError: 'A_TOKEN', B_TOKEN", inherited, given)
    assert "A_TOKEN" in hint and "B_TOKEN" not in hint and "shell_env_passthrough" in hint
    assert not withheld_hint("DATA_TOKEN is not set", inherited, given)


def test_secrets_are_withheld_and_named_and_those_passed_are_redacted(project, model, landlock):
    project.env |= {"A_TOKEN": VALUE, "B_TOKEN": "passed-123456", "DATABASE_URL": "x://app:hunter22@db"}
    project.configure(shell_env_passthrough=["B_TOKEN"])
    project.write("look.sh", "env > seen; cat /proc/$WORKER/environ > workers 2> /dev/null")
    project.write("copy.txt", f"{VALUE} hunter22")
    project.task(
        runs("WORKER=$PPID sh look.sh; echo $B_TOKEN $DATABASE_URL; cat copy.txt"),
        runs('test -n "$A_TOKEN"'),
        runs("echo A_TOKEN"),
    )
    printed, failed, only_named = model.results
    seen = (project / "seen").read_text()
    assert VALUE not in seen and "B_TOKEN=passed-123456" in seen and "hunter22" in seen
    assert not any(value.encode() in (project / "workers").read_bytes() for value in (VALUE, "passed-123456"))
    assert printed == "[redacted] x://app:[redacted]@db\n[redacted] [redacted]"
    assert "shell_env_passthrough" in failed and only_named == "A_TOKEN"
    assert "shell_env_passthrough): A_TOKEN\\n" in model.requests[0].text


def test_the_users_own_commands_and_hooks_keep_their_secrets(project, model, front_end):
    project.env |= {"GH_TOKEN": VALUE, "MAPS_API_KEY": "made-up-api-key-123"}
    project.configure(hooks={"UserPromptSubmit": hook('echo "$GH_TOKEN" > hooked')})
    ui = front_end()
    ui.command('!echo "$GH_TOKEN$MAPS_API_KEY" | tee typed')
    ui.ask()
    assert (project / "typed").read_text() == (project / "hooked").read_text() == f"{VALUE}\n"
    assert VALUE not in model.requests[-1].text


def test_a_secret_leaves_what_proc_shows_of_bosun_but_stays_for_the_users_editor():
    script = (
        "import os; from bosun.protocol.system.keys import take_environment as take; "
        "shown = open('/proc/self/environ'); take(); os.system('echo $A_TOKEN'); print(shown.read())"
    )
    out = subprocess.check_output([sys.executable, "-c", script], env={"A_TOKEN": VALUE}, text=True)
    assert out.startswith(VALUE) and out.count(VALUE) == 1
