"""Hook definitions, from settings and hook directories. An invalid one is reported, and the others run."""

import fnmatch
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from ...protocol.text import valid_text
from ..errors import did_you_mean
from ..tool_names.aliases import ALIASES
from ..tool_names.builtin import TOOL_NAMES
from .claude_code import DIALECT
from .hosts import plain_url
from .layers import Layer
from .schema import HookEvent
from .sources import Source
from .validation import Unused

EVENTS: tuple[HookEvent, ...] = get_args(HookEvent)

_GUARD: HookEvent = "PreToolUse"
_OWN_TIMEOUT_S, _CLAUDES_TIMEOUT_S = 10, 600
_CLAUDES_SHORTER_S = {"UserPromptSubmit": 30, "SessionEnd": 1.5}
_INTERPRETERS = {
    ".py": "python3",
    **dict.fromkeys((".sh", ".bash"), "bash"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "node"),
    ".zsh": "zsh",
    ".rb": "ruby",
    ".pl": "perl",
}
_OTHER_KEYS = {"script": "path", "allowedEnvVars": "allowed_env_vars"}
_ONLY_NAMES = re.compile(r"[\w ,|-]*", re.ASCII)


class Handler(msgspec.Struct, frozen=True):
    type: Literal["command", "python", "script", "http"] = "command"
    command: str = ""
    args: tuple[str, ...] | None = None  # With these, no shell reads the command.
    path: str = ""
    url: str = ""
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    allowed_env_vars: tuple[str, ...] = ()
    timeout: Annotated[float, Meta(gt=0)] | None = None
    on_error: Literal["allow", "warn", "deny"] = "warn"  # For a guard, `warn` also asks about the call.
    condition: str = msgspec.field(name="if", default="")  # A rule, such as Bash(git *).
    is_unawaited: bool = msgspec.field(name="async", default=False)
    once: bool = False  # In a session.
    sandbox: bool | None = None  # By default, only if it runs the project's code.

    @property
    def file(self) -> str:
        return self.path or self.command if self.type in ("python", "script") else ""

    @property
    def words(self) -> list[str] | None:
        """None if it is a line for the shell."""
        if not self.file:
            return None if self.args is None else [self.command, *self.args]
        interpreter = _INTERPRETERS.get(".py" if self.type == "python" else Path(self.file).suffix)
        start = [interpreter, self.file] if interpreter else [os.path.join(".", self.file)]
        return [*start, *(self.args or ())]

    @property
    def command_line(self) -> str:
        """As a shell would have to be given it, with its variables still to be filled in."""
        if self.type == "http":
            return ""
        words = self.words
        return (
            " ".join(f'"{one}"' if "$" in one else shlex.quote(one) for one in words)
            if words
            else self.command
        )

    def __str__(self) -> str:
        if self.type != "http":
            return valid_text(self.command_line) + " (outside the sandbox)" * (self.sandbox is False)
        details = {"headers": self.headers, "with the values of": self.allowed_env_vars}
        return f"POST {self.url}" + "".join(f" ({k} {', '.join(v)})" for k, v in details.items() if v)


class _Group(msgspec.Struct, frozen=True):
    hooks: list[Any]
    matcher: str | None = None
    dialect: Literal["bosun", "claude"] = "bosun"


class Hook(msgspec.Struct, frozen=True):
    event: HookEvent
    handler: Handler
    matcher: str = ""
    is_claudes: bool = False
    project: Path | None = None  # The folder whose settings have it. None for the user's own.
    fault: str = ""  # Set for a guard that cannot run as it is defined.
    plugin_variables: Mapping[str, str] = msgspec.field(default_factory=dict)

    @property
    def is_projects(self) -> bool:
        return self.project is not None

    @property
    def seconds(self) -> float:
        theirs = _CLAUDES_SHORTER_S.get(self.event, _CLAUDES_TIMEOUT_S)
        return self.handler.timeout or (theirs if self.is_claudes else _OWN_TIMEOUT_S)

    @property
    def matches_all(self) -> bool:
        return self.matcher in ("", "*")

    def matches(self, name: str) -> bool:
        if self.matches_all:
            return True
        if self.is_claudes and not _ONLY_NAMES.fullmatch(self.matcher):
            return bool(re.search(self.matcher, name))
        patterns = (one.strip(" ()^$").replace(".*", "*") for one in re.split("[|,]", self.matcher))
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)

    def __str__(self) -> str:
        return f"{self.event}{f' {self.matcher}' * (not self.matches_all)}: {self.handler}"


def project_variables(project: Path) -> dict[str, str]:
    return dict.fromkeys(("BOSUN_PROJECT_DIR", "CLAUDE_PROJECT_DIR"), str(project))


def hooks_of(layers: Iterable[Layer], files: Iterable[Source], warnings: list[str]) -> dict[str, list[Hook]]:
    """By event. The user's come before the project's, and one that is given twice runs once."""
    found = [
        replace(hook, project=layer.project, plugin_variables=layer.plugin_variables)
        for layer in layers
        for hook in hooks_in(layer.values.get("hooks", {}), layer.source, warnings)
    ]
    found += (
        Hook(event, Handler("script", path=str(file.path)), project=file.project)
        for file in files
        if file.path.suffix in ("", *_INTERPRETERS) or os.access(file.path, os.X_OK)  # Not a script's data.
        if (event := _event_called(file.path.parent.name, valid_text(str(file.path)), warnings))
    )
    by_event: dict[str, list[Hook]] = {}
    for hook in sorted(found, key=lambda hook: hook.is_projects):
        if hook not in by_event.setdefault(hook.event, []):
            by_event[hook.event].append(hook)
            if advice := _matcher_advice(hook):
                warnings.append(
                    valid_text(f"The {hook.event} matcher {hook.matcher} matches nothing.{advice}")
                )
    return by_event


