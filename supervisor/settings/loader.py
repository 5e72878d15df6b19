"""Loading the configuration, with its layers in order: user, project, local, environment, flags."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ...protocol.requests import Open
from ..frontend import Ask
from .layers import Layer, claude_folder, home_folder, merge, run_layers, user_layers
from .project import Project, Scope, Trusted, read_project
from .project_scope import CaveatOf, no_caveat
from .schema import Settings
from .trust import resolve_trust
from .validation import Unused

if TYPE_CHECKING:
    from .pins import FilesRunBy
    from .plugins import InstalledPlugin

MANAGED_FOLDER = Path(
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


class Configuration(msgspec.Struct, frozen=True):
    home: Path
    folder: Path
    layers: list[Layer]
    settings: Settings
    warnings: tuple[str, ...] = ()
    project: Project = msgspec.field(default_factory=lambda: Project(Path("/"), [Scope(Path("/"))]))
    trust: Trusted = msgspec.field(default_factory=dict)
    for_this_run: tuple[Layer, ...] = ()  # Those of its layers that come from no file.
    plugins: "tuple[InstalledPlugin, ...]" = ()
    unused: tuple[Unused, ...] = ()

    @property
    def users_settings(self) -> Settings:
        """Without what a project sets."""
        return merge(layer for layer in self.layers if layer.project is None)

    def trusted_digests(self) -> dict[Path, set[str]]:
        return {
            folder / name: {digest}
            for folder, trust in self.trust.items()
            for name, digest in trust.files.items()
        }

    def under(self, layer: Layer) -> "Configuration":
        layers = [*self.layers, layer]
        return msgspec.structs.replace(
            self, layers=layers, settings=merge(layers), for_this_run=(*self.for_this_run, layer)
        )


async def load_configuration(
    request: Open,
    env: Mapping[str, str],
    ask: Ask | None,
    warnings: list[str],
    files_run_by: "FilesRunBy",
    caveat_of: CaveatOf = no_caveat,
) -> Configuration:
    home, folder = home_folder(env), Path(os.fsdecode(request.folder)).resolve(strict=True)
    users, for_this_run = user_layers(home, warnings), run_layers(env, request.overrides, warnings)
    project = read_project(folder, home, merge(users), warnings, files_run_by)
    trust = await resolve_trust(project, home, request, env, ask, warnings, caveat_of)
    return stack_layers(home, folder, users, project, trust, tuple(for_this_run), warnings)


def stack_layers(
    home: Path,
    folder: Path,
    users: list[Layer],
    project: Project,
    trust: Trusted,
    for_this_run: tuple[Layer, ...],
    warnings: list[str],
) -> Configuration:
    """Plugins and managed settings are read here, since they depend on the other layers."""
    files = [*users, *project.layers(trust), *_for_this_folder(users, folder)]
    settings, unused = (
        merge([*files, *for_this_run]),
        [one for scope in project.scopes for one in scope.unused],
    )
    managed, plugins = list[Layer](), ()
    if os.path.isdir(MANAGED_FOLDER):
        from .managed import managed_layers

        managed = list(managed_layers(MANAGED_FOLDER, settings, warnings, unused))
        settings = merge([*files, *for_this_run, *managed])
    if settings.plugins or os.path.isfile(claude_folder() / "plugins/installed_plugins.json"):
        from .plugins import load_plugins

        plugins = tuple(load_plugins(settings.plugins, folder, unused))
    acting = [one.layer for one in plugins if one.may_act]
    layers = [*files, *acting, *for_this_run, *managed]
    settings = merge(layers) if acting else settings
    return Configuration(
        home, folder, layers, settings, tuple(warnings), project, trust, for_this_run, plugins, tuple(unused)
    )


def _for_this_folder(users: list[Layer], folder: Path) -> list[Layer]:
    return [
        Layer(layer.source, {"mcp_servers": servers})
        for layer in users
        for place, servers in sorted(layer.values.get("project_mcp_servers", {}).items())
        if os.path.isabs(place) and folder.is_relative_to(os.path.realpath(place))
    ]
