"""Variables that send what programs write under home to the project's own cache.

The user's own caches stay out of reach: a poisoned package there would run outside the sandbox one day.
"""

import contextlib
import glob
import os
from collections.abc import Iterable, Mapping

from ..workspace.home import Home
from .tool_config import CARGO, ToolConfig

_CACHES = {
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "CCACHE_DIR": "ccache",
    "COMPOSER_CACHE_DIR": "composer",
    "CONDA_ENVS_PATH": "conda-envs",
    "CONDA_PKGS_DIRS": "conda",
    "COREPACK_HOME": "corepack",
    "DENO_DIR": "deno",
    "GOCACHE": "go-build",
    "GOMODCACHE": "go-mod",
    "GOPATH": "go",
    "GRADLE_USER_HOME": "gradle",
    "IPYTHONDIR": "ipython",
    "JUPYTER_RUNTIME_DIR": "jupyter",
    "MPLCONFIGDIR": "matplotlib",
    "NUGET_PACKAGES": "nuget",
    "PDM_CACHE_DIR": "pdm",
    "PIP_CACHE_DIR": "pip",
    "PNPM_HOME": "pnpm-home",
    "PRE_COMMIT_HOME": "pre-commit",
    "TEST_TELEMETRY_DIR": "go-telemetry",  # Go has no other name for it.
    "UV_CACHE_DIR": "uv",
    "UV_PYTHON_BIN_DIR": "uv-python-bin",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "UV_TOOL_DIR": "uv-tools",
    "XDG_CACHE_HOME": "xdg-cache",
    "XDG_STATE_HOME": "xdg-state",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "npm_config_cache": "npm",
    "pnpm_config_store_dir": "pnpm",
}
_SWITCHES = {
    "CONDA_REGISTER_ENVS": "false",
    "UV_LINK_MODE": "copy",  # No link crosses a mount, and uv would warn of that each time.
    "ASTRO_TELEMETRY_DISABLED": "1",  # It stops the build when it cannot save its identifier.
}
# A rehash, as after each `pip install`, fails on read-only shims. Nothing in the sandbox calls for one.
_NO_REHASH = {
    "BASH_FUNC_pyenv-rehash%%": "() { :; }",
    "BASH_FUNC_pyenv%%": '() { [ "${1-}" = rehash ] || command pyenv "$@"; }',
}


def cache_variables(env: Mapping[str, str], cache: str, home: Home) -> dict[str, str]:
    variables = {name: f"{cache}/{folder}" for name, folder in _CACHES.items()}
    variables |= {name: value for name, value in _SWITCHES.items() if name not in env}
    if " " not in cache:
        variables["MAVEN_OPTS"] = f"{env.get('MAVEN_OPTS', '')} -Dmaven.repo.local={cache}/maven".strip()
    if "CONDA_ENVS_DIRS" in env:  # Conda refuses to have both.
        variables["CONDA_ENVS_DIRS"] = f"{variables.pop('CONDA_ENVS_PATH')}:{env['CONDA_ENVS_DIRS']}"
    elif "CONDA_ENVS_PATH" in env:
        variables["CONDA_ENVS_PATH"] += f":{env['CONDA_ENVS_PATH']}"
    if "pyenv" in env.get("PATH", ""):
        variables |= _NO_REHASH
    # What the user has installed already must still be found.
    browsers = filter(os.path.isdir, home.places(".cache/ms-playwright")[:1])
    if "PLAYWRIGHT_BROWSERS_PATH" not in env and (folder := next(browsers, None)):
        variables["PLAYWRIGHT_BROWSERS_PATH"] = folder
    for store in [*filter(None, [env.get("UV_PYTHON_INSTALL_DIR")]), *home.places(".local/share/uv/python")][
        :1
    ]:
        if pythons := sorted(glob.glob(f"{glob.escape(store)}/*/bin"), reverse=True):
            variables["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), *pythons])
    return variables


def config_variables(configs: Iterable[ToolConfig]) -> dict[str, str]:
    """For a back end that cannot put a copy in a file's place."""
    return {one.variable: one.copy for one in configs if one.variable and one.variable != CARGO and one.copy}


def link_cargo_config(cache: str, configs: Iterable[ToolConfig]) -> None:
    """Cargo keeps its settings beside its cache. Commands write there, so no link is followed."""
    if config := next((one for one in reversed(list(configs)) if one.variable == CARGO), None):
        with contextlib.suppress(OSError):
            folder = os.open(f"{cache}/cargo", os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink("config.toml", dir_fd=folder)
                os.symlink(config.copy or config.path, "config.toml", dir_fd=folder)
            finally:
                os.close(folder)
