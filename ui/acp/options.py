"""The mode, the permission mode, the model and the effort, as an editor offers them."""

from collections.abc import Mapping, Sequence
from typing import get_args

from acp import schema

from ...protocol.interaction import PERMISSION_MODES, Effort, Status

MODES = {
    "build": "Edit files and run commands",
    "plan": "Plan first, and build once you approve",
    "brainstorm": "Read and talk, and change nothing",
}

_CATEGORIES = {"mode": "mode", "model": "model", "effort": "thought_level"}


def mode_state(mode: str) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=one, name=one.title(), description=what) for one, what in MODES.items()]
    return schema.SessionModeState(current_mode_id=mode, available_modes=modes)


def config_options(status: Status, models: Sequence[str]) -> list[schema.SessionConfigOptionSelect]:
    """The mode is among them, since an editor that shows these no longer shows the list of modes."""
    names = models if status.model in models else (status.model, *models)
    efforts = {"default": "As the model comes"} | dict.fromkeys(get_args(Effort))
    return [
        _select("mode", MODES, status.mode),
        _select("permission", PERMISSION_MODES, status.permission),
        _select("model", dict.fromkeys(names), status.model),
        _select("effort", efforts, status.effort or "default"),
    ]


def _select(name: str, meanings: Mapping[str, str | None], current: str) -> schema.SessionConfigOptionSelect:
    return schema.SessionConfigOptionSelect(
        type="select",
        id=name,
        name=name.title(),
        category=_CATEGORIES.get(name),
        current_value=current,
        options=[
            schema.SessionConfigSelectOption(
                value=one, name=one if name == "model" else one.capitalize(), description=what
            )
            for one, what in meanings.items()
        ],
    )
