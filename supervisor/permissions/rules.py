"""Permission rules (allow, ask and deny): reading them, and what each matches."""

import contextlib
import fnmatch
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec

from ..settings.hosts import host_of, plain_host, without_port
from ..settings.layers import Layer
from ..settings.project import PROJECT_FOLDER
from ..settings.schema import GLOB_PREFIX, RULE
from ..tool_names.aliases import tools_in_rule
from ..workspace.paths import Mirror
from .copies import copies_of, original_of

Action = Literal["allow", "ask", "deny"]

OUTSIDE = "outside_sandbox"
ANY_NETWORK_TOOL = "network"

_GLOB_SIGN = re.compile(r"[*?[\\]")


class Rule(msgspec.Struct, frozen=True):
    action: Action
    text: str
    source: str
    tools: tuple[str, ...]  # Our own names, which may hold wildcards.
    pattern: str | None  # None covers every call.
    bases: tuple[str, ...] = ()  # The folders that a relative path may start from.
    is_users: bool = True
    mirrors: tuple[Mirror, ...] = ()  # It covers the same paths in these worktrees, the outermost first.
    is_mounted: bool = False  # Though it only asks, the sandbox holds it as it does a deny rule.

    def __str__(self) -> str:
        return f"the {self.action} rule {self.text} in {self.source}"

    def is_for(self, *tools: str) -> bool:
        return any(fnmatch.fnmatchcase(tool, ours) for tool in tools for ours in self.tools)

    @property
    def program(self) -> str:
        return os.path.basename(re.split(r"[\s*?]|:\*", (self.pattern or "").lstrip("*? "))[0])

    def matches_command(self, text: str) -> bool:
        if self.pattern is None:
            return True
        # Allowing `ls:*` must not allow lsof. A restriction errs the other way.
        rest = " *" if self.action == "allow" else "*"
        pattern = self.pattern[:-2] + rest if self.pattern.endswith(":*") else self.pattern
        return _matches(text, pattern) or (pattern.endswith(" *") and _matches(text, pattern[:-2]))

    def matches_host(self, host: str) -> bool:
        """A pattern without a port covers every port."""
        if self.pattern is None:
            return True
        pattern = self.pattern.removeprefix("domain:").strip().lower()
        pattern = (host_of(pattern) or pattern) if "://" in pattern else pattern
        name = without_port(pattern)
        port = pattern.removeprefix(f"[{name}]").removeprefix(name)
        with contextlib.suppress(UnicodeError):
            name = plain_host(name)
        is_default = port in (":80", ":443") and host == without_port(host)
        return _matches(without_port(host), name) and (
            port in ("", ":*") or is_default or host.endswith(port)
        )

    def matches_path(self, path: Path, *, or_below: bool = False) -> bool:
        """With `or_below`, a folder also matches if it holds the place that the pattern starts from."""
        if self.pattern is None:
            return True
        originals = itertools.accumulate(
            reversed(self.mirrors), lambda p, mirror: mirror.back(p), initial=path
        )
        matches = self._matches_glob if self._glob else self._matches_wildcards
        copied = [] if self.action == "allow" else [Path(original_of(str(path)))]
        return any(matches(one, or_below) for one in dict.fromkeys([*originals, *copied]))

    def path_matcher(self) -> Callable[[str], object]:
        """The same test, quick enough for every name in a tree."""
        if self._glob:
            # Most patterns end in a name or a suffix, which rules out most paths cheaply.
            ending = re.split(r"[*?\]\\/]", self._glob[1].removesuffix("/**"))[-1]
            return lambda path: ending in path and self.matches_path(Path(path))
        forms = (form for pattern in self._absolute(self.pattern or "**") for form in _forms(pattern))
        match = re.compile("|".join(fnmatch.translate(form.replace("[", "[[]")) for form in forms)).match
        if self.action == "allow":
            return match
        return lambda path: match(path) or (PROJECT_FOLDER in path and match(original_of(path)))

    def starts(self) -> list[Path]:
        """The deepest paths that hold all that it can match."""
        if self._glob:
            return list(map(Path, self._with_copies(self._glob[0])))
        return [
            Path(re.sub(r"[^/]*[*?].*", "", one, flags=re.S))
            for one in self._with_copies(self.pattern or "**")
        ]

    def ignore_lines(self) -> list[str]:
        """Its paths, in the syntax of .gitignore."""
        if not self._glob:
            return [as_ignore_line(pattern) for pattern in self._with_copies(self.pattern or "**")]
        folder, rest = self._glob
        starts = (_GLOB_SIGN.sub(r"\\\g<0>", start) for start in self._with_copies(folder))
        return [str(Path(start, rest)) for start in starts]

    @property
    def _glob(self) -> tuple[str, str] | None:
        """Of a `glob:` pattern, the literal start and the rest."""
        if not (self.pattern and self.pattern.startswith(GLOB_PREFIX)):
            return None
        names = Path(self.pattern.removeprefix(GLOB_PREFIX)).parts
        literal = list(itertools.takewhile(lambda name: not _GLOB_SIGN.search(name), names))
        return str(Path(*literal)), "/".join(names[len(literal) :])

    def _matches_glob(self, path: Path, or_below: bool) -> bool:
        from wcmatch import glob  # Slow to import, and most rules do without it.

        folder, rest = self._glob or ("", "")
        # As with wildcards, `a/**` also means `a`, and a folder's name covers what is in it.
        forms = (rest.removesuffix("/**"), f"{rest}/**")
        for start in map(Path, self._absolute(folder)):
            if path.is_relative_to(start) and rest in ("", "**"):
                return True
            if or_below and start.is_relative_to(path):
                return True
            if start in path.parents and glob.globmatch(
                path.relative_to(start), forms, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.CASE
            ):
                return True
        return False

    def _matches_wildcards(self, path: Path, or_below: bool) -> bool:
        for pattern in self._absolute(self.pattern or "**"):
            start = re.split(r"[*?]", pattern)[0]
            if any(_matches(str(path), form) for form in _forms(pattern)) or (
                or_below and start.startswith(f"{path}/")
            ):
                return True
        return False

    def _with_copies(self, pattern: str) -> list[str]:
        written = self._absolute(pattern)
        copies = () if self.action == "allow" else (copy for one in written for copy in copies_of(one))
        return list(dict.fromkeys([*written, *copies]))

    def _absolute(self, pattern: str) -> list[str]:
        pattern = os.path.expanduser(pattern)
        written = [os.path.normpath("/" + os.path.join(base, pattern).lstrip("/")) for base in self.bases]
        real_home = os.path.realpath(home := os.path.expanduser("~"))
        written += [real_home + one.removeprefix(home) for one in written if one.startswith(f"{home}/")]
        for mirror in self.mirrors:
            written += [str(mirror.forth(Path(one))) for one in written]
        return list(dict.fromkeys(written))


