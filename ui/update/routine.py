"""`auto_update`. It runs when a session on a terminal has ended, so it never changes one that is at work."""

import os
import sys
import time

from ...protocol.text import printable
from ...supervisor.errors import UserError, describe
from ...supervisor.settings.layers import home_folder, merge, run_layers, user_layers

_EVERY_S = 86_400
_LOOK_S = 5


def update_if_due() -> None:
    try:
        home = home_folder(os.environ)
        wish = merge([*user_layers(home, []), *run_layers(os.environ, {}, [])]).auto_update
        stamp = home / "update-checked"
        if wish != "off" and not (stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < _EVERY_S):
            stamp.touch()
            _update(wish)
    except (UserError, OSError) as error:
        print(f"bosun: auto_update: {printable(describe(error))}", file=sys.stderr)


def _update(wish: str) -> None:
    from .install import install
    from .origin import find_origin

    origin = find_origin()
    if offer := origin.offer(_LOOK_S):
        print(origin.news(offer), file=sys.stderr)
        is_wanted = wish == "install-any" or (wish == "install" and offer.is_patch)
        print(install(origin) if is_wanted else "`bosun update` installs it.", file=sys.stderr)
