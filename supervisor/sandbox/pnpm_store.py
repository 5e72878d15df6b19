"""Putting the project's own pnpm store in the place of the user's.

pnpm refuses a `node_modules` that was installed from a store with another path. So unlike other caches this
one is not moved, or the user and the commands could not both work in one project.
"""

import os
import re
from collections.abc import Mapping

from ..processes.profile import Overlay, Profile, Right, right_at
from ..workspace.home import Home, text_of
from .folders import SandboxDirs
from .tool_config import stored_copy, without_credentials

_SETTINGS = (".npmrc", ".config/pnpm/rc", ".config/pnpm/config.yaml")
_STORE_LINE = re.compile(r"""(?m)^(?:store-dir|storeDir)[ \t]*[=:][ \t]*["']?([^"'\r\n]*)""")


class PnpmStore:
    def __init__(self, env: Mapping[str, str], home: Home, own: SandboxDirs) -> None:
        self._home, self._source = home, own.pnpm_store
        store, settings = _users_store(env, home), home.places(".config/pnpm/rc")[0]
        self.paths = store, settings
        self._store, self._settings = map(os.path.realpath, self.paths)
        # Not `npm_config_store_dir`, of which npm would warn each time.
        text = f"{without_credentials(text_of(settings))}\nstore-dir={store}\n"
        self._copy = stored_copy(settings, text, own.config_copies)
        os.makedirs(self._source, mode=0o700, exist_ok=True)

    def overlays(self, rights: Mapping[str, Right], *, writes: bool) -> list[Overlay]:
        """Neither, unless both have a mount point."""
        for path in (self._store, self._settings):
            can_be_made = self._home.holds(path) and right_at(path, rights) == "none"
            if self._home.is_too_wide(path) or not (can_be_made or os.path.exists(path)):
                return []
        settings = [] if right_at(self._settings, rights) == "write" else [self._copy]
        store = [] if right_at(self._store, rights) == "write" else [self._source]
        return [
            *(Overlay(copy, self._settings) for copy in settings),
            *(Overlay(source, self._store, writes) for source in store),
        ]

    def variables(self, profile: Profile) -> dict[str, str]:
        """Since version 11, pnpm reads no `rc`."""
        is_in_place = any(overlay.source in (self._copy, self._source) for overlay in profile.overlays)
        return {"pnpm_config_store_dir": self.paths[0]} if is_in_place else {}


def _users_store(env: Mapping[str, str], home: Home) -> str:
    named = [value for name, value in env.items() if re.fullmatch(r"(?i)p?npm_config_store_dir", name)]
    named += (value for name in _SETTINGS for value in _STORE_LINE.findall(text_of(home.places(name)[0])))
    named.append(f"{env.get('PNPM_HOME') or home.places('.local/share/pnpm')[0]}/store")
    paths = [os.path.normpath(home.expand(name.strip())) for name in named]
    return next(filter(os.path.isabs, paths), paths[-1])
