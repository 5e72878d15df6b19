import json
import os
import shlex
from unittest import mock

from bosun.supervisor.admin.trust import ProjectTrust


def hook(command, matcher="*", **options):
    return [{"matcher": matcher, "hooks": [{"type": "command", "command": command, **options}]}]


def claudes(command, matcher="", **options):
    return [group | {"dialect": "claude"} for group in hook(command, matcher, **options)]


def prints(**answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


def decides(decision, **more):
    return prints(hookSpecificOutput={"permissionDecision": decision, **more})


class Log:
    """A command that keeps the payloads that it is given."""

    def __init__(self, project):
        self._path = project.base / "payloads"
        self.command = f"cat >> {self._path}"

    @property
    def payloads(self):
        return (
            [json.loads(line) for line in self._path.read_text().splitlines()] if self._path.exists() else []
        )

    def of(self, field):
        return [payload.get(field) for payload in self.payloads]


def trusting(project):
    """The options that `bosun trust --print` gives."""
    with mock.patch.dict(os.environ, project.env):
        return ProjectTrust(project.root, project.env).flags().split()
