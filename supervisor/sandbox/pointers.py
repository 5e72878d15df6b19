"""What a project points to outside itself: links, editable installs, path dependencies and local remotes."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from ..git.client import find_repository
from ..workspace.home import Home, entries_of, text_of
from ..workspace.index import Search, name_index
from .git_config import local_repositories, paths_named_in, with_includes
from .toolchains import base_python, installation_of

_TOML_PATH = r"""\bpath\s*=\s*["']([^"'\n]+)"""
_FILE_URL = r"""\bfile:(?://)?([^\s"'#;]+)"""
_EDITABLE = r"(?m)^[\s-]*(?:(?:-e|--editable|-r|-c|-f|--find-links)[ =]\s*)?((?:\.\.|~)?/[^\s\[#;]+)"
_GO_PATH = r"""(?m)(?:=>|^\s*use|^)\s*"?((?:\.\.)?/[^\s"/][^\s"]*)"""
# A pattern for a file's name, and those for the paths in it.
_MANIFESTS = {
    r"package\.json": (r'"(?:file:(?://)?|link:|portal:|(?=\.\./))([^"\n]+)"',),
    r"pnpm-workspace\.yaml": (r"""(?:link|file):([^\s"']+)""",),
    r"Cargo\.toml|Pipfile|pixi\.toml": (_TOML_PATH,),
    r"pyproject\.toml": (_TOML_PATH, _FILE_URL),
    r"requirements.*\.(txt|in)|environment\.ya?ml": (_EDITABLE, _FILE_URL),
    r"go\.(mod|work)": (_GO_PATH,),
    r"Gemfile|pubspec\.yaml": (r"""\bpath:\s*["']?([^\s"',]+)""",),
}
_MANIFEST = re.compile("|".join(_MANIFESTS))
ENVIRONMENTS = (".venv", "venv", "node_modules")
_NAMED_SO = re.compile(
    rf"/(?:{'|'.join([*_MANIFESTS, *map(re.escape, ENVIRONMENTS)])}|pyvenv\.cfg)/", re.DOTALL
)
_POINTING = Search(
    lambda entry: (
        entry.name in ENVIRONMENTS or (not entry.is_folder and _NAMED_SO.fullmatch(f"/{entry.name}/"))
    ),
    _NAMED_SO.search,
    picks_links=True,
)
_SEARCH_S = 3
_MAX_POINTERS = 200


async def pointers_of(folder: Path, environments: list[str], home: Home) -> list[str]:
    """Paths as they are written. `environments` are Python's that the user has activated."""
    found: list[str] = []
    if repository := find_repository(folder):
        configs = with_includes([f"{repository.common_dir}/config"], home)
        # Its own is shown with the git directory. As a mount of its own, git could not replace it.
        found += (one for one in configs if not Path(one).is_relative_to(repository.common_dir))
        found += [*paths_named_in(configs, home), *local_repositories(repository, home)]
        found += [one.path for one in entries_of(f"{repository.common_dir}/hooks") if one.is_symlink()]
    for prefix in environments:
        found += _of_environment(prefix, home)
    if not home.is_too_wide(str(folder)):
        for path in await name_index.find(_POINTING, [folder], limit_s=_SEARCH_S):
            found += _of_entry(path, home)
    return _with_theirs(found, str(folder), home)


def _with_theirs(found: list[str], folder: str, home: Home) -> list[str]:
    """A dependency has dependencies of its own."""
    pointers: list[str] = []
    seen: set[str] = set()
    for path in found:
        if "\0" in path or path in seen or len(pointers) == _MAX_POINTERS:
            continue
        seen.add(path)
        real = os.path.realpath(path)
        if f"{real}/".startswith(f"{folder}/") or home.is_too_wide(real) or not os.path.exists(real):
            continue
        if home.holds(real) or real.startswith("/tmp/") or home.holds(os.path.normpath(path)):
            pointers.append(path)
        if f"{real}/" not in seen:
            seen.add(f"{real}/")
            for entry in entries_of(real):
                found += _of_manifest(entry.path, home) if _MANIFEST.fullmatch(entry.name) else ()
            if os.path.exists(f"{real}/Cargo.toml"):  # It may inherit from its own workspace.
                found += [f"{above}/Cargo.toml" for above in Path(real).parents]
    return pointers


def _of_entry(path: Path, home: Home) -> Iterator[str]:
    if os.path.islink(path):
        yield str(path)
    if path.name in ENVIRONMENTS:
        yield from _of_environment(str(path), home)
    elif path.name == "pyvenv.cfg":
        yield from _of_environment(str(path.parent), home)
    elif _MANIFEST.fullmatch(path.name):
        yield from _of_manifest(str(path), home)


def _of_manifest(path: str, home: Home) -> Iterator[str]:
    (folder, name), text = os.path.split(path), text_of(path)
    for names, patterns in _MANIFESTS.items():
        for pattern in patterns if re.fullmatch(names, name) else ():
            for written in re.findall(pattern, text):
                yield os.path.join(folder, home.expand(unquote(written)))


def _of_environment(prefix: str, home: Home) -> Iterator[str]:
    if prefix.endswith("/node_modules"):
        scopes = [prefix, *(one.path for one in entries_of(prefix) if one.name.startswith("@"))]
        yield from (one.path for scope in scopes for one in entries_of(scope) if one.is_symlink())
        return
    yield from base_python(prefix, home)
    if os.path.islink(python := f"{prefix}/bin/python"):
        yield from installation_of(python, home)
    for packages in glob.glob(f"{glob.escape(prefix)}/lib/python*/site-packages"):
        for entry in entries_of(packages):
            if entry.name.endswith((".pth", ".egg-link")):
                lines = map(str.strip, text_of(entry.path).splitlines())
                yield from (os.path.join(packages, line) for line in lines if line.startswith(("/", "..")))
            elif entry.name.endswith(".dist-info"):
                origin = text_of(f"{entry.path}/direct_url.json")
                if re.search(r'"editable":\s*true', origin):
                    yield from map(unquote, re.findall(r'"file://(/[^"]+)', origin))
