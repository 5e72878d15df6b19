"""The sandbox's own directories: a session's /tmp, and a project's package caches."""

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from .session_tmp import SessionTmp

# The user's own caches stay read-only: a poisoned package there would run outside the sandbox one day.
_CACHES = {
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "CCACHE_DIR": "ccache",
    "COMPOSER_CACHE_DIR": "composer",
    "DENO_DIR": "deno",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-mod",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "PDM_CACHE_DIR": "pdm",
    "PIP_CACHE_DIR": "pip",
    "PRE_COMMIT_HOME": "pre-commit",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
}
_NPM_CREDENTIAL = rb"(?i)auth|password|token|secret|key|://[^/]*@"


def project_name(workspace: Path) -> str:
    """For what bosun keeps of a project in its home."""
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]


class SandboxDirs:
    def __init__(self, home: Path, workspace: Path, session: Path) -> None:
        self.cache = str(home / "caches" / project_name(workspace))
        self.brokers = str(session / "brokers")
        self.session_tmp = tmp = SessionTmp(home, session)
        self.tmp, self.browser, self.empty_file, self.tidy = tmp.path, tmp.browser, tmp.empty_file, tmp.tidy
        self.spool = str(session / "spool")
        self.npm_settings = f"{self.spool}/npmrc"

    def create(self, env: Mapping[str, str]) -> None:
        for folder in (self.spool, self.cache, f"{self.cache}/cargo"):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        self.session_tmp.ensure()
        # Cargo keeps its settings beside its cache.
        users = Path(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "config.toml")
        if users.exists():
            with contextlib.suppress(OSError):
                os.symlink(users, f"{self.cache}/cargo/config.toml")
        # Hiding npm's settings whole would send private package names to the public registry.
        with contextlib.suppress(OSError):
            lines = Path("~/.npmrc").expanduser().read_bytes().splitlines(keepends=True)
            Path(self.npm_settings).write_bytes(
                b"".join(line for line in lines if not re.search(_NPM_CREDENTIAL, line))
            )

    def variables(self, env: Mapping[str, str], hides_npm_settings: bool) -> dict[str, str]:
        caches = {name: f"{self.cache}/{folder}" for name, folder in _CACHES.items()}
        if hides_npm_settings and "npm_config_userconfig" not in map(str.lower, env):
            caches["npm_config_userconfig"] = self.npm_settings
        maven = f"{env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={self.cache}/maven".strip()
        return caches | ({} if " " in self.cache else {"MAVEN_OPTS": maven})
