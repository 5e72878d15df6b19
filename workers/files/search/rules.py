"""Patterns in the syntax of .gitignore.

As in git, a rule judges one entry and says nothing of what is inside it; the walk applies a folder's
verdict by not entering. pathspec's patterns also match everything below a folder, so `!src` would
bring back a `src/debug.log` that an outer file ignores. That is why wcmatch translates them here.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from wcmatch import glob

_TRAILING_SPACES = re.compile(r"(?<!\\) +$")
_WILDCARDS = re.compile(r"\[.*\]|\\.|[*?/]")


@dataclass(frozen=True)
class _Rule:
    regex: str
    excludes: bool
    anchored: bool  # Judges the path from the rules' folder, and otherwise only the name.
    folders_only: bool
    name_regex: str | None  # What the entry's own name must match; None if any name could.
    folder_hint: str  # Text, in lower case, that is in the folder of every match,
    name_hint: str  # and in its name.


class Rules:
    def __init__(self, folder: str, lines: Iterable[str], *, ignore_case: bool = False) -> None:
        self._prefix_length = len(folder.rstrip("/")) + 1
        self._flags = re.IGNORECASE if ignore_case else re.NOFLAG
        self._rules = [rule for line in lines if (rule := _parse(line))]
        # Most entries match no rule at all, and two searches show that faster than one for each rule.
        # A name is far quicker to rule out than a path that `**` has to be tried along.
        self._any_name = self._union(rule.name_regex for rule in self._rules if rule.name_regex)
        self._any_path = self._union(rule.regex for rule in self._rules if not rule.name_regex)
        self._by_name_hint = defaultdict[str, list[_Rule]](list)
        for rule in self._rules:
            self._by_name_hint[rule.name_hint].append(rule)

    def may_match(self, folder: str, files: list[str]) -> bool:
        """False only if no rule matches a file of these names in `folder`."""
        names, folder = "/".join(files), folder[self._prefix_length :]
        if self._flags and not (names.isascii() and folder.isascii()):
            return True  # `lower` and the regular expressions differ on some letters.
        return any(
            not rule.name_regex or any(map(re.compile(rule.name_regex, self._flags).fullmatch, files))
            for hint in filter(names.lower().__contains__, self._by_name_hint)
            for rule in self._by_name_hint[hint]
            if not rule.folders_only and rule.folder_hint in folder.lower()
        )

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether the last rule that matches excludes `path`, or None if none matches."""
        relative, name = path[self._prefix_length :], path.rpartition("/")[2]
        if self._any_name.fullmatch(name) or self._any_path.fullmatch(relative):
            for rule in reversed(self._rules):
                applies = is_folder or not rule.folders_only
                if applies and re.fullmatch(rule.regex, relative if rule.anchored else name, self._flags):
                    return rule.excludes
        return None

    def _union(self, regexes: Iterable[str]) -> re.Pattern[str]:
        return re.compile("|".join(regexes) or "(?!)", self._flags)


@functools.lru_cache(maxsize=4096)  # Every search brings the same lines again.
def _parse(line: str) -> _Rule | None:
    line = _TRAILING_SPACES.sub("", line.removesuffix("\r"))
    pattern = line.removeprefix("!").removesuffix("/")
    has_dangling_escape = pattern.replace("\\\\", "").endswith("\\")  # For git, this matches nothing.
    if line.startswith("#") or not pattern.strip("/") or has_dangling_escape:
        return None
    if pattern.endswith("/**"):
        pattern += "/*"  # What is inside the folder, without the folder itself.
    is_anchored, name = "/" in pattern, pattern.rpartition("/")[2]
    is_telling = not is_anchored or (name.strip("*") and not {"[", "]", "\\"} & set(pattern))
    regex, name_regex = _translated(pattern.removeprefix("/")), _translated(name) if is_telling else None
    return _Rule(
        regex, not line.startswith("!"), is_anchored, line.endswith("/"), name_regex, *_hints(pattern)
    )


def _hints(pattern: str) -> tuple[str, str]:
    def longest_text(part: str) -> str:
        return max(filter(str.isascii, _WILDCARDS.split(part)), key=len, default="").lower()

    if re.search(r"\[.*/.*\]|\\/", pattern):  # Such a slash may not end a folder's name.
        return "", ""
    folder, _, name = pattern.rpartition("/")
    return longest_text(folder), longest_text(name)


def _translated(pattern: str) -> str:
    [regex], _ = glob.translate(pattern, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.CASE)
    return regex