def read_rules(layers: Iterable[Layer], workspace: Path) -> list[Rule]:
    return [rule for layer in layers for rule in _rules_of(layer, workspace)]


def rule_in(
    text: str, action: Action, source: str, bases: tuple[str, ...], is_users: bool = True
) -> Rule | None:
    if not (match := RULE.fullmatch(text.strip())) or "\0" in text:
        return None
    tools = tuple(tool for name in match[1].split("|") for tool in tools_in_rule(name.replace(".*", "*")))
    return Rule(action, text, source, tools, match[2], bases, is_users)


def rules_for_a_turn(layer: Layer, workspace: Path) -> tuple[Rule, ...]:
    """Those of a skill or a command. None of them can allow leaving the sandbox."""
    return tuple(msgspec.structs.replace(rule, is_users=False) for rule in _rules_of(layer, workspace))


def _rules_of(layer: Layer, workspace: Path) -> Iterator[Rule]:
    bases, is_users = (str(layer.project or workspace),), layer.project is None
    for action, texts in layer.values.get("permissions", {}).items():
        # Their form was checked when the file was read.
        yield from filter(None, (rule_in(text, action, layer.source, bases, is_users) for text in texts))
    for action, hosts in layer.values.get("network", {}).items():
        for host in hosts:
            yield Rule(action, f"{host} (network)", layer.source, (ANY_NETWORK_TOOL,), host, bases, is_users)


def as_ignore_line(pattern: str) -> str:
    """In a rule, `*` also crosses folders."""
    names = pattern.replace("\\", "\\\\").replace("[", "\\[").split("/")
    return "/".join(f"**/{name}" if "*" in name and name != "**" else name for name in names)


def _forms(pattern: str) -> set[str]:
    """`a/**/b` also means `a/b`, `a/**` also means `a`, and a folder's name covers what is in it."""
    spellings = (pattern, pattern.replace("/**/", "/"))
    return {form for one in spellings for form in (one, one.removesuffix("/**"), f"{one}/*")}


def _matches(text: str, pattern: str) -> bool:
    """Only `*` and `?` are special."""
    return fnmatch.fnmatchcase(text, pattern.replace("[", "[[]"))
