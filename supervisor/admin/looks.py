"""The settings that a screen needs when it has no session of its own to tell them."""

from collections.abc import Mapping

import trio

from ...protocol.interaction import Notify, Theme
from ...protocol.requests import Open
from ..settings.loader import load_configuration
from ..shell_analysis.executed_files import files_run_by


def looks(request: Open, inherited: Mapping[str, str]) -> tuple[Theme, Notify]:
    settings = trio.run(load_configuration, request, inherited, None, list[str](), files_run_by).settings
    return settings.theme, settings.notify
