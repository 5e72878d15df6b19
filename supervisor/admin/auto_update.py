"""The `auto_update` setting, and the stamp file that limits it to one check a day."""

import time
from collections.abc import Mapping

from ..settings.layers import home_folder, merge, run_layers, user_layers

_EVERY_S = 86_400


def claim_update_check(env: Mapping[str, str]) -> str | None:
    """The setting's value if a check is due, which then counts as made."""
    home = home_folder(env)
    policy = merge([*user_layers(home, []), *run_layers(env, {}, [])]).auto_update
    stamp = home / "update-checked"
    if policy == "off" or (stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < _EVERY_S):
        return None
    stamp.touch()
    return policy
