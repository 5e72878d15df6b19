"""The mode and the permission mode, as an editor offers them."""

from collections.abc import Mapping

from acp import schema

from ...protocol.interaction import PERMISSION_MODES

MODES = {
    "build": "Edit files and run commands",
    "plan": "Plan first, and build once you approve",
    "brainstorm": "Read and talk, and change nothing",
}


def mode_state(mode: str) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=one, name=one.title(), description=what) for one, what in MODES.items()]
    return schema.SessionModeState(current_mode_id=mode, available_modes=modes)


def config_options(mode: str, permission: str) -> list[schema.SessionConfigOptionSelect]:
    """The mode is among them, since an editor that shows these no longer shows the list of modes."""
    return [_select("mode", MODES, mode), _select("permission", PERMISSION_MODES, permission)]


def _select(name: str, meanings: Mapping[str, str], current: str) -> schema.SessionConfigOptionSelect:
    return schema.SessionConfigOptionSelect(
        type="select",
        id=name,
        name=name.title(),
        category="mode" if name == "mode" else None,
        current_value=current,
        options=[
            schema.SessionConfigSelectOption(value=one, name=one.capitalize(), description=what)
            for one, what in meanings.items()
        ],
    )
