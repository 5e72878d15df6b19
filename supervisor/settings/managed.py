"""Claude Code's managed settings, which an organisation installs for every user of a machine."""

from collections.abc import Iterator
from pathlib import Path

from .claude_code import from_claude_settings
from .hooks import usable_hooks
from .layers import Layer
from .schema import Settings
from .validation import Unused, read_settings_file

_LOOSENS = "bosun takes nothing from managed settings that loosens your permissions."


def managed_layers(
    folder: Path, ours: Settings, warnings: list[str], unused: list[Unused]
) -> Iterator[Layer]:
    for path in (folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/*.json"))):
        if content := read_settings_file(path):
            values = from_claude_settings(content, path, warnings, unused, ours)
            values["hooks"] = usable_hooks(values.get("hooks", {}), str(path), unused)
            if values.get("permissions", {}).pop("allow", None):
                unused.append(Unused(str(path), "permissions.allow", _LOOSENS))
            if values.pop("additional_directories", None):
                unused.append(Unused(str(path), "permissions.additionalDirectories", _LOOSENS))
            if values.pop("permission", None):
                unused.append(Unused(str(path), "permissions.defaultMode", "Use bosun's setting permission."))
            yield Layer(str(path), values)
    if (servers := folder / "managed-mcp.json").exists():
        unused.append(Unused(str(servers), "", "Add the servers with `bosun mcp add`."))
