"""YAML frontmatter in Markdown, as people write it, which is often not quite YAML."""

import contextlib
import functools
import re
import textwrap
from typing import Any

import yaml

from ...protocol.text import valid_text

_PARTS = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(
    r"^['\"]?([\w-]+)['\"]? *:[ \t]*(.*?)(?=^['\"]?[\w-]+['\"]? *:(?:\s|$)|\Z)", re.DOTALL | re.MULTILINE
)
# YAML would take the end of "Fixes issue #12" for a comment.
_WITH_A_NUMBER_SIGN = re.compile(r"^(description): +([^'\"|>\n].* #\S.*)$", re.MULTILINE)
_ITEM = re.compile(r"(?:[^,\s({]|\([^)]*\)|\{[^}]*\})+")
_FLAGS: dict[str, bool] = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0", ""), False),
}
# Other names do recur, in the example dialogues of a description that is not indented.
_LIMITING_FIELDS = frozenset({
    "tools", "allowed-tools", "disallowedTools", "commands", "permission", "permissionMode", "read_only",
    "mcp_servers", "hooks", "agents", "paths", "globs", "disable-model-invocation", "members",
    "disallowed-tools", "maxTurns",
})  # fmt: skip
_MAX_FIELD_CHARS = 50_000
_MAX_EXPANDED_CHARS = 1_000_000  # A few dozen aliases can stand for gigabytes.


class FrontmatterError(Exception):
    """The message completes a sentence that begins with the file's name."""


class _Loader(yaml.BaseLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._chars, self._chars_in = 0, dict[yaml.Node | None, int]()

    def compose_node(self, parent: yaml.Node | None, index: int) -> yaml.Node | None:
        before = self._chars
        node = super().compose_node(parent, index)
        # Only an alias gives a node again.
        self._chars += self._chars_in.get(node) or 1 + len(node.value if node else "")
        self._chars_in[node] = self._chars - before
        if self._chars > _MAX_EXPANDED_CHARS:
            raise FrontmatterError(
                f"has YAML aliases that stand for over {_MAX_EXPANDED_CHARS:,} characters. Use fewer"
            )
        return node

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        """An escape can stand for half a character, and JSON writes an emoji as two."""
        text = super().construct_scalar(node)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@functools.lru_cache(maxsize=1024)  # Some files are read for the trust screen first.
def split(content: bytes) -> tuple[dict[str, Any], str]:
    """The fields, whose values are text or collections of it, and the body."""
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise FrontmatterError("is not UTF-8. Save it again as that") from None
    if not text.lstrip().startswith("---"):
        return {}, text.strip()
    if not (parts := _PARTS.match(text)):
        raise FrontmatterError("has no line of --- to close its frontmatter")
    if len(parts[1]) > _MAX_FIELD_CHARS:
        raise FrontmatterError(f"has more than {_MAX_FIELD_CHARS:,} characters of frontmatter")
    block = textwrap.dedent(parts[1])
    _refuse_repeats(block, first_line=text.count("\n", 0, parts.start(1)) + 1)
    return _fields_in(block) | dict(_WITH_A_NUMBER_SIGN.findall(block)), parts[2].strip()


def text_of(fields: dict[str, Any], name: str) -> str:
    if not isinstance(value := fields.get(name, ""), str):
        raise FrontmatterError(f"must give {name} as text. Put it in quotes")
    return value.strip()


def prose_of(fields: dict[str, Any], name: str) -> str:
    """On one line. People write `[file] [line]` or `[Beta]`, which YAML takes for a list."""
    value = fields.get(name, "")
    words = f"[{', '.join(map(str, value))}]" if isinstance(value, list) else value
    return " ".join(valid_text(words).split()) if isinstance(words, str) else ""


def flag_of(fields: dict[str, Any], name: str, *, default: bool = False) -> bool:
    if name not in fields:
        return default
    if (flag := _FLAGS.get(text_of(fields, name).lower())) is None:
        raise FrontmatterError(f"must give {name} as true or false")
    return flag


def names_in(fields: dict[str, Any], name: str) -> list[str] | None:
    """From a list, or from text with commas or spaces. None if the field is missing or empty."""
    if (value := fields.get(name, "")) == "":
        return None
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise FrontmatterError(f"must give {name} as a list of names")
    return [found for item in items for found in _ITEM.findall(item)]


def _refuse_repeats(block: str, first_line: int) -> None:
    """YAML would keep the last, and the limit in the first would be lost."""
    lines: dict[str, int] = {}
    for field in _FIELD.finditer(block):
        line = first_line + block.count("\n", 0, field.start())
        if field[1] in _LIMITING_FIELDS and (first := lines.setdefault(field[1], line)) != line:
            raise FrontmatterError(f"has {field[1]} twice, on lines {first} and {line}. Merge the two")


def _fields_in(block: str) -> dict[str, Any]:
    with contextlib.suppress(yaml.YAMLError, RecursionError):
        if isinstance(fields := yaml.load(block, _Loader) or {}, dict):
            return fields
    if re.search(r"(?m)^\s*[^#\s]", _FIELD.sub("", block)):
        raise FrontmatterError("has frontmatter that is not in the form name: value")
    return {field[1]: _value(field) for field in _FIELD.finditer(block)}


def _value(field: re.Match[str]) -> Any:
    """Each field is read alone, so a colon in one description does not cost the others their meaning."""
    try:
        return next(iter(yaml.load(field[0], _Loader).values()))
    except (yaml.YAMLError, RecursionError, AttributeError):
        return " ".join(field[2].split())
