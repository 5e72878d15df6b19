"""Settings that have no effect: gathering them, and telling the user of each once."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ...protocol.system.keys import is_secret_variable
from ...protocol.text import listed, valid_text
from ..errors import UserError
from ..permissions.roles import MODEL_FAMILIES, Role
from ..processes.environment import loads_code_from
from ..settings.files import edit_json
from ..settings.loader import Configuration
from ..settings.other_agents import users_configs
from ..settings.presets import PRESETS, serves_claude
from ..settings.schema import Settings
from ..settings.sources import Source
from ..settings.validation import Unused, parse_object, read_small_file
from ..skills.state import SkillRegistry
from ..tool_names.mcp import server_prefix

_STORE = "told.json"
_MAX_TOLD = 10_000
_MAX_FILES, _MAX_KEYS = 4, 8
_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "ssl_cert_file")
_ONLY_INSIDE = "It loads code that the model can edit, so commands get it, but no hook or MCP server does."


def unused_in(
    files: Configuration, sources: Sequence[Source], skills: SkillRegistry, roles: Mapping[str, Role]
) -> Iterator[Unused]:
    yield from files.unused
    for one in (*sources, *skills.by_name.values(), *skills.commands.values(), *roles.values()):
        yield from one.unused
    for source in (one for one in sources if one.is_limited):
        from ..settings.plugins import NOT_IMPORTED

        yield Unused(str(source.path), "allowed-tools or hooks", NOT_IMPORTED)
    for role in roles.values():
        yield from _of_role(role, files.settings, skills)
    yield from _of_variables(files)


def _of_role(role: Role, settings: Settings, skills: SkillRegistry) -> Iterator[Unused]:
    path, servers = str(role.path), set(map(server_prefix, (*settings.mcp_servers, *role.own_servers)))
    if role.model in MODEL_FAMILIES and not serves_claude(settings.provider):
        yield Unused(path, "model", "That name is Anthropic's, so the subagent uses your model.")
    for name in role.skills:
        if not ((skill := skills.by_any_name.get(name)) and skill.is_listed):
            yield Unused(path, f"skills: {name}", "The model can load no skill of that name.")
    for name in (name for name in role.named_servers if server_prefix(name) not in servers):
        yield Unused(path, f"mcpServers: {name}", "No MCP server has that name. `bosun mcp` lists them.")


def _of_variables(files: Configuration) -> Iterator[Unused]:
    preset = PRESETS.get(files.settings.provider or "")
    addresses = [name for name in preset.address_variables if name.endswith("_URL")] if preset else []
    for layer in files.layers:
        for name, value in layer.values.get("env", {}).items():
            is_withheld = is_secret_variable(name, value) and name not in files.settings.shell_env_passthrough
            if name.startswith("BOSUN_") or name.lower() in _PROXIES or name in addresses:
                yield Unused(layer.source, f"env.{name}", "bosun's own requests need that exported first.")
            elif layer.project and loads_code_from(layer.project, name, value):
                yield Unused(layer.source, f"env.{name}", _ONLY_INSIDE)
            elif is_withheld and not layer.project:
                yield Unused(
                    layer.source, f"env.{name}", "Commands get a secret only by shell_env_passthrough."
                )


def notices_of_new(home: Path, unused: Iterable[Unused], agents: Iterable[str]) -> list[str]:
    """They then count as told. The settings of `agents` are looked into only when they have changed."""
    store, told, found = home / _STORE, set[str](), list(unused)
    with contextlib.suppress(UserError, OSError, TypeError):  # At worst, the user is told again.
        told = set(parse_object(read_small_file(store), store).get("digests", ()))
    versions = {_digest(_version_of(agent)): agent for agent in agents}
    for agent in (agent for version, agent in versions.items() if version not in told):
        from ..settings.importable import not_imported

        found += not_imported(agent, home)
    new = {digest: one for one in found if (digest := _digest(one)) not in told}
    if new or not told.issuperset(versions):
        with contextlib.suppress(UserError, OSError, TypeError), edit_json(store) as stored:
            stored["digests"] = [*dict.fromkeys([*stored.get("digests", ()), *versions, *new])][-_MAX_TOLD:]
    return notices_of(new.values())


def notices_of(unused: Iterable[Unused]) -> list[str]:
    """One for each reason."""
    by_reason: dict[str, dict[str, list[str]]] = {}
    for one in dict.fromkeys(unused):
        by_reason.setdefault(one.reason, {}).setdefault(one.path, []).extend(filter(None, [one.key]))
    notices: list[str] = []
    for reason, files in by_reason.items():
        places = [f"{path} ({listed(keys, _MAX_KEYS)})" if keys else path for path, keys in files.items()]
        is_cut = len(places) > _MAX_FILES or any(len(keys) > _MAX_KEYS for keys in files.values())
        rest = " `bosun doctor` lists them all." * is_cut
        notices.append(valid_text(f"Not in force: {listed(places, _MAX_FILES)}. {reason}{rest}"))
    return notices


def _version_of(agent: str) -> list[tuple[Path, int]]:
    """Claude Code rewrites .claude.json all the time, and it can be huge."""
    paths = filter(os.path.exists, users_configs()[agent])
    return [(path, 0 if path.name == ".claude.json" else path.stat().st_mtime_ns) for path in paths]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
