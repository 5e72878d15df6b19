"""Reading settings: the user's file, then flags."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from .checking import checked, parse_object, read_small_file
from .schema import Settings


def home_folder(env: Mapping[str, str]) -> Path:
    return Path(os.path.realpath(os.path.expanduser(env.get("BOSUN_HOME") or "~/.bosun")))


def load_settings(home: Path, overrides: Mapping[str, Any], warnings: list[str]) -> Settings:
    path = home / "settings.json"
    values = checked(parse_object(read_small_file(path), path), Settings, str(path), warnings)
    return msgspec.convert(values | checked(overrides, Settings, "the command line", warnings), Settings)
