"""`/config`: what the model is told of the settings, and the change that it proposes."""

import difflib
import json
import re
from pathlib import Path
from typing import Any

import msgspec

from ...protocol.events import Diff
from ...protocol.system.atomic import lock_directory
from ...protocol.text import valid_text
from ..errors import InvalidCallError, ToolError, UserError
from ..secrets.patterns import PLACEHOLDER
from ..settings.files import write_private
from ..settings.frontmatter import FrontmatterError, split
from ..settings.hooks import EVENTS, hooks_in
from ..settings.layers import FILE_NAMES, Layer, file_values
from ..settings.mcp import definitions_in
from ..settings.schema import Settings
from ..settings.validation import parse_object, read_small_file

SETTINGS = FILE_NAMES[0]
_NAME = r"\w[\w.-]*"
_FILES = re.compile(
    rf"AGENTS\.md|system\.md|(agents|rules|skills)/{_NAME}\.md|skills/{_NAME}(/{_NAME})+"
    rf"|commands/{_NAME}\.(md|sh|py)|hooks/({'|'.join(EVENTS)})/{_NAME}\.(sh|py)"
)
_GUIDE = """\
Change the user's bosun configuration with the configure tool. They approve each change as a diff.
- For settings.json, content is a JSON merge patch: objects are merged, null removes a key, and a list is
replaced whole, so repeat the items that are to stay.
- permissions: {"allow"|"ask"|"deny": ["run_command(git push*)", "read_file(.env)"]}
- hooks: {"PostToolUse": [{"matcher": "Edit|Write", "hooks": [{"command": "...", "timeout": 10}]}]}.
A hook gets JSON on stdin, with tool_name, tool_input.file_path and tool_input.command. Exit code 2 blocks,
and its stderr says why.
- mcp_servers: {"name": {"command": "npx", "args": [], "env": {}}} or {"name": {"url": "https://..."}}
- For these files, content is the whole text: AGENTS.md (standing instructions), commands/<name>.md (a prompt
with $ARGUMENTS), rules/<name>.md, skills/<name>/SKILL.md and agents/<name>.md (both with name and description
in frontmatter)."""


class Proposal(msgspec.Struct, frozen=True):
    path: Path
    before: str | None
    after: str

    def diff(self, call_id: str) -> Diff:
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        return Diff(call_id, valid_text(str(self.path)), added, removed, "\n".join(lines) + "\n")

    def carry_out(self) -> Path | None:
        """Gives where the earlier text is kept."""
        backup = self.path.with_name(f"{self.path.name}.bak")
        with lock_directory(self.path.parent):
            if _text_of(self.path) != self.before:
                raise ToolError(
                    f"{self.path.name} has changed since the user saw the diff. Nothing was saved."
                )
            if self.before is not None:
                write_private(backup, self.before.encode())
            write_private(self.path, self.after.encode())
        return None if self.before is None else backup


def briefing(home: Path) -> str:
    path = home / SETTINGS
    now = json.dumps(_masked(parse_object(read_small_file(path), path)), ensure_ascii=False)
    defaults = msgspec.json.encode(Settings()).decode()
    facts = (f"Hook events: {', '.join(EVENTS)}", f"Defaults: {defaults}", f"Their {SETTINGS} now: {now}")
    return valid_text("\n".join([_GUIDE, *facts]))


def propose(home: Path, name: str, content: str) -> Proposal:
    if name != SETTINGS and not _FILES.fullmatch(name):
        raise InvalidCallError(
            f"configure cannot write {name!r}. Give {SETTINGS}, or a file such as commands/ship.md."
        )
    if PLACEHOLDER in content:
        raise InvalidCallError(
            f"{PLACEHOLDER} stands for a secret. The user has to change that list by hand."
        )
    try:
        before = _text_of(path := home / name)
        after = _patched(before, content, path) if name == SETTINGS else content
        if "/" in name and name.endswith(".md"):
            split(after.encode())
    except FrontmatterError as error:
        raise InvalidCallError(f"Nothing was changed: {name} {error}.") from None
    except (UserError, OSError, UnicodeError) as error:
        raise InvalidCallError(f"Nothing was changed. {error}") from None
    if after == before:
        raise ToolError("That changes nothing.")
    return Proposal(path, before, after)


def _text_of(path: Path) -> str | None:
    return None if (content := read_small_file(path)) is None else content.decode("utf-8-sig")


def _patched(before: str | None, patch: str, path: Path) -> str:
    """bosun must still start afterwards, and with no complaint that it did not have before."""
    old = parse_object((before or "").encode(), path, is_rewritten=True)
    new = _merged(old, parse_object(patch.encode(), Path("The patch")))
    text = json.dumps(new, indent=2, ensure_ascii=False) + "\n"
    if complaints := [one for one in _complaints(text, path) if one not in _complaints(before or "", path)]:
        raise UserError(" ".join(complaints))
    return before if before is not None and new == old else text


def _complaints(text: str, path: Path) -> list[str]:
    warnings: list[str] = []
    layer = Layer(SETTINGS, file_values(text.encode(), path, warnings))
    list(hooks_in(layer.values.get("hooks", {}), SETTINGS, warnings))
    definitions_in([layer], {}, warnings)
    return warnings


def _merged(old: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    base = old if isinstance(old, dict) else {}
    both = base | {key: _merged(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in both.items() if value is not None}


def _masked(value: Any, key: str = "") -> Any:
    match value:
        case dict() if key in ("headers", "env"):
            return dict.fromkeys(value, PLACEHOLDER)
        case dict():
            return {name: _masked(one, name) for name, one in value.items()}
        case list():
            return [_masked(one) for one in value]
        case str() if key.lower().endswith("secret") or (
            re.search(r"://([^/]*@|.*\?)", value) and key.endswith("url")
        ):
            return PLACEHOLDER
        case _:
            return value
