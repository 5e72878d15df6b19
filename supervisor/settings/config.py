"""The configuration of an open session: its settings files, and the settings as they are now."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from .loader import Configuration
from .schema import Settings


class Config:
    def __init__(self, files: Configuration, settings: Settings, inherited: Mapping[str, str]) -> None:
        self._files, self._settings = files, settings
        self.inherited = inherited  # The environment that bosun was started in, with API keys.

    @property
    def files(self) -> Configuration:
        """As they were when last read."""
        return self._files

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def home(self) -> Path:
        return self.files.home

    @property
    def main(self) -> "Config":
        return self

    def change(self, **settings: Any) -> None:
        """For this session only, with the subagents that are at work in it."""
        self.main._settings = msgspec.structs.replace(self.main.settings, **settings)

    def reload(self, files: Configuration) -> None:
        self.main._files = files

    def with_overrides(self, **overrides: Any) -> "Config":
        return _SubagentConfig(self, overrides)


class _SubagentConfig(Config):
    """Follows its parent's, except in the settings that it overrides."""

    def __init__(self, parent: Config, overrides: dict[str, Any]) -> None:
        super().__init__(parent.files, parent.settings, parent.inherited)
        self._parent, self._overrides = parent, overrides

    @property
    def files(self) -> Configuration:
        return self._parent.files

    @property
    def settings(self) -> Settings:
        return msgspec.structs.replace(self._parent.settings, **self._overrides)

    @property
    def main(self) -> Config:
        return self._parent.main
