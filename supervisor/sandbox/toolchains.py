"""Toolchains in the home folder: the usual roots, and what is behind the programs on PATH."""

import os
import re
from collections.abc import Iterator, Mapping

from ..workspace.home import Home, entries_of, text_of

# Below a home. A folder that also holds credentials is listed by its parts.
_ROOTS = {
    "pyenv": (".pyenv", ".python-version"),
    "Python": (".local/lib", ".local/include", ".virtualenvs", ".local/share/virtualenvs", "Library/Python"),
    "uv": (".local/share/uv/python", ".local/share/uv/tools"),
    "pipx": (".local/pipx/venvs", ".local/pipx/shared",
             ".local/share/pipx/venvs", ".local/share/pipx/shared"),
    "conda": ("miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".conda/envs",
              ".conda/environments.txt", ".local/share/mamba", ".pixi/envs"),
    "nvm": (".nvm", ".config/nvm", ".nvmrc", ".node-version"),
    "fnm": (".fnm", ".local/share/fnm", "Library/Application Support/fnm"),
    "volta": (".volta",),
    "Node": (".local/share/pnpm", "Library/pnpm", ".bun/install/global", ".config/yarn/global"),
    "rustup": (".rustup", ".cargo/bin", ".cargo/env"),
    "go": ("go/bin", "sdk", ".goenv", ".gvm"),
    "sdkman": (".sdkman", ".jdks", ".jenv", ".m2/toolchains.xml", ".m2/wrapper"),
    "asdf": (".asdf", ".tool-versions", ".asdfrc"),
    "mise": (".local/share/mise", ".local/state/mise/trusted-configs"),
    "Ruby": (".rbenv", ".rvm", ".rubies", ".gem/ruby", ".local/share/gem/ruby"),
    "nix": (".nix-profile", ".local/state/nix/profiles"),
    "others": (".ghcup", ".opam", ".elan", ".juliaup", ".julia/juliaup", ".linuxbrew"),
    "browsers": (".cache/ms-playwright", "Library/Caches/ms-playwright", ".cache/puppeteer"),
    "fonts": (".fonts", ".local/share/fonts"),
}  # fmt: skip
# Each names such a root, or a list of them.
_VARIABLES = (
    "PYENV_ROOT", "VIRTUAL_ENV", "PYTHONPATH", "UV_PYTHON_INSTALL_DIR", "UV_TOOL_DIR", "PIPX_HOME",
    "CONDA_PREFIX", "MAMBA_ROOT_PREFIX", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "PNPM_HOME", "NODE_PATH",
    "RUSTUP_HOME", "GOROOT", "SDKMAN_DIR", "JAVA_HOME", "ANDROID_HOME", "ASDF_DIR", "ASDF_DATA_DIR",
    "MISE_DATA_DIR", "RBENV_ROOT", "GEM_HOME", "PLAYWRIGHT_BROWSERS_PATH", "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
    "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "PIP_CONSTRAINT", "PIP_FIND_LINKS",
)  # fmt: skip
_PROGRAM_VARIABLES = ("CONDA_EXE", "MAMBA_EXE", "BOSUN_CHROME")
# With one of these beside `bin`, the whole folder is an installation. Otherwise it may be anybody's project.
_MARKS = ("pyvenv.cfg", "conda-meta", "release", "pkg/tool", "bin/cache/dart-sdk")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share")
_SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")


def usual_roots(home: Home) -> list[str]:
    return [place for names in _ROOTS.values() for name in names for place in home.places(name)]


def program_folders(env: Mapping[str, str], home: Home) -> list[str]:
    folders = map(home.expand, env.get("PATH", "").split(os.pathsep))
    return [os.path.normpath(folder) for folder in dict.fromkeys(folders) if os.path.isabs(folder)]


def toolchains_named_in(env: Mapping[str, str], home: Home) -> Iterator[str]:
    named = (home.expand(one) for name in _VARIABLES for one in env.get(name, "").split(os.pathsep))
    yield from filter(os.path.isabs, named)
    for name in _PROGRAM_VARIABLES:
        if os.path.isabs(program := home.expand(env.get(name, ""))):
            yield from installation_of(program, home)
    if os.path.isabs(chrome := home.expand(env.get("BOSUN_CHROME", ""))):
        yield os.path.dirname(os.path.realpath(chrome))
    for folder in program_folders(env, home):
        if folder not in _SYSTEM_PROGRAMS:
            yield from _around_programs(folder, home)
            yield from _behind_programs(folder, home)


def installation_of(program: str, home: Home) -> Iterator[str]:
    """What a program needs around it, both where it is named and where its links lead."""
    yield program
    for path in dict.fromkeys([program, os.path.realpath(program)]):
        before, modules, _ = path.partition("/node_modules/")
        if modules:
            yield f"{before}/node_modules"
        elif os.path.basename(folder := os.path.dirname(path)) in ("bin", "libexec"):
            yield from _around_programs(folder, home)


def base_python(venv: str, home: Home) -> Iterator[str]:
    if found := re.search(r"(?m)^home\s*=\s*(/.*?)\s*$", text_of(f"{venv}/pyvenv.cfg")):
        prefix = os.path.dirname(found[1])
        if os.path.basename(found[1]) == "bin":
            yield from (found[1], *_beside_bin(prefix, home))


def _around_programs(folder: str, home: Home) -> Iterator[str]:
    yield folder
    prefix, name = os.path.split(os.path.realpath(folder))
    if name == ".bin":
        yield from [prefix] * prefix.endswith("/node_modules")
    elif name in ("bin", "sbin", "condabin", "libexec"):
        yield from _beside_bin(prefix, home)
        yield from base_python(prefix, home)


def _beside_bin(prefix: str, home: Home) -> list[str]:
    if home.is_too_wide(real := os.path.realpath(prefix)) or not home.holds(real):
        return []
    is_installation = any(os.path.exists(f"{prefix}/{mark}") for mark in _MARKS)
    return [prefix] if is_installation else [f"{prefix}/{name}" for name in _BESIDE_BIN]


def _behind_programs(folder: str, home: Home) -> Iterator[str]:
    """Links into the folders of pipx, uv or npm, and the interpreters of scripts."""
    real = os.path.realpath(folder)
    if home.is_too_wide(real):
        return
    has_scripts = home.is_too_wide(os.path.dirname(real)) and home.holds(real)  # As ~/bin and ~/.local/bin.
    for entry in entries_of(folder):
        if entry.is_symlink():
            stays = "/" not in os.readlink(entry.path)
            target = "" if stays else os.path.realpath(entry.path)
            if home.holds(target) and os.path.isfile(target) and os.access(target, os.X_OK):
                yield from installation_of(entry.path, home)
        elif has_scripts and (found := re.match(r"#! ?(/\S+)", text_of(entry.path, 256))):
            yield from installation_of(found[1], home) if home.holds(found[1]) else ()
