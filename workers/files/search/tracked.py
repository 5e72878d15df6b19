"""The files that git tracks although an ignore rule matches them."""

import functools
import os
import subprocess

from .skipped import UNLISTED, Skipped

_TIMEOUT_S = 10
_LIST = ("-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # Git sets these for its hooks.


class Tracked:
    """Holds such files below `folder`, and the folders on the way to them. Git is asked on first use."""

    def __init__(self, folder: str, skipped: Skipped) -> None:
        self._folder, self._skipped = folder, skipped

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    @functools.cached_property
    def _paths(self) -> set[str]:
        try:
            listing = subprocess.run(
                ["git", "-C", self._folder, *_LIST],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY},
                timeout=_TIMEOUT_S,
                check=True,
            ).stdout
        except (OSError, subprocess.SubprocessError):
            self._skipped.add(self._folder, UNLISTED)
            return set()
        paths = {self._folder}
        for name in os.fsdecode(listing).split("\0")[:-1]:
            path = os.path.join(self._folder, name)
            while path not in paths:
                paths.add(path)
                path = os.path.dirname(path)
        return paths
