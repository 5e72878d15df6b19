"""The local paths that git's configuration names. The files are read here, so that a launch starts no git."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import unquote

from ..git.client import Repository
from ..workspace.home import Home, entries_of, text_of

_LINE = re.compile(r'\s*(?:\[\s*([\w-]+)(?:"(?:\\.|[^"])*"|[^\]"])*\])?\s*(?:([\w-]+)\s*=(.*))?')
_VALUE = re.compile(r'(?:"(?:\\.|[^"])*"|\\.|[^#;"])*')
_INCLUDES = ("include.path", "includeif.path")
_FOLDERS = ("core.hookspath", "init.templatedir")
_FILES = (
    "core.excludesfile", "core.attributesfile", "commit.template", "blame.ignorerevsfile", "mailmap.file",
    "gpg.allowedsignersfile", "http.sslcainfo", "http.sslcapath",
)  # fmt: skip
_URLS = ("remote.url", "remote.pushurl", "submodule.url")
_MAX_FILES = 100


def users_config_files(env: Mapping[str, str], home: Home) -> list[str]:
    named = [env.get(name, "") for name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")]
    usual = [home.places(name)[0] for name in (".gitconfig", ".config/git/config") if home.names]
    return with_includes([*filter(os.path.isabs, named), *usual], home)


def with_includes(files: Iterable[str], home: Home) -> list[str]:
    """Conditional ones too, whether or not they apply."""
    found = list(files)
    for file in found:
        included = (os.path.join(os.path.dirname(file), home.expand(v)) for v in _values(file, _INCLUDES))
        found += [one for one in included if one not in found and len(found) < _MAX_FILES]
    return found


def with_includes_moved(text: str, file: str, home: Home, move: Callable[[str], str]) -> str:
    """A file's text, for a copy that includes other files in place of those that it names."""
    lines, section = list[str](), ""
    for line in re.sub(r"\\\r?\n", "", text).splitlines():
        if found := _LINE.match(line):
            section = found[1] or section
            if f"{section}.{found[2]}".lower() in _INCLUDES:
                included = os.path.join(os.path.dirname(file), home.expand(_unquoted(found[3])))
                lines.append(f'{line[: found.start(3)]} "{move(included)}"')
                continue
        lines.append(line)
    return "".join(f"{line}\n" for line in lines)


def paths_named_in(files: Iterable[str], home: Home) -> Iterator[str]:
    """Ignore files, hooks, templates and the like."""
    for file in files:
        yield from filter(os.path.isabs, map(home.expand, _values(file, _FILES)))
        for folder in filter(os.path.isabs, map(home.expand, _values(file, _FOLDERS))):
            yield folder
            yield from (
                e.path for one in (folder, f"{folder}/hooks") for e in entries_of(one) if e.is_symlink()
            )


def local_repositories(repository: Repository, home: Home) -> Iterator[str]:
    """The git folders of the remotes and submodules that are on this machine, and the stores they borrow."""
    top, common = str(repository.top), str(repository.common_dir)
    configs = with_includes([f"{common}/config"], home)
    urls = [url for file in configs for url in _values(file, _URLS)]
    remotes = [
        path for file in configs for url in _values(file, _URLS[:1]) if (path := _local(url, top, home))
    ]
    paths = [_local(url, top, home) for url in urls]
    has_remote = any(url for file in configs for url in _values(file, _URLS[:1]))
    for url in _values(f"{top}/.gitmodules", _URLS):
        if url.startswith(("./", "../")):  # From the remote of this repository, or else from itself.
            paths += [_relative_to(base, url) for base in (remotes if has_remote else [top])]
        else:
            paths.append(_local(url, top, home))
    yield from _alternates(f"{common}/objects")
    for path in filter(None, paths):
        forms = (f"{path}/.git", path, f"{path}.git/.git", f"{path}.git")
        if found := next(filter(_is_repository, forms), None):
            yield from _git_folders(found)


def _relative_to(remote: str, url: str) -> str:
    """As git does it, by the text: the `.` that `git clone .` leaves at a remote's end counts as a name."""
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        remote = remote.rpartition("/")[0] if step == ".." else remote
    return os.path.normpath(f"{remote}/{url}")


def _is_repository(path: str) -> bool:
    is_file = path.endswith((".git", ".bundle")) and text_of(path, 16).startswith(("gitdir:", "# v"))
    return is_file or (os.path.isfile(f"{path}/HEAD") and os.path.isdir(f"{path}/objects"))


def _git_folders(path: str) -> Iterator[str]:
    yield path
    if (pointer := text_of(path, 4096)).startswith("gitdir:"):
        path = os.path.join(os.path.dirname(path), pointer.removeprefix("gitdir:").strip())
        path = os.path.join(path, text_of(f"{path}/commondir").strip())
        yield from [path] * _is_repository(path)
    yield from _alternates(f"{path}/objects")


def _alternates(objects: str) -> list[str]:
    found = [objects]
    for store in found:
        lines = text_of(f"{store}/info/alternates").splitlines()
        borrowed = (os.path.join(store, line) for line in lines if line and not line.startswith("#"))
        found += [one for one in borrowed if os.path.isdir(f"{one}/pack") and len(found) < _MAX_FILES]
    return found[1:]


def _local(url: str, top: str, home: Home) -> str | None:
    if url.startswith("file://"):
        return "/" + unquote(url.removeprefix("file://")).partition("/")[2].rstrip("/")
    return None if re.match(r"[^/]*:", url) else os.path.join(top, home.expand(url)).rstrip("/")


def _values(file: str, names: tuple[str, ...]) -> Iterator[str]:
    """A name is a section and a key, without the subsection."""
    section = ""
    for line in re.sub(r"\\\r?\n", "", text_of(file)).splitlines():
        if found := _LINE.match(line):
            section = found[1] or section
            if f"{section}.{found[2]}".lower() in names and (value := _unquoted(found[3])):
                yield value


def _unquoted(written: str) -> str:
    value = _VALUE.match(written)
    return re.sub(r'\\(.)|"', r"\1", value[0].strip()) if value else ""
