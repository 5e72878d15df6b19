import shutil
from pathlib import Path
from typing import get_args

import pytest
import typer.main

from bosun.supervisor.settings.presets import PRESETS
from bosun.supervisor.settings.schema import Effort, Permission, SandboxMode
from bosun.ui.cli.app import build_app
from bosun.ui.cli.completion import candidates
from bosun.ui.cli.options import OPTIONS
from support.project import BOSUN


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("se", "secrets send sessions"),
        ("--model team sessions e", "export"),
        ("sessions export x --format ", "atif markdown"),
        ("run --sandbox = o", "off"),
        ("update --ch", "--check"),
        ("completion ", "bash fish zsh"),
        ("run --add-dir ", ""),
        ("--provider ", " ".join(PRESETS)),
        ("--effort ", " ".join(get_args(Effort))),
        ("--permission-mode ", " ".join(get_args(Permission))),
        ("--sandbox ", " ".join(get_args(SandboxMode))),
    ],
)
def test_candidates(line, expected):
    assert candidates(line.split(" ")) == sorted(expected.split())


@pytest.mark.parametrize(
    "argv",
    [
        ["bash", "--norc"],
        ["zsh", "-f"],
        ["fish", "--no-config"],
    ],
)
def test_tab_completes_in_a_real_shell(project, terminal, argv):
    if not (shell := shutil.which(argv[0])):
        pytest.skip(f"needs {argv[0]}")
    project.program, project.env["PATH"] = [shell], f"{Path(BOSUN).parent}:{project.env['PATH']}"
    screen = terminal(*argv[1:])
    loading = {
        "fish": "bosun completion fish | source",
        "zsh": 'autoload compinit; compinit -u; eval "$(bosun completion zsh)"',
    }
    screen.send(loading.get(argv[0], 'eval "$(bosun completion bash)"') + "; printf 'load%s\\n' ed")
    screen.see("loaded")
    screen.press("bosun --permission-mode acc\t--add-dir READ\t")
    completed = "bosun--permission-modeaccept-edits--add-dirREADME.md"
    screen.until(lambda: completed in "".join(screen.text.split()))  # An early echo can make the line wrap.


def test_help_lists_every_command_and_option(project):
    text, commands = project.bosun("--help").out, typer.main.get_command(build_app()).commands
    inner = [name for command in commands.values() for name in getattr(command, "commands", ())]
    assert (
        all(name in text for name in (*commands, *inner, *(one.flag for one in OPTIONS)))
        and "..." not in text.partition("\n")[2]
    )
