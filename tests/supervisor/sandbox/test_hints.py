"""A refusal names the way that works."""

import pytest

from bosun.supervisor.processes.profile import Backend, Launch
from bosun.supervisor.remedies import Audience
from bosun.supervisor.sandbox.hints import sandbox_hint
from bosun.supervisor.settings.schema import Settings

PRESENT = Audience(can_type=True, can_approve=True)


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        ('server on socket "/tmp/.s.PGSQL.5432" failed: No such file or directory', "by TCP"),
        ('server on socket "/run/postgresql/.s.PGSQL.5432" failed: Permission denied', "sandbox_sockets"),
        ("gpg: Fatal: can't create directory '/home/u/.gnupg': Read-only file system", "keyring"),
        ("EROFS: read-only file system, unlink '/p/.git/lint-staged_unstaged.patch'", "commit again"),
        ("ERR_PNPM_UNEXPECTED_STORE  Unexpected store location", "pnpm install"),
    ],
)
def test_a_known_failure_gets_its_own_advice(output, advice):
    hint = sandbox_hint(
        output, True, Backend("any", lambda _: Launch(), has_mounts=True), Settings(), PRESENT
    )
    assert advice in hint and "sandbox_write" not in hint


@pytest.mark.parametrize("has_broker", [True, False])
def test_a_signature_that_the_user_was_asked_about_is_not_to_be_tried_outside(has_broker):
    backend = Backend("any", lambda _: Launch(), has_mounts=has_broker)
    hint = sandbox_hint("error: gpg failed to sign the data", True, backend, Settings(), PRESENT)
    assert hint is None if has_broker else "outside_sandbox: true" in hint
