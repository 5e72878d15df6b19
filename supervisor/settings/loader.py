"""Loading the configuration, with its layers in order: user, project, local, environment, flags."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ...protocol.requests import Open
from ..frontend import Ask
from .layers import Layer, home_folder, merge, run_layers, user_layers
from .project import Project, Scope, Trusted, read_project
from .schema import Settings
from .trust import resolve_trust

if TYPE_CHECKING:
    from .pins import FilesRunBy


class Configuration(msgspec.Struct, frozen=True):
    home: Path
    folder: Path
    layers: list[Layer]
    settings: Settings
    warnings: tuple[str, ...] = ()
    project: Project = msgspec.field(default_factory=lambda: Project(Path("/"), [Scope(Path("/"))]))
    trust: Trusted = msgspec.field(default_factory=dict)

    def under(self, layer: Layer) -> "Configuration":
        layers = [*self.layers, layer]
        return msgspec.structs.replace(self, layers=layers, settings=merge(layers))


async def load_configuration(
    request: Open, env: Mapping[str, str], ask: Ask | None, warnings: list[str], files_run_by: "FilesRunBy"
) -> Configuration:
    home, folder = home_folder(env), Path(os.fsdecode(request.folder)).resolve(strict=True)
    users, for_this_run = user_layers(home, warnings), run_layers(env, request.overrides, warnings)
    project = read_project(folder, home, merge(users), warnings, files_run_by)
    trust = await resolve_trust(project, home, request, env, ask, warnings)
    layers = [*users, *project.layers(trust), *for_this_run]
    return Configuration(home, folder, layers, merge(layers), tuple(warnings), project, trust)
