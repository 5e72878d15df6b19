"""The configuration of git and of package managers. A file with credentials is shown as a copy without them.

Hiding such a file whole would send the names of private packages to the public registry.
"""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...protocol.system.atomic import replace_file
from ..processes.environment import find_program
from ..storage.locks import hold_until_exit
from ..workspace.home import Home, text_of
from .git_config import users_config_files, with_includes_moved

CARGO = "CARGO_HOME"
# Below a home, with the variable that makes the tool read another file.
_FILES = {
    ".pip/pip.conf": "PIP_CONFIG_FILE",
    ".config/pip/pip.conf": "PIP_CONFIG_FILE",
    "Library/Application Support/pip/pip.conf": "PIP_CONFIG_FILE",
    ".config/uv/uv.toml": "UV_CONFIG_FILE",
    ".config/uv/.python-version": None,
    ".config/pypoetry/config.toml": None,
    ".config/pdm/config.toml": None,
    ".condarc": "CONDARC",
    ".conda/.condarc": "CONDARC",
    ".config/conda/.condarc": "CONDARC",
    ".mambarc": "MAMBARC",
    ".npmrc": "npm_config_userconfig",
    ".config/pnpm/rc": None,
    ".config/pnpm/config.yaml": None,
    ".yarnrc": None,
    ".yarnrc.yml": None,
    ".bunfig.toml": None,
    ".cargo/config": CARGO,
    ".cargo/config.toml": CARGO,
    ".config/go/env": "GOENV",
    "Library/Application Support/go/env": "GOENV",
    ".m2/settings.xml": None,
    ".gemrc": "GEMRC",
    ".config/mise/config.toml": "MISE_GLOBAL_CONFIG_FILE",
    ".config/git/ignore": None,
    ".config/git/attributes": None,
    ".editorconfig": None,
}
_MAX_INCLUDE_DEPTH = 10  # As in git.
_NAME = r"(?:auth(?!or)|authorization|passw(?:or)?d|passphrase|smtppass|token|secret|credentials?(?![-.\w])|"
_NAME += r"(?<!signing)key(?![a-z])|keyfile|extraheader)"
_SECRET_LINE = re.compile(rf"""(?im)^[ \t#;]*["']?(?:-[ \t]+)?[^\s=\[<]*{_NAME}[\w-]*["']?[ \t]*[=: ].*\n?""")
_SECRET_PAIR = re.compile(rf"""(?i)(?<=[{{,])(\s*["']?[\w-]*{_NAME}[\w-]*["']?\s*[=:]\s*)("[^"]*"|'[^']*')""")
_SECRET_ELEMENT = re.compile(
    r"(?is)<(password|passphrase|privateKey|httpHeaders|[\w.-]*(?:token|secret|password))>.*?</\1>"
)
_USER_IN_URL = re.compile(r"""(?i)(https?://|socks\w*://)[^\s/"']*@""")
_TOKEN_IN_URL = re.compile(r"(?<=\w)/t/[\w-]+(?=/)")  # As conda's channels have it.
_NAMED_FILE = re.compile(
    r"(?im)^\s*(?:cert|cafile|cainfo|ssl_verify|httpsCaFilePath|find-links|constraint)"
    r"""\s*[=: ]\s*["']?([~/][^"'\r\n]*)"""
)


class ToolConfig(NamedTuple):
    path: str
    real: str
    variable: str | None
    copy: str | None  # None if it is shown as it is.
    is_gits: bool = False


def tool_configs(env: Mapping[str, str], home: Home, copies: str) -> list[ToolConfig]:
    files = {home.places(name)[0]: variable for name, variable in _FILES.items() if home.names}
    for name, value in env.items():
        variable = name.lower() if name.lower().startswith("npm_") else name
        if variable in _FILES.values() and os.path.isabs(value):
            files[f"{value}/config.toml" if variable == CARGO else value] = variable
    gits = users_config_files(env, home)
    configs = [
        ToolConfig(path, os.path.realpath(path), variable, _copy_of(path, copies), path in gits)
        for path, variable in (files | dict.fromkeys(gits)).items()
        if os.path.isfile(path)
    ]
    # Mamba fails if it can neither read nor make its list of environments.
    if not os.path.exists(listing := home.expand("~/.conda/environments.txt")) and any(
        find_program(name, env) for name in ("micromamba", "mamba")
    ):
        configs.append(ToolConfig(listing, os.path.realpath(listing), None, stored_copy(listing, "", copies)))
    return configs


def git_variables(env: Mapping[str, str], home: Home, copies: str) -> dict[str, str]:
    """They lead git to copies, for a back end that cannot put one in a file's place."""

    def text_for(file: str, depth: int = 0) -> str:
        if depth > _MAX_INCLUDE_DEPTH or not os.path.isfile(file):
            return ""
        text = without_credentials(text_of(file))
        return with_includes_moved(text, file, home, lambda one: copy_of(one, depth + 1))

    def copy_of(file: str, depth: int = 0) -> str:
        return stored_copy(file, text, copies) if (text := text_for(file, depth)) else os.devnull

    usual = (home.places(name)[0] for name in (".config/git/config", ".gitconfig") if home.names)
    files = [env["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in env else usual
    joined = "".join(map(text_for, files))  # `git config --global` follows no include.
    system = {name: copy_of(env[name]) for name in ["GIT_CONFIG_SYSTEM"] if name in env}
    return {"GIT_CONFIG_GLOBAL": stored_copy("gitconfig", joined, copies), **system}


def files_named_in(config: ToolConfig, home: Home) -> Iterator[str]:
    """Certificates, mostly."""
    return (home.expand(name.strip()) for name in _NAMED_FILE.findall(text_of(config.path)))


def without_credentials(text: str) -> str:
    text = _TOKEN_IN_URL.sub("", _USER_IN_URL.sub(r"\1", text))
    if text.lstrip().startswith("<"):
        return _SECRET_ELEMENT.sub("", text)
    return _SECRET_PAIR.sub(r'\1""', _SECRET_LINE.sub("", text))


def _copy_of(path: str, copies: str) -> str | None:
    clean = without_credentials(text := text_of(path))
    if clean == text and not path.endswith("npmrc"):  # That one is hidden by its name.
        return None
    return stored_copy(path, clean, copies)


def stored_copy(path: str, text: str, copies: str) -> str:
    content = text.encode(errors="surrogateescape")
    folder = f"{copies}/{hashlib.sha256(content).hexdigest()[:16]}"
    hold_until_exit(Path(copies).parents[1], os.path.basename(folder), Path(folder))
    if not os.path.exists(copy := f"{folder}/{os.path.basename(path)}"):
        try:
            os.makedirs(folder, mode=0o700, exist_ok=True)
            replace_file(copy, content, new_mode=0o600, syncs=False)
        except OSError:
            return os.devnull
    return copy
