"""The package registries that commands reach unasked in `sandboxed` mode."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..settings.hosts import host_of

_PUBLIC = frozenset({
    "pypi.org", "files.pythonhosted.org", "download.pytorch.org",
    "registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org", "jsr.io", "npm.jsr.io",
    "crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org",
    "proxy.golang.org", "sum.golang.org",
    "conda.anaconda.org", "repo.anaconda.com",
    "repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "services.gradle.org",
    "rubygems.org", "index.rubygems.org", "repo.packagist.org", "api.nuget.org", "pub.dev",
    "repo.hex.pm", "builds.hex.pm", "hackage.haskell.org", "cloud.r-project.org", "cran.r-project.org",
})  # fmt: skip
# Anyone can receive data at these, so only git may reach them unasked, and only to fetch.
CODE_HOSTS = frozenset({"github.com", "gitlab.com", "codeberg.org", "bitbucket.org"})
# The user's own files. A project's could be written by a command.
_FILES = (
    "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf", "/etc/uv/uv.toml", "~/.config/uv/uv.toml",
    "~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml", "~/.cargo/config.toml", "~/.condarc", "~/.config/go/env",
)  # fmt: skip
_VARIABLE = (
    r"(?i)(pip|uv)_\w*(index|links)\w*|(\w*npm|yarn)_\w*registry\w*|cargo_registries_\w+_index|goproxy"
)
_NO_REGISTRY = r"\s*([#;]|(https?[-_]?)?proxy)"


def registries(env: Mapping[str, str]) -> frozenset[str]:
    texts = [value for name, value in env.items() if re.fullmatch(_VARIABLE, name)]
    for name in (*_FILES, env.get("PIP_CONFIG_FILE", "")):
        with contextlib.suppress(OSError):
            lines = Path(os.path.expanduser(name)).read_text("utf-8-sig", "replace").splitlines()
            texts += (line for line in lines if not re.match(_NO_REGISTRY, line, re.IGNORECASE))
    urls = re.findall(r"""https?://[^\s"',|]+""", "\n".join(texts))
    return _PUBLIC | frozenset(filter(None, map(host_of, urls)))
