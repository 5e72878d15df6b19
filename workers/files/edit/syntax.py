"""Noticing that an edit has broken a file's syntax. Each parser is imported on first use."""

import ast
import functools
import importlib
import json
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..text import BOM, clip, decode, encode

if TYPE_CHECKING:
    from tree_sitter import Parser

_MAX_BYTES = 2**20
_MAX_QUOTED_BYTES = 160
_BASH_TIMEOUT_S = 5
_SHEBANG = re.compile(r"#!.*\b(python|bash|dash|sh|node)[\d.]*\b")


class _Fault(NamedTuple):
    line: int
    reason: str


_Check = Callable[[str], _Fault | None]


def broken_syntax(path: Path, before: bytes, after: bytes) -> str | None:
    """Where and how, if it parsed before. A template, or a dialect that we cannot parse, never did."""
    if max(len(before), len(after)) > _MAX_BYTES:
        return None
    old, new = (decode(data).removeprefix(BOM).replace("\r\n", "\n") for data in (before, after))
    shebang = _SHEBANG.match(new)
    if not (check := _CHECKS.get(path.suffix.lower()) or (shebang and _CHECKS[_BY_PROGRAM[shebang[1]]])):
        return None
    try:
        if not (fault := check(new)) or check(old):
            return None
    except (ValueError, RecursionError, MemoryError, OSError, subprocess.TimeoutExpired):
        return None  # The parser gave up, which says nothing of the edit.
    lines = new.rstrip("\n").split("\n")
    number = min(max(fault.line, 1), len(lines))
    reason, line = (clip(text.strip(), _MAX_QUOTED_BYTES) for text in (fault.reason, lines[number - 1]))
    return f"line {number}: {reason}\n{number}\t{line}"


def _python(text: str) -> _Fault | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(encode(text).decode(errors="replace"))
    except SyntaxError as error:  # The project's Python may be newer.
        return _Fault(error.lineno or 1, f"{error.msg} (for Python 3.{sys.version_info.minor})")
    return None


def _json(text: str) -> _Fault | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return _Fault(error.lineno, error.msg)
    return None


def _toml(text: str) -> _Fault | None:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).rpartition(" (at ")
        return _Fault(int(line[0]) if (line := re.search(r"\d+", place)) else sys.maxsize, reason)
    return None


def _yaml(text: str) -> _Fault | None:
    """Only parsed, so tags such as CloudFormation's pass, and aliases are not expanded."""
    import yaml

    try:
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.MarkedYAMLError as error:
        since = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        return _Fault(error.problem_mark.line + 1 if error.problem_mark else 1, f"{error.problem}{since}")
    except yaml.YAMLError as error:
        raise ValueError from error
    return None


def _shell(text: str) -> _Fault | None:
    """By bash, which runs nothing with -n. tree-sitter's grammar refuses some valid scripts."""
    command, env = ["bash", "-n", "-O", "extglob"], {"PATH": os.environ.get("PATH", os.defpath)}
    answer = subprocess.run(
        command, input=encode(text), capture_output=True, env=env, timeout=_BASH_TIMEOUT_S
    )
    found = re.search(r"line (\d+): (?!warning)(.*)", decode(answer.stderr))
    return _Fault(int(found[1]), found[2]) if answer.returncode and found else None


@functools.cache
def _parser(package: str, language: str) -> "Parser":
    from tree_sitter import Language, Parser

    return Parser(Language(getattr(importlib.import_module(package), language)()))


def _by_grammar(package: str, language: str = "language") -> _Check:
    def check(text: str) -> _Fault | None:
        data = encode(text) + b"\n"  # Go's grammar wants the last line ended.
        node = _parser(package, language).parse(data).root_node
        if not node.has_error:
            return None
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        reason = f"`{node.type}` is missing" if node.is_missing else "it cannot be parsed from here on"
        return _Fault(data.count(b"\n", 0, node.start_byte) + 1, reason)

    return check


_BY_PROGRAM = {"python": ".py", "bash": ".sh", "dash": ".sh", "sh": ".sh", "node": ".js"}
_CHECKS: dict[str, _Check] = {
    suffix: check
    for suffixes, check in {
        ".py .pyi": _python,
        ".json": _json,
        ".toml": _toml,
        ".yaml .yml": _yaml,
        ".sh .bash": _shell,
        ".js .jsx .mjs .cjs": _by_grammar("tree_sitter_javascript"),
        ".ts .mts .cts": _by_grammar("tree_sitter_typescript", "language_typescript"),
        ".tsx": _by_grammar("tree_sitter_typescript", "language_tsx"),
        ".go": _by_grammar("tree_sitter_go"),
        ".rs": _by_grammar("tree_sitter_rust"),
    }.items()
    for suffix in suffixes.split()
}