def _matcher_advice(hook: Hook) -> str:
    if hook.event == "SessionStart" and not any(map(hook.matches, ("startup", "resume", "clear", "compact"))):
        return " A session's source is startup, resume, clear or compact."
    names = [*TOOL_NAMES, *ALIASES]
    if hook.event not in ("PreToolUse", "PermissionRequest", "PostToolUse") or any(map(hook.matches, names)):
        return ""
    if hook.matcher.partition("(")[0] in names:
        return f' Match the tool\'s name, and give the handler "if": "{hook.matcher}".'
    return did_you_mean(hook.matcher, names, cutoff=0.75)


def hooks_in(values: Mapping[str, Any], source: str, warnings: list[str]) -> Iterator[Hook]:
    """A broken guard is kept, with its fault, so that the calls that it was meant for do not just run."""
    for name, groups in values.items():
        event = _event_called(name, source, warnings)
        is_guard = event == _GUARD or (not event and did_you_mean(name.lower(), [_GUARD.lower()], 0.85))
        for group in groups if isinstance(groups, list) else [groups]:
            for hook in _hooks_in_group(event or _GUARD, group) if groups is not None else ():
                if not event:
                    hook = replace(hook, fault=f"Its event is {name}, not {_GUARD}.")
                elif hook.fault:
                    warnings.append(f"{source}: a {event} hook never runs. {hook.fault}")
                if not hook.fault:
                    yield hook
                elif is_guard and not hook.is_claudes:
                    yield replace(hook, fault=valid_text(f"is broken in {source}. {hook.fault}"))


def usable_hooks(hooks: dict[str, list[dict[str, Any]]], source: str, unused: list[Unused]) -> dict[str, Any]:
    """Without those that can never run, which would be complained of at every start."""
    usable: dict[str, list[dict[str, Any]]] = {}
    for event, groups in hooks.items():
        for group in groups:
            handlers, kept = group["hooks"] if isinstance(group.get("hooks"), list) else [None], list[Any]()
            for handler in handlers:
                faults: list[str] = []
                if any(hooks_in({event: [group | {"hooks": [handler]}]}, source, faults)):
                    kept.append(handler)
                reasons = (re.sub("^a ", "A ", one.removeprefix(f"{source}: ")) for one in faults)
                unused += (Unused(source, f"hooks.{event}", reason) for reason in reasons)
            if kept:
                usable.setdefault(event, []).append(group | {"hooks": kept})
    return usable


def _event_called(name: str, source: str, warnings: list[str]) -> HookEvent | None:
    if name in EVENTS:
        return name
    hint = did_you_mean(name, EVENTS, cutoff=0.8)
    warnings.append(valid_text(f"{source}: bosun has no event {name}, so its hooks never run.{hint}"))
    return None


def _hooks_in_group(event: HookEvent, written: Any) -> Iterator[Hook]:
    try:
        group = msgspec.convert(written, _Group)
        bare = Hook(event, Handler(), (group.matcher or "").strip(), group.dialect == DIALECT)
        bare.matches("")
    except (ValueError, re.error) as error:
        fault = f'{error}. Write {{"matcher": "Bash", "hooks": [{{"command": "..."}}]}}.'
        matcher, is_claudes = _text_in(written, "matcher"), _text_in(written, "dialect") == DIALECT
        yield Hook(event, _partial_handler(written), matcher, is_claudes, fault=fault)
        return
    for handler in group.hooks:
        try:
            yield replace(bare, handler=_handler(handler, bare.is_claudes))
        except ValueError as error:
            yield replace(bare, handler=_partial_handler(handler), fault=f"{str(error).removesuffix('.')}.")


def _partial_handler(written: Any) -> Handler:
    """Enough of a broken handler to name it, and to know what its failure means."""
    command = _text_in(written, "command") or _text_in(written, "path") or "?"
    on_error = _text_in(written, "on_error")
    return Handler(command=command, on_error=on_error if on_error in ("allow", "deny") else "warn")


def _text_in(written: Any, key: str) -> str:
    value = written.get(key) if isinstance(written, dict) else None
    return valid_text(value).replace("\0", "").strip() if isinstance(value, str) else ""


def _handler(written: Any, is_claudes: bool) -> Handler:
    fields = {_OTHER_KEYS.get(k, k): v for k, v in msgspec.convert(written, dict[str, Any]).items()}
    if (kind := fields.get("type", "command")) not in ("command", "python", "script", "http"):
        raise ValueError(f"Its type is {kind!r}, and must be command, python, script or http")
    known = Handler.__struct_encode_fields__
    for key in () if is_claudes else fields.keys() - known:
        if hint := did_you_mean(key, known, cutoff=0.8):  # A guard may depend on it.
            raise ValueError(f"It has the key {key!r}.{hint}".removesuffix("?") + "? Correct it")
    handler = msgspec.convert(fields, Handler)
    if kind == "http" and not ("://" in handler.url and plain_url(handler.url)):
        raise ValueError("It needs a url that begins with http:// or https://")
    if kind != "http" and not (handler.file or handler.command).strip():
        raise ValueError(f"It needs a {'command' if kind == 'command' else 'path'}")
    if "\0" in handler.command_line or valid_text(handler.command_line) != handler.command_line:
        raise ValueError("Its command has a character that no program can be given")
    return handler
