"""The automatic update. It runs after a session on a terminal, so it never changes one that is at work."""

import os
import sys

from ...protocol.text import printable
from ...supervisor.admin.auto_update import claim_update_check
from ...supervisor.errors import UserError, describe

_TIMEOUT_S = 5


def update_if_due() -> None:
    try:
        if policy := claim_update_check(os.environ):
            _update(policy)
    except (UserError, OSError) as error:
        print(f"bosun: auto_update: {printable(describe(error))}", file=sys.stderr)


def _update(policy: str) -> None:
    from .install import install
    from .origin import find_source

    origin = find_source()
    if release := origin.newer_version(_TIMEOUT_S):
        print(origin.describe(release), file=sys.stderr)
        is_wanted = policy == "install-any" or (policy == "install" and release.is_patch)
        print(install(origin) if is_wanted else "`bosun update` installs it.", file=sys.stderr)
